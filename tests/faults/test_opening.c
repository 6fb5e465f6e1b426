/* What the rig leaves out: opening a real device, and building and caching a kernel. */
#include "injector.h"
#include "tests/devices.h"
#include "tests/io/files.h"
#include "tests/tour/tour.h"

#include <string.h>

static tour_result open_and_run(const char *device)
{
    const tour_job *job = TOUR_JOBS;
    while (strcmp(job->name, "recording") != 0)
        job++;
    path folder = path_of("");
    segue_context_params params = {.device = device, .cache_folder = folder.text};
    segue_context *context;
    tour_result result = {0};
    result.status = segue_context_create(&params, &context, &result.error);
    if (result.status == SEGUE_OK)
        result = tour_run(job, (tour_params){.context = context});
    segue_context_destroy(context);
    return result;
}

/* With `is_cold`, the cache is emptied each time. */
static void refuse_each(const char *device, bool is_cold)
{
    injected = (injection){0};
    uint64_t digest = open_and_run(device).digest;
    for (size_t moment = 0; moment == 0 || injected.refusals > 0; moment++) {
        if (is_cold) {
            remove_folder();
            make_folder();
        }
        injected = (injection){.fault = ONE_REFUSAL, .first_refused = moment};
        tour_result result = open_and_run(device);
        injected.fault = NO_FAULT;
        bool is_short = result.status == SEGUE_OUT_OF_MEMORY && injected.refused != DISK_SPACE &&
                        strstr(result.error.message, "memory");
        /* A device that cannot be examined is not listed. */
        is_short |= result.status == SEGUE_NO_DEVICE && injected.refused == HOST_MEMORY;
        cr_expect(is_short || (result.status == SEGUE_OK && result.digest == digest),
                  "%s, moment %zu: %s: %s", device, moment, segue_status_name(result.status),
                  result.error.message);
        cr_expect_eq(injected.held, 0, "%s, moment %zu: a leak", device, moment);
    }
}

static void refuse_with_warm_cache(const char *device, void *nothing)
{
    (void)nothing;
    refuse_each(device, false);
}

Test(slow_opening, survives_each_refusal, .init = make_folder, .fini = remove_folder)
{
    on_each_device_name(refuse_with_warm_cache, NULL);
}

/* OpenCL would take seconds to compile and save its kernels each time. */
Test(slow_opening, and_storing_kernels_survive_each_refusal, .init = make_folder,
     .fini = remove_folder)
{
    refuse_each("vulkan", true);
}
