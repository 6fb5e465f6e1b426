#include "support.h"

#include <stdlib.h>
#include <string.h>

static segue_error expect_no_device(const char *request)
{
    segue_context *context;
    segue_error error = {{0}};
    cr_expect_eq(segue_context_create(&(segue_context_params){.device = request}, &context, &error),
                 SEGUE_NO_DEVICE, "%s", request);
    cr_expect_null(context);
    return error;
}

static void expect_choice(const char *request, const segue_device_info *expected)
{
    segue_context *context;
    cr_assert_eq(segue_context_create(&(segue_context_params){.device = request}, &context, NULL),
                 SEGUE_OK);
    cr_expect_str_eq(device_id(context), expected->id);
    cr_expect_str_eq(segue_context_device(context)->name, expected->name);
    segue_context_destroy(context);
}

Test(devices, are_listed_best_first_and_open_by_id)
{
    segue_device_info devices[16];
    size_t count, counted;
    cr_assert_eq(segue_list_devices(devices, 16, &count, NULL), SEGUE_OK);
    cr_assert_eq(segue_list_devices(NULL, 0, &counted, NULL), SEGUE_OK);
    cr_assert(count > 0 && count <= 16 && counted == count);
    expect_choice(NULL, &devices[0]);
    for (size_t index = 1; index < count; index++) {
        const segue_device_info *before = &devices[index - 1], *device = &devices[index];
        cr_expect_leq(before->kind, device->kind);
        if (before->kind == device->kind && strncmp(before->id, device->id, 6) != 0)
            cr_expect_not_null(
                strstr(before->id, device->kind == SEGUE_DEVICE_CPU ? "opencl" : "vulkan"));
        expect_choice(device->id, device);
    }
}

DEVICE_TEST(devices, a_request_that_matches_none_lists_what_there_is)
{
    const char *requests[] = {"cuda", "", "open", "opencl:", "vulkan:99", "opencl:0x"};
    for (size_t index = 0; index < sizeof requests / sizeof *requests; index++) {
        segue_error error = expect_no_device(requests[index]);
        cr_expect(strstr(error.message, requests[index]) &&
                      strstr(error.message, device_id(context)),
                  "%s", error.message);
    }
}

Test(devices, without_drivers_there_are_none)
{
    setenv("OCL_ICD_VENDORS", "no-such-driver", 1);
    unsetenv("OCL_ICD_FILENAMES");
    setenv("VK_ICD_FILENAMES", "no-such-driver.json", 1);
    setenv("VK_DRIVER_FILES", "no-such-driver.json", 1);
    size_t count = 1;
    cr_expect_eq(segue_list_devices(NULL, 0, &count, NULL), SEGUE_OK);
    cr_expect_eq(count, 0);
    segue_error error = expect_no_device("auto");
    cr_expect(strstr(error.message, "; opencl: ") && strstr(error.message, "; vulkan: "), "%s",
              error.message);
}

DEVICE_TEST(devices, contexts_are_independent)
{
    segue_context *other = open_sibling(context, (segue_context_params){0});
    segue_tensor *tensor = ramp(context, 10, 0);
    OK(add_two(tensor));
    require_ok(other, check_range(ramp(other, 10, -1), "words"));
    OK(segue_wait(context));
    expect_failure(other, segue_wait(other), SEGUE_BAD_VALUE, "words[0]");
    require_ok(other, add_two(zeros(other, 10)));
    segue_context_destroy(other);
    OK(add_two(tensor));
    expect_words(tensor, 4, 1);
}

DEVICE_TEST(devices, a_kernel_that_does_not_compile_reports_the_log)
{
    /* SPIR-V is compiled, and so checked, by the build. */
    if (!is_opencl(context))
        return;
    static const segue_kernel broken = {
        .name = "broken",
        .opencl_source = "__kernel void broken() { undeclared_name = 1; }",
        .fault_buffer = -1,
    };
    segue_work work = segue_work_begin(context);
    segue_work_launch(&work, &broken, (segue_grid){.threads = 1, .groups = {1}}, NULL, NULL, NULL);
    FAILS(segue_work_end(&work), SEGUE_DEVICE_FAILED, "undeclared_name");
    expect_words(ramp(context, 3, 0), 0, 1);
}
