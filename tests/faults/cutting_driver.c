/* Loaded as an OpenCL driver, it does to the list of drivers what Khronos's loader does. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((constructor)) static void cut_the_list(void)
{
    char *list = getenv("OCL_ICD_FILENAMES"), *separator = list ? strchr(list, ':') : NULL;
    if (separator) {
        *separator = '\0';
        (void)fputs("the list was cut\n", stderr);
    }
}
