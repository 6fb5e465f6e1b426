#include "application.h"

#include <stdio.h>

/* Any message of the validation layer would be in the output too. */
DEVICE_TEST(examples, find_the_segments)
{
    // NOLINTNEXTLINE(cert-env33-c): the command is fixed
    FILE *example = popen(
        is_opencl(context) ? "'" EXAMPLES "/embed_opencl'" : "'" EXAMPLES "/embed_vulkan'", "r");
    cr_assert_not_null(example);
    char output[4096];
    output[fread(output, 1, sizeof output - 1, example)] = '\0';
    cr_expect_eq(pclose(example), 0);
    cr_expect_str_eq(output, "[0, 5) quiet\n[5, 9) loud\n[9, 12) quiet\n");
}
