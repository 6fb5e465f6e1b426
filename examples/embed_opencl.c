/* Segue inside an OpenCL application. The application's kernel writes scores to its buffer, Segue
 * finds the best segments in place, and the application reads them. Segue has a second queue here,
 * and events order the three steps; on the application's own queue it would need none. */
#define CL_TARGET_OPENCL_VERSION 120

#include <math.h>
#include <segue/opencl.h>
#include <segue/segue.h>
#include <stdio.h>
#include <stdlib.h>

enum { T = 12, K = 3, C = 2 };

/* What the application's buffer holds. */
typedef struct contents {
    float emission[T][C];
    int32_t segments[T][4]; /* sequence, begin, end, label */
    int32_t segment_count;
} contents;

typedef struct application {
    cl_device_id device;
    cl_context opencl;
    cl_command_queue queue;
    cl_mem buffer;
    segue_context *context;
} application;

static void fail(const char *message)
{
    fprintf(stderr, "%s\n", message);
    exit(EXIT_FAILURE);
}

#define OPENCL(call) ((call) != CL_SUCCESS ? fail(#call " failed") : (void)0)
#define CREATE(object, call) (((object) = (call)) ? (void)0 : fail(#call " failed"))

static void check(const segue_context *context, segue_status status)
{
    if (status != SEGUE_OK)
        fail(segue_context_error(context));
}

/* Takes a GPU if there is one. */
static cl_device_id choose_device(void)
{
    cl_platform_id platforms[16];
    cl_uint count = 0;
    cl_device_id device;
    OPENCL(clGetPlatformIDs(16, platforms, &count));
    for (cl_uint i = 0; i < count && i < 16; i++)
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_GPU, 1, &device, NULL) == CL_SUCCESS)
            return device;
    OPENCL(clGetDeviceIDs(platforms[0], CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    return device;
}

static void set_up(application *app)
{
    app->device = choose_device();
    CREATE(app->opencl, clCreateContext(NULL, 1, &app->device, NULL, NULL, NULL));
    CREATE(app->queue, clCreateCommandQueue(app->opencl, app->device, 0, NULL));
    CREATE(app->buffer,
           clCreateBuffer(app->opencl, CL_MEM_READ_WRITE, sizeof(contents), NULL, NULL));

    cl_command_queue lent;
    CREATE(lent, clCreateCommandQueue(app->opencl, app->device, 0, NULL));
    segue_error error;
    if (segue_opencl_context_create(lent, NULL, &app->context, &error) != SEGUE_OK)
        fail(error.message);
    clReleaseCommandQueue(lent); /* Segue keeps a reference */
}

static cl_event write_scores(const application *app)
{
    const char *source =
        "constant float signal[] = {0.1f, 0, 0.9f, 0.1f, 0, 1, 0.9f, 0.2f, 1, 0.1f, 0, 0.1f};\n"
        "kernel void score(global float2 *emission) {\n"
        "    float2 distance = (float2)(0, 1) - signal[get_global_id(0)];\n"
        "    emission[get_global_id(0)] = -distance * distance;\n"
        "}\n";
    cl_program program;
    cl_kernel kernel;
    cl_event written;
    CREATE(program, clCreateProgramWithSource(app->opencl, 1, &source, NULL, NULL));
    OPENCL(clBuildProgram(program, 1, &app->device, "", NULL, NULL));
    CREATE(kernel, clCreateKernel(program, "score", NULL));
    OPENCL(clSetKernelArg(kernel, 0, sizeof(cl_mem), &app->buffer));
    OPENCL(
        clEnqueueNDRangeKernel(app->queue, kernel, 1, NULL, &(size_t){T}, NULL, 0, NULL, &written));
    OPENCL(clFlush(app->queue));
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    return written;
}

static segue_tensor *wrap(const application *app, size_t offset, segue_dtype dtype,
                          segue_shape shape)
{
    segue_tensor *tensor;
    check(app->context,
          segue_opencl_wrap(app->context, app->buffer, offset, dtype, shape, &tensor));
    return tensor;
}

static segue_tensor *table(segue_context *context, segue_shape shape, const float *values)
{
    segue_tensor *tensor;
    check(context, segue_tensor_create(context, SEGUE_FLOAT32, shape, values, &tensor));
    return tensor;
}

/* The model is that of segment.c. */
static cl_event find_segments(const application *app, cl_event written)
{
    segue_context *context = app->context;
    const float duration[K * C] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY, 0, 0};
    const float transition[C * C] = {-INFINITY, -0.5f, -0.5f, -INFINITY};
    segue_semicrf model = {
        .emission = wrap(app, offsetof(contents, emission), SEGUE_FLOAT32, SEGUE_SHAPE(1, T, C)),
        .duration = table(context, SEGUE_SHAPE(K, C), duration),
        .transition = table(context, SEGUE_SHAPE(C, C), transition),
        .tail = table(context, SEGUE_SHAPE(C), NULL),
    };
    segue_semicrf_decoding best = {
        .segments = wrap(app, offsetof(contents, segments), SEGUE_INT32, SEGUE_SHAPE(T, 4)),
        .segment_count = wrap(app, offsetof(contents, segment_count), SEGUE_INT32, SEGUE_SHAPE(1)),
    };
    cl_event found;
    check(context, segue_opencl_wait(context, 1, &written));
    check(context, segue_semicrf_decode(context, &model, &best));
    check(context, segue_opencl_signal(context, &found));
    return found;
}

static void print_segments(const application *app, cl_event found)
{
    contents result;
    OPENCL(clEnqueueReadBuffer(app->queue, app->buffer, CL_TRUE, 0, sizeof result, &result, 1,
                               &found, NULL));
    check(app->context, segue_wait(app->context)); /* it would tell of a NaN among the scores */
    for (int i = 0; i < result.segment_count; i++) {
        const int32_t *row = result.segments[i];
        printf("[%d, %d) %s\n", row[1], row[2], row[3] ? "loud" : "quiet");
    }
}

int main(void)
{
    application app;
    set_up(&app);
    cl_event written = write_scores(&app);
    cl_event found = find_segments(&app, written);
    print_segments(&app, found);

    segue_context_destroy(app.context);
    clReleaseEvent(written);
    clReleaseEvent(found);
    clReleaseMemObject(app.buffer);
    clReleaseCommandQueue(app.queue);
    clReleaseContext(app.opencl);
    return EXIT_SUCCESS;
}
