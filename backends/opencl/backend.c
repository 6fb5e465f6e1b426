/* The backend's table, and its reading of result codes. */
#include "backends/opencl/internal.h"

static const char *result_name(cl_int result)
{
    switch (result) {
#define NAME(code)                                                                                 \
    case code:                                                                                     \
        return #code;
        NAME(CL_DEVICE_NOT_AVAILABLE)
        NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE)
        NAME(CL_OUT_OF_RESOURCES)
        NAME(CL_OUT_OF_HOST_MEMORY)
        NAME(CL_BUILD_PROGRAM_FAILURE)
        NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
        NAME(CL_INVALID_COMMAND_QUEUE)
        NAME(CL_INVALID_WORK_GROUP_SIZE)
        NAME(CL_INVALID_BUFFER_SIZE)
#undef NAME
    default:
        return "an error";
    }
}

segue_status segue_opencl_check(segue_error *error, const char *call, cl_int result)
{
    if (result == CL_SUCCESS)
        return SEGUE_OK;
    bool no_memory = result == CL_OUT_OF_HOST_MEMORY || result == CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return segue_error_set(error, no_memory ? SEGUE_OUT_OF_MEMORY : SEGUE_DEVICE_FAILED,
                           "%s returned %s (%d)", call, result_name(result), result);
}

const segue_backend segue_opencl_backend = {
    .name = "opencl",
    .driver_open = segue_opencl_driver_open,
    .driver_close = segue_opencl_driver_close,
    .device_open = segue_opencl_device_open,
    .device_close = segue_opencl_device_close,
    .buffer_create = segue_opencl_buffer_create,
    .buffer_destroy = segue_opencl_buffer_destroy,
    .pipeline_create = segue_opencl_pipeline_create,
    .pipeline_save = segue_opencl_pipeline_save,
    .pipeline_destroy = segue_opencl_pipeline_destroy,
    .batch_create = segue_opencl_batch_create,
    .batch_destroy = segue_opencl_batch_destroy,
    .enqueue = segue_opencl_enqueue,
    .enqueue_batch = segue_opencl_enqueue_batch,
    .submit = segue_opencl_submit,
    .wait_oldest = segue_opencl_wait_oldest,
    .finish = segue_opencl_finish,
#ifdef SEGUE_WITH_CLBLAST
    .gemm = &segue_opencl_clblast,
#endif
};
