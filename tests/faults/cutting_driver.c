/* Loaded as an OpenCL driver, it cuts the list of drivers, unless Khronos's loader already has. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((constructor)) static void cut_the_list(void)
{
    char *list = getenv("OCL_ICD_FILENAMES");
    if (list) {
        list[strcspn(list, ":")] = '\0';
        (void)fprintf(stderr, "the list is now %s\n", list);
    }
}
