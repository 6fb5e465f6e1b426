/* A graph over a batch of sequences, with the host's copies of its inputs. */
#ifndef SEGUE_INSERTION_BATCH_H
#define SEGUE_INSERTION_BATCH_H

#include "examples.h"

/* What a batch has room for. Unused sequences and draws take no rows. */
typedef struct insertion_sizes {
    int64_t sequences, prompt, length;
    int64_t whole_rows;  /* of a network over the sequences as they are */
    int64_t draws, rows; /* of the decoder over prefixes of them */
} insertion_sizes;

static inline int64_t insertion_columns(insertion_sizes sizes)
{
    return sizes.prompt + sizes.length + INSERTION_FRAME;
}

/* The rows of a network over a prompt and so many tokens. */
static inline int64_t insertion_rows_of(segue_tokens prompt, int64_t tokens)
{
    return INSERTION_FRAME + prompt.length + tokens;
}

/* What a network reads. All are int32. */
typedef struct insertion_sequences {
    segue_value *ids;     /* [B,T]: the prompt, the begin token, the tokens and the end token */
    segue_value *frames;  /* [B]: the rows besides the tokens; 0 for an unused sequence */
    segue_value *lengths; /* [B]: the tokens */
    /* These follow from the frames. */
    segue_value *prompts;    /* [B]: the begin token's column */
    segue_value *in_opening; /* [B,T]: whether a column is at or before it */
} insertion_sequences;

insertion_sequences segue_insertion_sequences(segue_graph *graph, segue_value *ids,
                                              segue_value *frames, segue_value *lengths);

enum { INSERTION_MAX_ARRAYS = 16 };

typedef struct insertion_batch {
    segue_insertion_model *model;
    segue_graph *graph;
    segue_status status; /* of creating the graph */
    insertion_sizes sizes;
    insertion_sequences sequences;
    int32_t *ids, *frames, *lengths;
    int64_t used, used_rows;

    struct insertion_array {
        segue_tensor *tensor;
        void *host;
        bool is_output;
    } arrays[INSERTION_MAX_ARRAYS];
    int array_count;
} insertion_batch;

/* Failures stay in the graph, and the host's arrays are there only if it has none. A batch that
 * began, or is all zeros, can be ended. */
void segue_insertion_begin_batch(insertion_batch *batch, segue_insertion_model *model,
                                 segue_graph_params params, insertion_sizes sizes);
segue_status segue_insertion_batch_status(const insertion_batch *batch);

/* Returns `status`. */
segue_status segue_insertion_end_batch(insertion_batch *batch, segue_status status);

/* An int32 input, which starts as zeros. */
segue_value *segue_insertion_add_input(insertion_batch *batch, segue_shape shape, int32_t **host);

/* Returns where segue_insertion_run_batch leaves the value. */
void *segue_insertion_add_output(insertion_batch *batch, segue_value *value);

void segue_insertion_clear_batch(insertion_batch *batch);

/* Whether one more sequence fits, with this many rows. */
static inline bool insertion_has_room(const insertion_batch *batch, int64_t rows)
{
    return batch->used < batch->sizes.sequences &&
           batch->used_rows + rows <= batch->sizes.whole_rows;
}

/* Returns its number. */
int64_t segue_insertion_put_sequence(insertion_batch *batch, const segue_insertion_example *example,
                                     int64_t rows);

segue_status segue_insertion_send_batch(insertion_batch *batch);

/* Sends the inputs, runs the graph and waits for the outputs. */
segue_status segue_insertion_run_batch(insertion_batch *batch);

#endif
