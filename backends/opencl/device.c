/* Making a context and a queue, and setting up on them. */
#include "backends/opencl/internal.h"

#include <stdio.h>
#include <stdlib.h>

/* Takes references of its own, so it does not matter who made the context and the queue. */
static segue_status set_up(const opencl_driver *driver, uint32_t index, cl_context context,
                           cl_command_queue queue, segue_error *error, segue_device **opened)
{
    opencl_device *device = malloc(sizeof *device);
    if (!device)
        return segue_error_no_host_memory(error);
    *device = (opencl_device){
        .base = {.backend = &segue_opencl_backend,
                 .error = error,
                 .info = driver->base.devices[index],
                 .loop_budget = UINT64_C(1) << 32,
                 .compiler = OPENCL_BUILD_OPTIONS},
        .cl = &driver->cl,
        .id = driver->ids[index],
        .context = context,
        .queue = queue,
    };
    device->cl->clRetainContext(context);
    device->cl->clRetainCommandQueue(queue);
    *opened = &device->base;
    return SEGUE_OK;
}

segue_status segue_opencl_device_open(segue_driver *base, uint32_t index, segue_error *error,
                                      segue_device **opened)
{
    const opencl_driver *driver = (opencl_driver *)base;
    const opencl_functions *cl = &driver->cl;
    cl_device_id id = driver->ids[index];
    cl_platform_id platform;
    cl_int result =
        cl->clGetDeviceInfo(id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL);
    SEGUE_TRY(segue_opencl_check(error, "clGetDeviceInfo", result));

    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    cl_context context = cl->clCreateContext(properties, 1, &id, NULL, NULL, &result);
    SEGUE_TRY(segue_opencl_check(error, "clCreateContext", result));

    cl_command_queue queue = cl->clCreateCommandQueue(context, id, 0, &result);
    segue_status status = segue_opencl_check(error, "clCreateCommandQueue", result);
    if (status == SEGUE_OK) {
        status = set_up(driver, index, context, queue, error, opened);
        cl->clReleaseCommandQueue(queue);
    }
    cl->clReleaseContext(context);
    return status;
}

segue_status segue_opencl_device_borrow(segue_driver *base, cl_command_queue queue,
                                        segue_error *error, segue_device **opened)
{
    opencl_driver *driver = (opencl_driver *)base;
    const opencl_functions *cl = &driver->cl;
    cl_context context;
    cl_command_queue_properties properties;
    if (cl->clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL) ||
        cl->clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), driver->ids,
                                  NULL) ||
        cl->clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL))
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "queue is no valid command queue");
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "queue is out of order; expected an in-order queue, which events "
                               "can tie to that one");
    segue_device_info *info = base->devices;
    if (!segue_opencl_describe(cl, driver->ids[0], info))
        return segue_error_set(error, SEGUE_NO_DEVICE,
                               "the queue's device, %s, lacks a compiler for OpenCL C 1.2, %d "
                               "threads or %d bytes of local memory",
                               info->name, SEGUE_MIN_THREADS, SEGUE_MIN_SHARED_BYTES);
    snprintf(info->id, sizeof info->id, "%s", segue_opencl_backend.name);
    base->device_count = 1;
    SEGUE_TRY(set_up(driver, 0, context, queue, error, opened));
    (*opened)->is_lent = true;
    return SEGUE_OK;
}

void segue_opencl_device_close(segue_device *base)
{
    opencl_device *device = (opencl_device *)base;
    device->cl->clReleaseCommandQueue(device->queue);
    device->cl->clReleaseContext(device->context);
    free(device);
}
