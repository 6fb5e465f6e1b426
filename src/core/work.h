/* What an operation uses to queue its kernels: working memory, launches and fault reports.
 *
 * The first failure sticks, and makes every later call on the same segue_work do nothing. So an
 * operation reads as a straight list of steps, and learns the outcome from segue_work_end. */
#ifndef SEGUE_CORE_WORK_H
#define SEGUE_CORE_WORK_H

#include "backends/kernel.h"

#include <segue/tensor.h>

/* One turn of a thread's loop that waits for memory, on a slow GPU. */
#define SEGUE_TURN_SECONDS 2.5e-7

/* Bytes of device memory. The zero value is empty; a kernel may be given it but not touch it. */
typedef struct segue_span {
    struct segue_block *block;
    uint64_t offset;
    uint64_t bytes;
} segue_span;

/* A tensor's memory; empty for NULL and for a hosted tensor. */
segue_span segue_tensor_span(const segue_tensor *tensor);
segue_context *segue_tensor_context(const segue_tensor *tensor);
bool segue_tensor_is_hosted(const segue_tensor *tensor);

/* The part of `span` from `offset` on, cut to what exists. */
segue_span segue_span_slice(segue_span span, uint64_t offset, uint64_t bytes);
bool segue_spans_overlap(segue_span first, segue_span second);

typedef struct segue_shape_text {
    char text[SEGUE_MAX_RANK * 22 + 3];
} segue_shape_text;

/* As "[2, 100, 4]". */
segue_shape_text segue_shape_format(segue_shape shape);
bool segue_shapes_equal(segue_shape a, segue_shape b);
const char *segue_dtype_name(segue_dtype dtype);

static inline bool segue_is_small_gpu(const segue_device_info *device)
{
    return device->kind == SEGUE_DEVICE_INTEGRATED || device->kind == SEGUE_DEVICE_OTHER;
}

typedef struct segue_work {
    segue_context *context;
    segue_status status;
    const segue_device_info *device;
    /* How many loop iterations one thread may run in one launch, over all its loops. */
    uint64_t loop_budget;
    /* The longest that one launch should run by its estimate, far from a desktop's watchdog. */
    double launch_seconds;
    struct segue_block *scratch; /* the working memory taken so far */
    uint64_t scratch_bytes;
    struct segue_host_block *host_scratch;
    uint64_t scratch_limit; /* taking more fails; an operation may lower it */
    uint64_t free_bytes;    /* of the context's memory when the work began */
    int64_t first_index;    /* what reports of faults call index 0 of an array's first axis */
} segue_work;

/* `context` must not be NULL. */
segue_work segue_work_begin(segue_context *context);

/* Returns the working memory to the pool, where later work may reuse it in queue order. */
segue_status segue_work_end(segue_work *work);

/* Whether launches and transfers are being skipped, after segue_measure_begin. */
bool segue_work_is_measured(const segue_work *work);
/* Whether they are being stored for a recording. */
bool segue_work_is_recorded(const segue_work *work);

/* Fails between segue_recording_begin and _end, naming `call`. */
segue_status segue_context_check_not_recording(segue_context *context, const char *call);

/* Where the message of a failure goes. */
segue_error *segue_context_message(segue_context *context);

/* Whether work is being recorded or measured. With the zero value it is queued. */
typedef struct segue_mode {
    struct segue_recorder *recorder;
    bool measuring;
} segue_mode;

/* Returns the mode that was in force, which the caller must put back. */
segue_mode segue_swap_mode(segue_context *context, segue_mode mode);

/* Sets the status and the context's message, unless the work has already failed. */
__attribute__((format(printf, 3, 4))) void segue_work_fail(segue_work *work, segue_status status,
                                                           const char *format, ...);

/* Working memory with undefined contents, aligned to 256 bytes. `purpose` names it in errors. */
segue_span segue_work_scratch(segue_work *work, uint64_t bytes, const char *purpose);

/* Working memory that outlasts the work, for a call made of many. It counts towards the peak of
 * each, and must be released before the call returns. */
segue_span segue_work_hold(segue_work *work, uint64_t bytes, const char *purpose);
void segue_release_held(segue_context *context, segue_span span);

