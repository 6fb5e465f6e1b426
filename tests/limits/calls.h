/* The library's calls, each given only its sizes. */
#ifndef TESTS_LIMITS_CALLS_H
#define TESTS_LIMITS_CALLS_H

#include <segue/segue.h>

enum { MOST_ARRAYS = 32 };

/* Makes a call's arrays, which its context frees. */
typedef struct arrays {
    segue_context *context;
    /* Called for each new float32 input, unless it is NULL. The others hold zeros. */
    void (*fill)(segue_tensor *input);
    segue_tensor *outputs[MOST_ARRAYS];
    int output_count;
} arrays;

typedef struct sizes {
    int64_t batch, length;
    int64_t width; /* the labels, the heads of a scan, or the columns */
    int64_t depth; /* K, L, the taps, or the depth of a product */
    int64_t count; /* of samples, ranks or segments; or the keys that attention sees */
    bool by_duration, packed, sequential;
    bool unbounded; /* a packed batch that does not give its max_length */
} sizes;

typedef segue_status call(arrays *on, sizes size);

call crf_logz, crf_gradients, crf_decode, crf_score, crf_partial_loss, crf_entropy, crf_posteriors,
    crf_sample, crf_n_best, crf_stream, duration_table;
call pal_apply, pal_backward, pal_push;

/* These run a graph, with its gradient if it has one. */
call graph_linear, graph_attention, graph_convolution, graph_sample, graph_top_k, graph_embed,
    graph_softmax, graph_norm, graph_pool, graph_accumulate, graph_multiply, graph_reduce,
    graph_pal_edges;

/* Two steps of the optimizer, of which the second replays a recording. */
call graph_training;

#endif
