/* The path for devices without VK_KHR_push_descriptor. */
#include "backends/vulkan/internal.h"
#include "src/core/context.h"
#include "support.h"

static segue_status open_without_push_descriptors(const void *request, segue_error *error,
                                                  segue_driver **driver, segue_device **device)
{
    (void)request;
    SEGUE_TRY(segue_vulkan_backend.driver_open(driver, error));
    cr_assert_gt((*driver)->device_count, 0);
    ((vulkan_driver *)*driver)->traits[0].push_descriptors = false;
    return segue_vulkan_backend.device_open(*driver, 0, error, device);
}

Test(vulkan, descriptor_pools_serve_queued_and_recorded_work)
{
    segue_context *context;
    segue_error error = {{0}};
    segue_status status =
        segue_context_create_from(open_without_push_descriptors, NULL, NULL, &context, &error);
    cr_assert_eq(status, SEGUE_OK, "%s", error.message);
    segue_tensor *tensor = view_of(ramp(context, 20, 0), 3, 10);

    segue_recording *recording;
    OK(segue_recording_begin(context));
    OK(check_range(zeros(context, 5), "words"));
    OK(add_two(tensor));
    OK(segue_recording_end(context, &recording));

    /* Enough to fill every submission's pool, and to come back to the first. */
    enum { CALLS = (SEGUE_MAX_SUBMISSIONS + 1) * SEGUE_MAX_COMMANDS / 2 };
    OK(segue_recording_replay(recording));
    for (int call = 0; call < CALLS; call++)
        OK(add_two(tensor));
    OK(segue_recording_replay(recording));
    expect_words(tensor, 3 + 2 * (CALLS + 2), 1);
    segue_context_destroy(context);
}