/* A tensor over `span` that lasts until the work ends, to pass to a public call; NULL once the work
 * has failed. */
segue_tensor *segue_work_tensor(segue_work *work, segue_span span, segue_dtype dtype,
                                segue_shape shape);

/* Host memory that lasts until the work ends; NULL once it has failed. */
void *segue_work_host_scratch(segue_work *work, uint64_t bytes);

/* These take spans of any size. */
void segue_work_fill(segue_work *work, segue_span span, uint32_t word);
void segue_work_copy(segue_work *work, segue_span to, segue_span from);

/* These cannot be recorded. Reading waits for the queue, but leaves faults to the next segue_wait;
 * it gives zeros if the work has failed or is only being measured. */
void segue_work_write(segue_work *work, segue_span to, const void *from);
void segue_work_read(segue_work *work, void *to, segue_span from);

/* The same for a hosted tensor's elements from `first` on. */
void segue_work_upload(segue_work *work, segue_span to, const segue_tensor *hosted,
                       const char *name, int64_t first);
void segue_work_download(segue_work *work, const segue_tensor *hosted, const char *name,
                         int64_t first, segue_span from);

/* Queues the work that puts an input's elements from `first` on in `part`, or that takes an
 * output's from there. */
typedef void segue_compute(segue_work *work, void *user, int64_t first, segue_span part);

/* A hosted tensor whose parts are made, or used up, on the device. They are whole rows. */
segue_status segue_tensor_create_computed(segue_context *context, segue_shape shape,
                                          segue_compute *compute, void *user,
                                          segue_tensor **tensor);
bool segue_tensor_is_computed(const segue_tensor *tensor);

void segue_work_progress(segue_work *work, const char *stage, uint64_t done, uint64_t total);

/* Reserves `count` consecutive fault sites for an array and returns the first. Once a kernel has
 * called report_fault(first + i, element), the next wait fails with SEGUE_BAD_VALUE and
 * "NAME[1, 7, 2] PROBLEMS[i]": the lowest element at the site reserved first. The strings and
 * their list must be static. */
uint32_t segue_work_watch(segue_work *work, const char *name, segue_shape shape,
                          const char *const *problems, uint32_t count);

/* Reserves the sites that core/checked_scores.inc reports to. NULL has none. */
uint32_t segue_work_watch_scores(segue_work *work, const char *name, const segue_tensor *scores);

/* What `trial` makes of the tensor cores; 0 if there are none. It is run once for a context,
 * outside any recording or measurement. If it gives 0, the device's limits are lowered to do
 * without. A negative result is no verdict, and the next call tries again. */
int segue_context_try_tensor_cores(segue_context *context, int (*trial)(segue_context *));

typedef struct segue_grid {
    uint32_t threads; /* in a workgroup; a multiple of the subgroup size if the kernel uses them */
    /* Workgroups on each axis, at most 65,535. With none on the first axis nothing is launched; on
     * the others, 0 means 1. */
    uint32_t groups[3];
    /* By these two, launches and submissions are kept short: a rough bound on the time that a slow
     * GPU spends computing or waiting, and on the bytes that the launch reads and writes. */
    double seconds;
    uint64_t bytes;
    bool tensor_cores; /* take the kernel's build for them; the device must have some */
    bool no_subgroups; /* take its build without them, which allows any number of threads */
} segue_grid;

/* How many layers to stack `groups` in, for a kernel that numbers its workgroups along two axes and
 * is cut between layers. Each then fits an axis, and moves a small part of `bytes`. */
uint32_t segue_count_layers(uint64_t groups, uint64_t bytes);

/* How many items of that cost one launch may take: from 1 to the most workgroups on an axis. */
uint64_t segue_work_fit_in_a_launch(const segue_work *work, double seconds_each);

/* Queues a kernel, building it first if these constants are new. It sees all that earlier work
 * wrote. Each span holds at most limits.binding_bytes. A kernel that declares a CUT goes in several
 * launches if one would be too long. Call it through the launch_NAME function in the kernel's
 * generated header. */
void segue_work_launch(segue_work *work, const segue_kernel *kernel, segue_grid grid,
                       const segue_span *buffers, const uint32_t *arguments,
                       const uint32_t *constants);

#endif
