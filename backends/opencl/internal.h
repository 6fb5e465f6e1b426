/* What the files of the OpenCL backend share. */
#ifndef SEGUE_BACKENDS_OPENCL_INTERNAL_H
#define SEGUE_BACKENDS_OPENCL_INTERNAL_H

#include "backends/backend.h"
#include "src/core/error.h"
#include "src/core/sizes.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

/* No -cl-fast-relaxed-math: it deletes compensated sums. -w keeps PoCL off stderr. */
#define OPENCL_BUILD_OPTIONS "-cl-std=CL1.2 -cl-denorms-are-zero -w"

// clang-format off
#define OPENCL_FUNCTIONS(X)                                                                        \
    X(clBuildProgram) X(clCreateBuffer) X(clCreateCommandQueue) X(clCreateContext)                 \
    X(clCreateKernel) X(clCreateProgramWithBinary) X(clCreateProgramWithSource)                    \
    X(clEnqueueCopyBuffer) X(clEnqueueFillBuffer) X(clEnqueueMapBuffer)                            \
    X(clEnqueueMarkerWithWaitList) X(clEnqueueNDRangeKernel) X(clEnqueueReadBuffer)                \
    X(clEnqueueUnmapMemObject) X(clEnqueueWriteBuffer) X(clFinish) X(clFlush) X(clGetDeviceIDs)    \
    X(clGetDeviceInfo) X(clGetKernelWorkGroupInfo) X(clGetPlatformIDs) X(clGetPlatformInfo)        \
    X(clGetProgramBuildInfo) X(clGetProgramInfo) X(clReleaseCommandQueue) X(clReleaseContext)      \
    X(clReleaseEvent) X(clReleaseKernel) X(clReleaseMemObject) X(clReleaseProgram)                 \
    X(clRetainCommandQueue) X(clRetainContext) X(clSetKernelArg) X(clWaitForEvents)                \
    X(clCreateSubBuffer) X(clEnqueueBarrierWithWaitList) X(clGetCommandQueueInfo)                  \
    X(clGetEventInfo) X(clGetMemObjectInfo) X(clRetainEvent) X(clRetainMemObject)
// clang-format on

typedef struct opencl_functions {
#define DECLARE(name) __typeof__(name) *(name);
    OPENCL_FUNCTIONS(DECLARE)
#undef DECLARE
} opencl_functions;

typedef struct opencl_driver {
    segue_driver base;
    void *library;
    opencl_functions cl;
    cl_device_id ids[SEGUE_MAX_DEVICES];
} opencl_driver;

typedef struct opencl_device {
    segue_device base;
    const opencl_functions *cl;
    cl_device_id id;
    cl_context context;
    cl_command_queue queue;               /* in order, so barriers need no command */
    cl_event ends[SEGUE_MAX_SUBMISSIONS]; /* of submission n, at n modulo their number */
    uint64_t submitted, waited;
    uint64_t stand_ins;             /* loaded so far in place of binaries */
    struct opencl_clblast *clblast; /* NULL unless it is open */
} opencl_device;

typedef struct opencl_buffer {
    segue_buffer base;
    cl_mem memory;
} opencl_buffer;

static inline cl_mem opencl_memory(segue_range range)
{
    return ((opencl_buffer *)range.buffer)->memory;
}

typedef struct opencl_pipeline {
    segue_pipeline base;
    cl_program program;
    cl_kernel kernel;
    uint32_t threads;
} opencl_pipeline;

typedef struct opencl_options {
    char text[2048];
} opencl_options;

/* What the compiler is given beside the kernel's source. False if that does not fit. */
bool segue_opencl_format_options(const segue_recipe *recipe, opencl_options *options);

/* Turns the result of the named call into a status and a message. */
segue_status segue_opencl_check(segue_error *error, const char *call, cl_int result);

#define OPENCL_CALL(device, name, ...)                                                             \
    segue_opencl_check((device)->base.error, #name, (device)->cl->name(__VA_ARGS__))

/* False if the device is below what the library needs. */
bool segue_opencl_describe(const opencl_functions *cl, cl_device_id id, segue_device_info *info);

/* A driver need not find devices if it is only for one on an application's queue. */
segue_status segue_opencl_driver_load(bool finds_devices, segue_driver **opened,
                                      segue_error *error);
segue_status segue_opencl_device_borrow(segue_driver *base, cl_command_queue queue,
                                        segue_error *error, segue_device **opened);

/* Where a buffer lies in its parent; or in itself, if it is no sub-buffer. */
typedef struct opencl_region {
    cl_mem whole;
    size_t offset, bytes;
} opencl_region;

/* These two refuse an application's buffer that kernels could not use. */
segue_status segue_opencl_buffer_locate(opencl_device *device, cl_mem memory,
                                        opencl_region *region);
segue_status segue_opencl_buffer_borrow(opencl_device *device, cl_mem memory,
                                        segue_buffer **created);

/* Makes later commands wait for an application's events, of which there is at least one. */
segue_status segue_opencl_enqueue_wait(opencl_device *device, cl_uint count,
                                       const cl_event *events);

/* The event at the end of the submission just made, for the caller to release. */
cl_event segue_opencl_retain_latest_end(opencl_device *device);

/* The entries of the backend's table. */
segue_status segue_opencl_driver_open(segue_driver **opened, segue_error *error);
void segue_opencl_driver_close(segue_driver *base);
segue_status segue_opencl_device_open(segue_driver *base, uint32_t index, segue_error *error,
                                      segue_device **opened);
void segue_opencl_device_close(segue_device *base);
segue_status segue_opencl_buffer_create(segue_device *base, uint64_t bytes, bool staging,
                                        segue_buffer **created);
void segue_opencl_buffer_destroy(segue_device *base, segue_buffer *buffer);
segue_status segue_opencl_pipeline_create(segue_device *base, const segue_recipe *recipe,
                                          segue_blob saved, segue_pipeline **created);
segue_blob segue_opencl_pipeline_save(segue_device *base, segue_pipeline *pipeline);
void segue_opencl_pipeline_destroy(segue_device *base, segue_pipeline *pipeline);
segue_status segue_opencl_batch_create(segue_device *base, const segue_command *commands,
                                       uint32_t count, segue_batch **created);
void segue_opencl_batch_destroy(segue_device *base, segue_batch *batch);
segue_status segue_opencl_enqueue(segue_device *base, const segue_command *command);
segue_status segue_opencl_enqueue_batch(segue_device *base, segue_batch *batch, bool barrier);
segue_status segue_opencl_submit(segue_device *base);
segue_status segue_opencl_wait_oldest(segue_device *base);
segue_status segue_opencl_finish(segue_device *base);
extern const segue_gemm_library segue_opencl_clblast;

#endif
