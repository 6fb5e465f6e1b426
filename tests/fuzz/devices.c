/* Every context is on a device that holds data but runs no kernel, so that no input waits for a
 * compiler. Names are matched against a list of devices that cannot be opened. */
#include "backends/select.h"
#include "fuzz.h"
#include "src/core/error.h"
#include "tests/dry_backend.h"

#include <segue/training.h>
#include <string.h>

segue_status __wrap_segue_context_create(const segue_context_params *params,
                                         segue_context **context, segue_error *error)
{
    (void)params;
    enum { MEMORY = 64 << 20 };
    static const dry_params DEVICE = {.kind = SEGUE_DEVICE_CPU,
                                      .limits = {SEGUE_MIN_THREADS, SEGUE_MIN_SHARED_BYTES, 1, 1, 1,
                                                 MEMORY, MEMORY, MEMORY, 1, 1, .registers = 128},
                                      .holds_data = true};
    return dry_context_create(&DEVICE, context, error);
}

/* Such a device counts no steps, so training would never end. It ends with its first batch. */
segue_status __wrap_segue_trainer_run(segue_trainer *trainer, const segue_training_loop *loop,
                                      segue_training_progress *progress)
{
    (void)trainer;
    *progress = (segue_training_progress){.step = 1, .steps = 1};
    return loop->fill(loop->user, 0, &(segue_graph *){NULL}, &(segue_error){""});
}

static segue_status driver_open(segue_driver **driver, segue_error *error)
{
    (void)error;
    static segue_driver listed = {
        &segue_opencl_backend, 2, {{.uuid = "00112233-4455-6677-8899-aabbccddeeff"}}};
    *driver = &listed;
    return SEGUE_OK;
}

static void driver_close(segue_driver *driver)
{
    (void)driver;
}

static segue_status device_open(segue_driver *driver, uint32_t index, segue_error *error,
                                segue_device **device)
{
    *device = NULL;
    EXPECT(index < driver->device_count);
    return segue_error_set(error, SEGUE_NO_DEVICE, "it is only listed");
}

const segue_backend segue_opencl_backend = {"opencl", driver_open, driver_close,
                                            .device_open = device_open};

void read_device_name(fuzz_input input)
{
    char *name = strndup((const char *)input.data, input.bytes);
    segue_driver *driver;
    segue_device *device;
    segue_error error = {0};
    EXPECT(segue_select_device(name, &error, &driver, &device) == SEGUE_NO_DEVICE);
    EXPECT(*error.message);
    free(name);
}
