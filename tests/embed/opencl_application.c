#include "application.h"

#include <stdlib.h>
#include <time.h>

static opencl_application *own(application *app)
{
    return (opencl_application *)app;
}

static segue_status wrap(application *app, size_t offset, segue_dtype dtype, segue_shape shape,
                         segue_tensor **tensor)
{
    return segue_opencl_wrap(app->context, own(app)->buffer, offset, dtype, shape, tensor);
}

static void write_words(application *app, const int32_t *words)
{
    OPENCL(clEnqueueWriteBuffer(own(app)->other_queue, own(app)->buffer, CL_TRUE, 0, 4 * WORDS,
                                words, 0, NULL, NULL));
    OPENCL(clFinish(own(app)->other_queue));
}

static void read_words(application *app, int32_t *words)
{
    OPENCL(clEnqueueReadBuffer(own(app)->other_queue, own(app)->buffer, CL_TRUE, 0, 4 * WORDS,
                               words, 0, NULL, NULL));
}

static void fill(application *app, size_t first, size_t count, int32_t word)
{
    OPENCL(clEnqueueFillBuffer(own(app)->queue, own(app)->buffer, &word, 4, 4 * first, 4 * count, 0,
                               NULL, NULL));
}

static void finish(application *app)
{
    OPENCL(clFinish(own(app)->queue));
}

static segue_status hold(application *app)
{
    own(app)->gate = clCreateUserEvent(own(app)->opencl, NULL);
    return segue_opencl_wait(app->context, 1, &own(app)->gate);
}

static void release(application *app)
{
    OPENCL(clSetUserEventStatus(own(app)->gate, CL_COMPLETE));
    OPENCL(clReleaseEvent(own(app)->gate));
}

static segue_status signal_event(application *app)
{
    if (own(app)->signalled)
        OPENCL(clReleaseEvent(own(app)->signalled));
    return segue_opencl_signal(app->context, &own(app)->signalled);
}

static bool is_signalled(application *app, double seconds)
{
    cl_int state = CL_QUEUED;
    for (int millisecond = 0; millisecond < 1000 * seconds && state != CL_COMPLETE; millisecond++) {
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        OPENCL(clGetEventInfo(own(app)->signalled, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state,
                              &state, NULL));
    }
    return state == CL_COMPLETE;
}

static void close_application(application *app)
{
    segue_context_destroy(app->context);
    if (own(app)->signalled)
        OPENCL(clReleaseEvent(own(app)->signalled));
    OPENCL(clReleaseMemObject(own(app)->buffer));
    OPENCL(clReleaseCommandQueue(own(app)->queue));
    OPENCL(clReleaseCommandQueue(own(app)->other_queue));
    OPENCL(clReleaseContext(own(app)->opencl));
    free(app);
}

static cl_device_id find_device(const char *wanted)
{
    cl_platform_id platforms[16];
    cl_uint platform_count;
    OPENCL(clGetPlatformIDs(16, platforms, &platform_count));
    for (cl_uint platform = 0; platform < platform_count; platform++) {
        cl_device_id devices[16];
        cl_uint count = 0;
        clGetDeviceIDs(platforms[platform], CL_DEVICE_TYPE_ALL, 16, devices, &count);
        for (cl_uint index = 0; index < count; index++) {
            char name[256];
            OPENCL(clGetDeviceInfo(devices[index], CL_DEVICE_NAME, sizeof name, name, NULL));
            if (strcmp(name, wanted) == 0)
                return devices[index];
        }
    }
    return NULL;
}

opencl_application *open_opencl_application(const segue_context *like)
{
    opencl_application *app = malloc(sizeof *app);
    *app = (opencl_application){
        .base = {NULL, wrap, write_words, read_words, fill, finish, hold, release, signal_event,
                 is_signalled, close_application},
        .device = find_device(segue_context_device(like)->name),
    };
    app->opencl = clCreateContext(NULL, 1, &app->device, NULL, NULL, NULL);
    app->queue = clCreateCommandQueue(app->opencl, app->device, 0, NULL);
    app->other_queue = clCreateCommandQueue(app->opencl, app->device, 0, NULL);
    app->buffer = clCreateBuffer(app->opencl, CL_MEM_READ_WRITE, 4 * WORDS, NULL, NULL);
    segue_error error = {{0}};
    segue_status status = segue_opencl_context_create(app->queue, NULL, &app->base.context, &error);
    cr_assert_eq(status, SEGUE_OK, "%s", error.message);
    write_indices(&app->base);
    return app;
}
