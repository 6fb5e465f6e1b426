/* A context is one device with one queue of work.
 *
 * Operations are queued in order and return at once; the host waits only in segue_wait and
 * segue_tensor_read. Use a context from one thread at a time. Contexts share nothing. */
#ifndef SEGUE_CONTEXT_H
#define SEGUE_CONTEXT_H

#include <segue/status.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct segue_context segue_context;

/* In the order of preference of "auto". */
typedef enum segue_device_kind {
    SEGUE_DEVICE_DISCRETE,
    SEGUE_DEVICE_INTEGRATED,
    SEGUE_DEVICE_OTHER,
    SEGUE_DEVICE_CPU,
} segue_device_kind;

typedef struct segue_limits {
    uint32_t threads;       /* in a workgroup */
    uint32_t shared_bytes;  /* in a workgroup */
    uint32_t subgroup_size; /* lanes that exchange values directly; 1 if there are none */
    uint32_t vector_width;  /* floats that one thread of a CPU driver works on at once; else 1 */
    uint32_t
        compute_units; /* that work is shared out for; an estimate where the driver is silent */
    uint64_t binding_bytes; /* of one buffer that a kernel sees at once */
    uint64_t buffer_bytes;  /* of one tensor */
    uint64_t memory_bytes;  /* of all tensors and working memory together */
    /* Tensor cores multiply tiles of rows x columns by tiles of columns x columns. Both are 1 if
     * there are none, and lowering either does without them. */
    uint32_t tensor_rows, tensor_columns;
    /* Words that a thread can count on keeping in registers: an estimate, by the GPU's vendor. */
    uint32_t registers;
} segue_limits;

typedef struct segue_device_info {
    char id[16]; /* as segue_context_params.device takes it, such as "vulkan:0" */
    char name[256];
    char driver[256];
    segue_device_kind kind;
    segue_limits limits;
    /* The same in every API, as 8-4-4-4-12 hexadecimal digits. Empty if the driver has none. */
    char uuid[40];
} segue_device_info;

/* Lists the usable devices, the one that "auto" takes first. `count` gets the number found, which
 * may be 0 or more than `capacity`. */
SEGUE_API segue_status segue_list_devices(segue_device_info *devices, size_t capacity,
                                          size_t *count, segue_error *error);

/* Whose kernels multiply matrices in float32. */
typedef enum segue_gemm_choice {
    /* CLBlast, if it is installed, on OpenCL GPUs other than NVIDIA's. Elsewhere Segue's own. */
    SEGUE_GEMM_AUTO,
    SEGUE_GEMM_OWN,
    /* Without it, or on Vulkan, creating the context fails. CLBlast ignores lowered limits, keeps
     * no kernels on disk, and prints its own failures. */
    SEGUE_GEMM_CLBLAST,
} segue_gemm_choice;

typedef struct segue_context_params {
    /* "auto" (or NULL), "opencl", "vulkan", "opencl:N" or "vulkan:N". N may also be a UUID. */
    const char *device;
    /* Where compiled kernels are kept. NULL: segue/ in the user's cache folder. "": nowhere. */
    const char *cache_folder;
    /* Each field that is not 0 lowers the device's own limit, or replaces its compute_units. */
    segue_limits limits;
    /* Told of slow or unusual events, such as compiling a kernel. */
    void (*log)(void *user, const char *message);
    /* Told how far a call has come through each of its passes over hosted tensors. */
    void (*progress)(void *user, const char *stage, uint64_t done, uint64_t total);
    void *user;
    segue_gemm_choice gemm;
} segue_context_params;

/* `params` may be NULL, for the defaults. */
SEGUE_API segue_status segue_context_create(const segue_context_params *params,
                                            segue_context **context, segue_error *error);

/* Waits for queued work, then frees the context with any tensors and recordings still alive. */
SEGUE_API void segue_context_destroy(segue_context *context);

/* The device in use, with its limits as lowered. */
SEGUE_API const segue_device_info *segue_context_device(const segue_context *context);

/* Describes the latest failure of a call on this context, its tensors or its recordings. */
SEGUE_API const char *segue_context_error(const segue_context *context);

/* Waits for all queued work. SEGUE_BAD_VALUE means that the outputs of the work queued since the
 * previous wait are not to be used; the context itself stays usable. */
SEGUE_API segue_status segue_wait(segue_context *context);

/* Starts the queued work without waiting for it. Otherwise short work may lie until a wait. */
SEGUE_API segue_status segue_submit(segue_context *context);

typedef struct segue_usage {
    uint64_t bytes_in_use;        /* by tensors, recordings and the call in progress */
    uint64_t bytes_reserved;      /* from the driver, the pool's free memory included */
    uint64_t peak_bytes_reserved; /* the most that it has been */
    uint64_t peak_working_bytes;  /* the most that one call has needed besides its arguments */
    uint64_t allocations;         /* asked of the driver so far */
    uint64_t kernels_built;       /* so far, from source or from the disk cache */
    uint64_t cache_hits;          /* those of them that the disk cache served */
    uint64_t dispatches;          /* queued so far */
} segue_usage;

SEGUE_API segue_usage segue_context_usage(const segue_context *context);

/* Between these two calls, operations check their arguments but neither run nor allocate. `bytes`
 * gets the most working memory that one of them would need. To ask about data that is not on the
 * device yet, pass hosted tensors: their stores are not touched. */
SEGUE_API segue_status segue_measure_begin(segue_context *context);
SEGUE_API segue_status segue_measure_end(segue_context *context, uint64_t *bytes);

/* Waits for queued work and hands the pool's free memory back to the driver. */
SEGUE_API segue_status segue_context_trim(segue_context *context);

#ifdef __cplusplus
}
#endif
#endif
