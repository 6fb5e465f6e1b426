/* What a compute API must provide: buffers, pipelines and one queue of commands.
 *
 * All policy lives above this table, in src/core: checking arguments, pooling memory, finding
 * hazards, staging transfers, caching and deciding when to submit. */
#ifndef SEGUE_BACKENDS_BACKEND_H
#define SEGUE_BACKENDS_BACKEND_H

#include "backends/kernel.h"

#include <segue/interop.h>

enum {
    SEGUE_MAX_DEVICES = 32,    /* of one API */
    SEGUE_MAX_SUBMISSIONS = 8, /* unfinished at once, counting the one being filled */
    SEGUE_MAX_COMMANDS = 512,  /* in a submission or a batch */
    SEGUE_MAX_ALIGNMENT = 256, /* that any device asks of a bound range */
    SEGUE_MIN_THREADS = 128,   /* a device that offers less than these is not listed */
    SEGUE_MIN_SHARED_BYTES = 16384,
};

typedef struct segue_backend segue_backend;

/* Each of the next five is the first member of a backend's own larger struct. */

/* A loaded API and its usable devices. A backend leaves their `id` empty. */
typedef struct segue_driver {
    const segue_backend *backend;
    uint32_t device_count;
    segue_device_info devices[SEGUE_MAX_DEVICES];
} segue_driver;

typedef struct segue_device {
    const segue_backend *backend;
    segue_error *error; /* where calls on this device describe a failure */
    segue_device_info info;
    bool is_lent;         /* by an application, which has work of its own on the queue */
    uint64_t loop_budget; /* iterations that one thread may run in one launch */
    /* With the name and the driver, all that a saved pipeline depends on besides its recipe. */
    char compiler[128];
} segue_device;

/* What an application's buffer may not allow. */
enum { SEGUE_NO_KERNEL_WRITES = 1, SEGUE_NO_HOST_READS = 2, SEGUE_NO_HOST_WRITES = 4 };

typedef struct segue_buffer {
    void *host;           /* the contents of a staging buffer; NULL for device memory */
    uint64_t lent_handle; /* the application's buffer that this stands for, or 0 */
    unsigned restrictions;
    /* The caller's to use, as in a batch. */
    struct segue_buffer *next;
    uint64_t needed_until;
} segue_buffer;

/* A kernel built for one recipe. */
typedef struct segue_pipeline {
    const segue_kernel *kernel;
    uint64_t shared_bytes; /* 0 where the API does not tell */
    bool supersedes_saved; /* pipeline_save would now give something better than it came from */
} segue_pipeline;

/* Commands prepared once, to be queued many times. The fields are the caller's to use. */
typedef struct segue_batch {
    struct segue_batch *next;
    uint32_t command_count;
    double seconds;
    uint64_t needed_until; /* this many submissions have finished */
} segue_batch;

typedef struct segue_recipe {
    const segue_kernel *kernel;
    uint32_t threads;
    uint16_t subgroup_size;                  /* the device's, or 1 to do without */
    uint16_t tensor_cores;                   /* 1 to use them, else 0 */
    uint32_t constants[SEGUE_MAX_CONSTANTS]; /* 0 after the kernel's last */
} segue_recipe;

typedef struct segue_blob {
    void *data;
    size_t bytes;
} segue_blob;

/* Never empty. The offset and the size are multiples of 4. */
typedef struct segue_range {
    segue_buffer *buffer;
    uint64_t offset;
    uint64_t bytes;
} segue_range;

typedef enum segue_command_kind {
    SEGUE_COMMAND_LAUNCH, /* ranges[i] is the kernel's buffer i */
    SEGUE_COMMAND_FILL,   /* ranges[0] with arguments[0] */
    SEGUE_COMMAND_COPY,   /* to ranges[0] from ranges[1]; at most one is in a staging buffer */
    SEGUE_COMMAND_GEMM,   /* ranges[0] = ranges[2] · ranges[3], with ranges[1] as scratch */
} segue_command_kind;

/* A float32 product of matrices that are stored by rows. No size is 0. */
typedef struct segue_gemm {
    uint32_t rows, columns, depth;
    uint32_t left_pitch; /* in elements; the other two matrices are dense */
    bool left_transposed, right_transposed;
} segue_gemm;

