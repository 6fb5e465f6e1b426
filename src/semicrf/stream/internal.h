/* The inside of a stream. Between pushes only its tables are on the device. */
#ifndef SEGUE_SEMICRF_STREAM_INTERNAL_H
#define SEGUE_SEMICRF_STREAM_INTERNAL_H

#include "src/core/arguments.h"
#include "state.h"
#include "tree.h"

struct segue_stream {
    segue_context *context;
    stream_sizes sizes;
    stream_tables tables;
    stream_tree tree;
    stream_state state;
    stream_state draft; /* a push works on this copy, which replaces `state` if all goes well */
    bool finished;
};

/* With room for the tables' scores, but no tensors and no tree. Fails the work and returns NULL if
 * there is no memory. */
segue_stream *segue_stream_allocate(segue_work *work, stream_sizes sizes);

void segue_stream_out_of_memory(segue_work *work);

/* For a call that needs no other work. `argument` must not be NULL. */
static inline segue_status segue_stream_require(segue_context *context, const void *argument,
                                                const char *name)
{
    if (argument)
        return SEGUE_OK;
    segue_work work = segue_work_begin(context);
    segue_require(&work, argument, name);
    segue_work_end(&work);
    return SEGUE_BAD_ARGUMENT;
}

/* The label with which the best segmentation ends, if the sequence ends here. */
uint32_t segue_stream_best_label(const segue_stream *stream);

#endif
