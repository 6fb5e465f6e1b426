/* Layers that make their own parameters, and transformer blocks built from them.
 *
 * A layer's parameters are named after it, as in "NAME.weight". Those already in the graph's
 * weights are used as they are, so two layers of one name share them. A `params` may be NULL, for
 * the defaults. */
#ifndef SEGUE_TRANSFORMER_H
#define SEGUE_TRANSFORMER_H

#include <segue/nn.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SEGUE_MAX_LAYER_NAME 255 /* bytes, with all that is added to it */

typedef struct segue_dense_params {
    bool no_bias;
    segue_activation activation;
    segue_value *residual;
    float deviation; /* of a new weight; 0 means one over the root of x's width */
} segue_dense_params;

/* segue_nn_linear with NAME.weight [in, width] and NAME.bias [width], which starts at 0. */
SEGUE_API segue_value *segue_layer_dense(segue_graph *graph, const char *name, segue_value *x,
                                         int64_t width, const segue_dense_params *params);

typedef struct segue_layer_norm_params {
    float epsilon; /* 0 means 1e-5 */
    bool rms;      /* RMSNorm, which has no shift */
} segue_layer_norm_params;

/* segue_nn_norm with NAME.scale and NAME.shift, [width], which start at 1 and 0. */
SEGUE_API segue_value *segue_layer_norm(segue_graph *graph, const char *name, segue_value *x,
                                        const segue_layer_norm_params *params);

/* A layer that mixes positions, in place of self-attention. It returns its result, of x's shape,
 * plus `residual` unless that is NULL. Its last segue_layer_dense can add that for nothing. */
typedef segue_value *segue_mixer(segue_graph *graph, const char *name, segue_value *x,
                                 segue_value *residual, void *user);

typedef struct segue_block_params {
    /* Each part of a block gives x + part(norm(x)); or, with this, norm(x + part(x)). */
    bool post_norm;
    segue_layer_norm_params norm;
    bool no_bias;    /* in the dense layers */
    float dropout;   /* of each part's result */
    float deviation; /* of new weights; 0 scales them by the widths and the number of blocks */

    int64_t heads; /* these four are as in segue_attention_params */
    bool causal;
    int64_t window;
    segue_sequences sequences;
    bool rotary;        /* turns the queries and keys of self-attention by their positions */
    float rotary_base;  /* 0 means 10,000 */
    segue_mixer *mixer; /* NULL for self-attention */
    void *user;

    segue_value *memory; /* adds cross-attention to this, of any width M */
    segue_sequences memory_sequences;

    int64_t hidden;              /* H, the width inside the MLP; 0 means 4W */
    segue_activation activation; /* 0 means SEGUE_GELU */
    bool swiglu;                 /* in place of the activation */
} segue_block_params;

/* One block over x, which is [B,T,W] or packed [N,W]. Its layers, with their weights' shapes:
 *
 *   NAME.mix_norm    NAME.mix.qkv [W,3W]                       NAME.mix.out [W,W]
 *   NAME.cross_norm  NAME.cross.q [W,W], NAME.cross.kv [M,2W]  NAME.cross.out [W,W]
 *   NAME.mlp_norm    NAME.mlp.up [W,H]                         NAME.mlp.down [H,W]
 *
 * A mixer is given the name NAME.mix. With SwiGLU, NAME.mlp.up is [W,2H], the gate first. */
SEGUE_API segue_value *segue_transformer_block(segue_graph *graph, const char *name, segue_value *x,
                                               const segue_block_params *params);

/* Blocks named NAME.0, NAME.1 and so on. A pre-norm stack usually wants a norm after it. */
SEGUE_API segue_value *segue_transformer_stack(segue_graph *graph, const char *name, segue_value *x,
                                               int64_t blocks, const segue_block_params *params);

#ifdef __cplusplus
}
#endif
#endif
