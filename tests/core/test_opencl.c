/* The reading of result codes. */
#include "backends/opencl/internal.h"
#include "src/core/context.h"
#include "support.h"

#include <string.h>

static cl_int planned_result;

/* For any function that returns its code, since the caller clears its arguments away. */
static cl_int refuse(void)
{
    return planned_result;
}

#define AT(name) offsetof(opencl_functions, name)

static const struct refusal {
    size_t first, second; /* the functions that fail */
    cl_int result;
    segue_status expected;
    const char *cause;
} REFUSALS[] = {
    /* NVIDIA allocates at a buffer's first use, and has one code for no room and for a crash. */
    {AT(clEnqueueFillBuffer), AT(clEnqueueFillBuffer), CL_OUT_OF_RESOURCES, SEGUE_OUT_OF_MEMORY,
     "no device memory"},
    {AT(clEnqueueFillBuffer), AT(clFinish), CL_OUT_OF_RESOURCES, SEGUE_DEVICE_FAILED,
     "clFinish returned CL_OUT_OF_RESOURCES"},
    {AT(clBuildProgram), AT(clBuildProgram), CL_OUT_OF_HOST_MEMORY, SEGUE_OUT_OF_MEMORY,
     "cannot build kernel"},
    {AT(clEnqueueNDRangeKernel), AT(clEnqueueNDRangeKernel), CL_MEM_OBJECT_ALLOCATION_FAILURE,
     SEGUE_OUT_OF_MEMORY, "clEnqueueNDRangeKernel"},
    {AT(clEnqueueNDRangeKernel), AT(clFinish), CL_INVALID_COMMAND_QUEUE, SEGUE_DEVICE_FAILED,
     "CL_INVALID_COMMAND_QUEUE"},
    {AT(clEnqueueReadBuffer), AT(clEnqueueReadBuffer), CL_OUT_OF_HOST_MEMORY, SEGUE_DEVICE_FAILED,
     "can run nothing more"},
    {AT(clEnqueueMarkerWithWaitList), AT(clFlush), CL_OUT_OF_RESOURCES, SEGUE_DEVICE_FAILED,
     "can run nothing more"},
    {AT(clFlush), AT(clFlush), CL_OUT_OF_RESOURCES, SEGUE_DEVICE_FAILED, "can run nothing more"},
};

Test(slow_opencl, result_codes_become_the_right_statuses)
{
    for (const struct refusal *each = REFUSALS; each < REFUSALS + COUNT_OF(REFUSALS); each++) {
        segue_context *context;
        segue_context_params params = {.device = "opencl"};
        cr_assert_eq(segue_context_create(&params, &context, NULL), SEGUE_OK);
        opencl_functions *cl = &((opencl_driver *)context->driver)->cl, before = *cl;
        cl_int (*stand_in)(void) = refuse;
        planned_result = each->result;
        memcpy((char *)cl + each->first, &stand_in, sizeof stand_in);
        memcpy((char *)cl + each->second, &stand_in, sizeof stand_in);
        FAILS(use_everything(context), each->expected, each->cause);
        *cl = before;
        if (each->expected == SEGUE_OUT_OF_MEMORY)
            OK(use_everything(context));
        segue_context_destroy(context);
    }
}
