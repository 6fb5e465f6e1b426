/* Sharing memory with another API on the same GPU, such as CUDA, with no copy through the host.
 *
 * Open the device as "vulkan:UUID". Export its semaphore and one or more tensors, and import them
 * in the other API. Then take turns, with values that only rise:
 *
 *   the other API   writes the inputs, and signals n + 1
 *   Segue           segue_interop_wait(n + 1), operations, segue_interop_signal(n + 2)
 *   the other API   waits for n + 2, and reads the outputs
 *
 * An export changes hands whole, so neither side may touch any of it during the other's turn.
 * On OpenCL, and where the Vulkan driver cannot export, these calls fail with SEGUE_NO_DEVICE.
 * Each file descriptor is the caller's: a successful import takes it over, or else close it. */
#ifndef SEGUE_INTEROP_H
#define SEGUE_INTEROP_H

#include <segue/tensor.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A whole allocation, with the tensor at its start. */
typedef struct segue_exported_memory {
    int fd;         /* opaque: CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD */
    uint64_t bytes; /* of the allocation, which the importer must give; at least the tensor's */
    bool dedicated; /* if so, the importer must say so: CUDA_EXTERNAL_MEMORY_DEDICATED */
} segue_exported_memory;

/* Makes a tensor, not an empty one, with undefined contents and an allocation of its own. That is
 * slow, so export a large one and cut it up with segue_tensor_view_as. An import keeps the memory
 * alive after the tensor is destroyed. */
SEGUE_API segue_status segue_interop_export_tensor(segue_context *context, segue_dtype dtype,
                                                   segue_shape shape, segue_exported_memory *memory,
                                                   segue_tensor **tensor);

/* Gives a new descriptor for the context's one timeline semaphore, which starts at 0
 * (CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD). */
SEGUE_API segue_status segue_interop_export_semaphore(segue_context *context, int *fd);

/* Work queued from now on starts once the semaphore has reached `value`. Queue the other API's
 * signal first: a later call may block the host until it comes. */
SEGUE_API segue_status segue_interop_wait(segue_context *context, uint64_t value);

/* Starts the work queued so far, which then raises the semaphore to `value`. That must be above
 * every value that was waited for or signalled. Bad values are still reported by segue_wait. */
SEGUE_API segue_status segue_interop_signal(segue_context *context, uint64_t value);

#ifdef __cplusplus
}
#endif
#endif
