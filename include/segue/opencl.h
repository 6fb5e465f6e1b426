/* Running on an application's own OpenCL queue and buffers.
 *
 * Each call adds its commands to the queue before it returns, so on that queue the order of the
 * calls is enough. Events order them against other queues. */
#ifndef SEGUE_OPENCL_H
#define SEGUE_OPENCL_H

#include <CL/cl.h>
#include <segue/tensor.h>

#ifdef __cplusplus
extern "C" {
#endif

/* As segue_context_create, but params->device must be NULL. The context retains the queue, which
 * must be in order. Beside an out-of-order queue, make Segue one of its own and use events. */
SEGUE_API segue_status segue_opencl_context_create(cl_command_queue queue,
                                                   const segue_context_params *params,
                                                   segue_context **context, segue_error *error);

/* Makes a tensor of a buffer's or a sub-buffer's bytes from `offset` on, with no copy, and retains
 * the buffer. The offset is a multiple of the element's size; multiples of 16 are faster. Tensors
 * may overlap. A CL_MEM_READ_ONLY buffer serves for inputs, and a CL_MEM_WRITE_ONLY one for
 * nothing, because kernels read their outputs. */
SEGUE_API segue_status segue_opencl_wrap(segue_context *context, cl_mem buffer, size_t offset,
                                         segue_dtype dtype, segue_shape shape,
                                         segue_tensor **tensor);

/* Work queued from now on starts once the events are complete. Flush their queues first: a later
 * call may block the host until they are. */
SEGUE_API segue_status segue_opencl_wait(segue_context *context, cl_uint count,
                                         const cl_event *events);

/* Flushes the work queued so far, and gives an event that completes after it, for the caller to
 * release. Bad values are still reported by segue_wait. */
SEGUE_API segue_status segue_opencl_signal(segue_context *context, cl_event *event);

#ifdef __cplusplus
}
#endif
#endif