typedef struct segue_command {
    segue_command_kind kind;
    /* It and all later commands must wait for all earlier ones, and see what they wrote. */
    bool barrier;
    segue_pipeline *pipeline;
    uint32_t groups[3];
    uint32_t arguments[SEGUE_MAX_ARGUMENTS];
    segue_range ranges[SEGUE_MAX_BUFFERS]; /* zero after the last */
    segue_gemm gemm;
} segue_command;

/* Another library's matrix product. While it is open, the device takes SEGUE_COMMAND_GEMM. */
typedef struct segue_gemm_library {
    /* Whether to use it when the user has not chosen. */
    bool (*is_preferred)(const segue_device *device);
    segue_status (*open)(segue_device *device);
    void (*close)(segue_device *device);
    /* Never 0, and enough for matrices at any offsets. */
    segue_status (*scratch_bytes)(segue_device *device, segue_gemm gemm, uint64_t *bytes);
    /* For the backend's own use. */
    segue_status (*enqueue)(segue_device *device, const segue_command *command);
} segue_gemm_library;

/* Memory, and the device's one timeline, for another API to import. */
typedef struct segue_exporter {
    segue_status (*export_buffer)(segue_device *device, uint64_t bytes,
                                  segue_exported_memory *memory, segue_buffer **buffer);
    segue_status (*export_timeline)(segue_device *device, int *fd);
    /* The next submission starts once the timeline is at `value`, or ends by raising it there. */
    void (*set_wait)(segue_device *device, uint64_t value);
    void (*set_signal)(segue_device *device, uint64_t value);
} segue_exporter;

/* Nothing is destroyed while an unfinished submission uses it, nor before what was made from it;
 * but what stands for an application's buffer may go at any time. */
struct segue_backend {
    const char *name;

    segue_status (*driver_open)(segue_driver **driver, segue_error *error);
    void (*driver_close)(segue_driver *driver);

    segue_status (*device_open)(segue_driver *driver, uint32_t index, segue_error *error,
                                segue_device **device);
    void (*device_close)(segue_device *device);

    /* A staging buffer is only copied to and from. The host may write a part before queueing the
     * copy, and read it once that submission has been waited for. */
    segue_status (*buffer_create)(segue_device *device, uint64_t bytes, bool staging,
                                  segue_buffer **buffer);
    void (*buffer_destroy)(segue_device *device, segue_buffer *buffer);

    /* `saved` is empty, or what pipeline_save gave for the same recipe, device and compiler. */
    segue_status (*pipeline_create)(segue_device *device, const segue_recipe *recipe,
                                    segue_blob saved, segue_pipeline **pipeline);
    /* The caller frees the data. It is empty if the driver has nothing to give. */
    segue_blob (*pipeline_save)(segue_device *device, segue_pipeline *pipeline);
    void (*pipeline_destroy)(segue_device *device, segue_pipeline *pipeline);

    /* A batch uses no staging buffer. */
    segue_status (*batch_create)(segue_device *device, const segue_command *commands,
                                 uint32_t count, segue_batch **batch);
    void (*batch_destroy)(segue_device *device, segue_batch *batch);

    /* These add to the next submission. The work may start before that is submitted. */
    segue_status (*enqueue)(segue_device *device, const segue_command *command);
    segue_status (*enqueue_batch)(segue_device *device, segue_batch *batch, bool barrier);

    /* Starts what was added, without waiting for it. */
    segue_status (*submit)(segue_device *device);
    /* Waits for the oldest submission that has not been waited for. */
    segue_status (*wait_oldest)(segue_device *device);
    /* Submits whatever was added and waits for everything, by the API's quickest way. */
    segue_status (*finish)(segue_device *device);

    const segue_gemm_library *gemm; /* may be NULL */
    const segue_exporter *exporter; /* may be NULL */
};

/* Writes 16 bytes as info->uuid. */
void segue_device_set_uuid(segue_device_info *info, const uint8_t *uuid);
/* limits.registers, for a device of that kind and PCI vendor. */
uint32_t segue_device_registers(segue_device_kind kind, uint32_t vendor);

extern const segue_backend segue_opencl_backend;
extern const segue_backend segue_vulkan_backend;

#endif
