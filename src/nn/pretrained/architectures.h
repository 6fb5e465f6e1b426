/* All that tells one architecture from another: what its config.json and its tensors are called. */
#ifndef SEGUE_NN_ARCHITECTURES_H
#define SEGUE_NN_ARCHITECTURES_H

#include <stdbool.h>
#include <stddef.h>

/* With no key, the architecture always has the fallback. */
typedef struct model_setting {
    const char *key;
    double fallback;
} model_setting;

/* A setting that is supported only if it is absent or as `value` spells it in JSON. A NULL value
 * stands for false, null and {}. */
typedef struct fixed_setting {
    const char *key, *value;
} fixed_setting;

/* Each name but the first follows "LAYERS.N.", and is followed by ".weight" or ".bias". */
typedef struct layer_names {
    const char *layers;
    const char *qkv[3]; /* three tensors, or one that holds them all */
    const char *out, *mix_norm, *up, *down, *mlp_norm;
} layer_names;

typedef struct model_architecture {
    const char *name;
    bool causal, post_norm;
    bool inputs_first; /* a layer's weights are [in, out], as ours are; otherwise [out, in] */

    model_setting width, layers, heads, positions, vocabulary, token_types, channels, image, patch;
    model_setting hidden; /* a fallback of 0 means four times the width */
    model_setting epsilon, dropout, embedding_dropout;
    const char *activation_key, *activation_fallback;
    const char *qkv_bias_key;
    fixed_setting fixed[4];

    /* Tables are named in full, and layers without their ".weight". */
    struct {
        const char *tokens, *token_types, *positions, *class_token;
        const char *patches, *norm;
    } tensors;
    layer_names layer, later_layer; /* the second, if transformers has renamed them */
} model_architecture;

/* NULL past the last. */
const model_architecture *segue_pretrained_architecture(size_t index);

#endif
