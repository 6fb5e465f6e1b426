/* Opening the ICD loader and finding its devices. */
#include "backends/opencl/internal.h"
#include "src/core/os.h"

#include <stdlib.h>
#include <string.h>

static void add_devices(opencl_driver *driver, cl_platform_id platform)
{
    cl_device_id ids[SEGUE_MAX_DEVICES];
    cl_uint count = 0;
    if (driver->cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, SEGUE_MAX_DEVICES, ids, &count))
        return;
    for (cl_uint index = 0; index < least(count, SEGUE_MAX_DEVICES); index++) {
        uint32_t next = driver->base.device_count;
        if (next < SEGUE_MAX_DEVICES &&
            segue_opencl_describe(&driver->cl, ids[index], &driver->base.devices[next]))
            driver->ids[driver->base.device_count++] = ids[index];
    }
}

static void add_platforms(opencl_driver *driver)
{
    /* A loader with no driver installed reports that as an error. */
    cl_platform_id platforms[SEGUE_MAX_DEVICES];
    cl_uint count = 0;
    if (driver->cl.clGetPlatformIDs(SEGUE_MAX_DEVICES, platforms, &count) == CL_SUCCESS)
        for (cl_uint index = 0; index < least(count, SEGUE_MAX_DEVICES); index++)
            add_devices(driver, platforms[index]);
}

/* Khronos's loader splits its list of drivers in the environment itself, so a child process would
 * find only the first of them. */
static void add_platforms_keeping_the_list(opencl_driver *driver)
{
    char *list = getenv("OCL_ICD_FILENAMES");
    size_t length = list ? strlen(list) : 0;
    add_platforms(driver);
    for (size_t index = 0; index < length; index++)
        if (list[index] == '\0')
            list[index] = ':';
}

static segue_status load(opencl_driver *driver, bool finds_devices, segue_error *error)
{
    const char *file = segue_os_loader_name(SEGUE_OPENCL_LOADER);
    driver->library = segue_os_loader_open(SEGUE_OPENCL_LOADER);
    if (!driver->library)
        return segue_error_set(error, SEGUE_NO_DEVICE, "cannot load %s", file);
    bool complete = true;
#define LOAD(name)                                                                                 \
    driver->cl.name = (__typeof__(name) *)segue_os_loader_find(driver->library, #name);            \
    complete = complete && driver->cl.name;
    OPENCL_FUNCTIONS(LOAD)
#undef LOAD
    if (!complete)
        return segue_error_set(error, SEGUE_NO_DEVICE, "%s is older than OpenCL 1.2", file);
    if (finds_devices)
        add_platforms_keeping_the_list(driver);
    return SEGUE_OK;
}

segue_status segue_opencl_driver_load(bool finds_devices, segue_driver **opened, segue_error *error)
{
    opencl_driver *driver = calloc(1, sizeof *driver);
    if (!driver)
        return segue_error_no_host_memory(error);
    driver->base.backend = &segue_opencl_backend;
    segue_status status = load(driver, finds_devices, error);
    if (status != SEGUE_OK) {
        segue_opencl_driver_close(&driver->base);
        return status;
    }
    *opened = &driver->base;
    return SEGUE_OK;
}

segue_status segue_opencl_driver_open(segue_driver **opened, segue_error *error)
{
    return segue_opencl_driver_load(true, opened, error);
}

void segue_opencl_driver_close(segue_driver *base)
{
    segue_os_loader_close(((opencl_driver *)base)->library);
    free(base);
}
