/* The inside of a context, for src/core and src/embed alone. Operations use work.h. */
#ifndef SEGUE_CORE_CONTEXT_H
#define SEGUE_CORE_CONTEXT_H

#include "src/core/error.h"
#include "src/core/faults.h"
#include "src/core/pipelines.h"
#include "src/core/pool.h"

#include <segue/recording.h>

/* The first member of an object in one of the context's circular lists. */
typedef struct segue_link {
    struct segue_link *previous, *next;
} segue_link;

static inline void segue_link_insert(segue_link *list, segue_link *link)
{
    *link = (segue_link){list, list->next};
    link->previous->next = link->next->previous = link;
}

static inline void segue_link_remove(segue_link *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
}

/* Empty spans are bound to parts of one buffer in turn, so that they cause no barriers. */
enum { SEGUE_PLACEHOLDERS = 64 };

struct segue_context {
    segue_driver *driver;
    segue_device *device;
    const segue_gemm_library *gemm; /* NULL unless it is in use */
    segue_device_info info;         /* with the limits as lowered */
    segue_error error;
    segue_usage usage;
    char *cache_folder; /* NULL for none */
    void (*log)(void *user, const char *message);
    void (*progress)(void *user, const char *stage, uint64_t done, uint64_t total);
    void *user;

    segue_queue queue;
    segue_pool pool;
    segue_pipelines pipelines;
    segue_faults faults;
    segue_buffer *placeholders;
    uint32_t placeholders_used;
    int tensor_core_verdict; /* positive once they have passed their trial */
    struct {
        bool is_exported;
        uint64_t value; /* the highest that was waited for or signalled */
    } timeline;

    segue_link tensors, recordings;
    struct segue_recorder *recorder; /* between segue_recording_begin and _end */
    uint64_t recordings_begun;
    bool measuring; /* between segue_measure_begin and _end */
    uint64_t measured_bytes;
    uint64_t held_bytes; /* by segue_work_hold */
};

/* Opens a device and its driver for a context to own. `error` outlives both. */
typedef segue_status segue_device_source(const void *request, segue_error *error,
                                         segue_driver **driver, segue_device **device);

/* segue_context_create, with the device from any source. */
segue_status segue_context_create_from(segue_device_source *source, const void *request,
                                       const segue_context_params *params, segue_context **created,
                                       segue_error *error);

__attribute__((format(printf, 2, 3))) void segue_context_log(const segue_context *context,
                                                             const char *format, ...);

/* Readies a span that is not empty for use in a command. */
segue_range segue_work_use_span(segue_work *work, segue_span span);
void segue_work_check_writable(segue_work *work, segue_span span);
/* Adds it to the queue, or to the recording in progress. */
void segue_work_add_command(segue_work *work, segue_command *command, double seconds);

#endif
