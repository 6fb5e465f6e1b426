/* Preisach attention in a graph: the scan of pal.h as an operation, layers that make their own
 * parameters as those of transformer.h do, and inference a token at a time. docs/pal-layers.md
 * defines them. */
#ifndef SEGUE_PAL_LAYERS_H
#define SEGUE_PAL_LAYERS_H

#include <segue/pal.h>
#include <segue/transformer.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SEGUE_PAL_MAX_DIRECTIONS 256

/* Operations */

typedef struct segue_nn_pal_params {
    segue_value *edges, *measure; /* these three are as in segue_pal */
    segue_pal_mode mode;
    /* In place of those three: each run pushes to this state, which must outlast the graph. No
     * gradient can pass. */
    segue_pal_state *state;
    segue_sequences sequences;
    /* Samples that come first and give no output. Each head goes on from the stack that they leave,
     * and gradients reach them. It is padded if the signal is, and has as many sequences. */
    segue_value *prefix;
    segue_sequences prefix_sequences;
} segue_nn_pal_params;

/* The heads' outputs, for a signal of shape [B,T,H] or [N,H]. They are 0 in padding. */
SEGUE_API segue_value *segue_nn_pal(segue_graph *graph, segue_value *signal,
                                    const segue_nn_pal_params *params);

/* Edges [H,L+1] from -3 to 3, which ascend strictly for any finite `logits`, [H,L]. A sixteenth of
 * the span is shared evenly among the gaps, and the rest by the softmax of the logits. */
SEGUE_API segue_value *segue_nn_pal_edges(segue_graph *graph, segue_value *logits);

/* The states of a model's PAL layers, by the layers' names.
 *
 * A layer that is built with a memory goes on, at each run, from where the last run of any such
 * graph left it. The first of them makes its state, for which it waits for the device and copies
 * the edges and the measure. So train or load the weights first. */
typedef struct segue_pal_memory segue_pal_memory;

/* `depth` is as in segue_pal_state_params. */
SEGUE_API segue_status segue_pal_memory_create(segue_context *context, int64_t depth,
                                               segue_pal_memory **memory);

/* Call it after destroying its graphs, and before destroying the context. NULL is ignored. */
SEGUE_API void segue_pal_memory_destroy(segue_pal_memory *memory);

/* segue_pal_state_reset, for every layer. */
SEGUE_API segue_status segue_pal_memory_reset(segue_pal_memory *memory, int64_t first,
                                              int64_t count);

/* A layer's state, to read or save, or NULL if it has none. It belongs to the memory. */
SEGUE_API segue_pal_state *segue_pal_memory_find(const segue_pal_memory *memory, const char *name);

/* Gives a state, such as a restored one, to a layer that has none yet. Unless the call fails, the
 * state then belongs to the memory. */
SEGUE_API segue_status segue_pal_memory_adopt(segue_pal_memory *memory, const char *name,
                                              segue_pal_state *state);

/* Layers */

typedef struct segue_pal_heads {
    int64_t heads;  /* H; 0 means an eighth of the width, rounded up */
    int64_t levels; /* L; 0 means 16 */
    /* 0 for MPAL. For vPAL, at least 2: the number D of scalar operators in each head's fan. */
    int64_t directions;
    segue_pal_mode mode;      /* in relay mode, no gradient reaches the signal or the edges */
    segue_pal_memory *memory; /* NULL to start from empty stacks at each run */
} segue_pal_heads;

typedef struct segue_pal_layer_params {
    segue_pal_heads pal;
    segue_sequences sequences;
    segue_dense_params out; /* of NAME.out; `no_bias` holds for NAME.in too */
} segue_pal_layer_params;

/* MPAL or vPAL over x, which is [B,T,W] or packed [N,W] and should have a variance near 1. It is
 * causal, and its result has x's shape. Its dense layers and its parameters:
 *
 *   MPAL  NAME.in [W,H]   NAME.gaps [H,L]    NAME.measure [H,L,L]    NAME.out [H,W]
 *   vPAL  NAME.in [W,2H]  NAME.gaps [H·D,L]  NAME.measure [H·D,L,L]  NAME.out [2H,W] */
SEGUE_API segue_value *segue_layer_pal(segue_graph *graph, const char *name, segue_value *x,
                                       const segue_pal_layer_params *params);

typedef struct segue_pal_transformer_params {
    segue_block_params block; /* without a mixer; its `sequences` are those of x */
    segue_pal_heads pal;
    /* Leaves out the sinusoids that are added to x, which makes the model rate-independent. */
    bool no_positions;
    /* The int32 position of each row of x, by default that in its sequence. Sinusoids with a memory
     * require it. */
    segue_value *positions;
    /* Adds an encoder over this, which is padded if x is and has its width and as many sequences.
     * The heads of each block go on from the final stacks of the encoder's block of that number.
     * With a memory, give it only to the graph that takes the first tokens. */
    segue_value *source;
    segue_sequences source_sequences;
} segue_pal_transformer_params;

/* segue_transformer_stack with segue_layer_pal as its mixer, so the layers that have a state are
 * NAME.0.mix and so on. The encoder's blocks are NAME.encoder.0 and so on. The last of them ends at
 * its mix.in, as nothing later would reach the decoder. */
SEGUE_API segue_value *segue_pal_transformer(segue_graph *graph, const char *name, segue_value *x,
                                             int64_t blocks,
                                             const segue_pal_transformer_params *params);

#ifdef __cplusplus
}
#endif
#endif
