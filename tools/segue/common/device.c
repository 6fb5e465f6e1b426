#include "device.h"

#include "arrays.h"
#include "report.h"

#include <regex.h>
#include <time.h>
#include <unistd.h>

static void note_event(void *user, const char *message)
{
    (void)user;
    note("%s", message);
}

void check_device_name(const char *name)
{
    regex_t pattern;
    if (regcomp(&pattern, "^(auto|(opencl|vulkan)(:[0-9]+)?)$", REG_EXTENDED | REG_NOSUB) != 0)
        fail("out of host memory");
    if (regexec(&pattern, name, 0, NULL, 0) != 0)
        fail_usage("the device is '%s'; expected " DEVICE_NAMES, name);
    regfree(&pattern);
}

segue_context *open_device(const char *name)
{
    return open_device_with((segue_context_params){.device = name});
}

segue_context *open_device_with(segue_context_params params)
{
    check_device_name(params.device);
    /* A person wants to know why the first run is slow; a script wants only real complaints. */
    if (!params.log && isatty(STDERR_FILENO))
        params.log = note_event;
    segue_context *context;
    segue_error error;
    if (segue_context_create(&params, &context, &error) != SEGUE_OK)
        fail("%s", error.message);
    return context;
}

void check(const segue_context *context, segue_status status)
{
    if (status != SEGUE_OK)
        fail("%s: %s", segue_status_name(status), segue_context_error(context));
}

void check_on(const char *path, segue_status status, const segue_error *error)
{
    if (status != SEGUE_OK)
        fail("%s: %s", path, error->message);
}

segue_tensor *new_tensor(segue_context *context, segue_dtype dtype, segue_shape shape,
                         const void *data)
{
    segue_tensor *tensor;
    check(context, segue_tensor_create(context, dtype, shape, data, &tensor));
    return tensor;
}

segue_tensor *new_hosted_tensor(segue_context *context, segue_dtype dtype, segue_shape shape,
                                segue_host_store store)
{
    segue_tensor *tensor;
    check(context, segue_tensor_create_hosted(context, dtype, shape, store, &tensor));
    return tensor;
}

void *download(const segue_context *context, const segue_tensor *tensor)
{
    size_t bytes = segue_tensor_bytes(tensor);
    void *data = allocate((int64_t)bytes, 1);
    check(context, segue_tensor_read(tensor, data, bytes));
    return data;
}

double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}
