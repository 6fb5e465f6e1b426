/* BERT, DistilBERT, GPT-2 and ViT, from the folders that Hugging Face's transformers library saves:
 * config.json, with model.safetensors or its shards. A task head in the folder is passed over.
 *
 * A model's parameters, with the layers' as in transformer.h and each only if the model has it:
 *
 *   NAME.tokens [vocabulary,W]   NAME.token_types [token_types,W]   NAME.positions [positions,W]
 *   NAME.class_token [1,W]       NAME.patches, a dense layer        NAME.embedding_norm
 *   NAME.layers.0 and so on      NAME.final_norm */
#ifndef SEGUE_PRETRAINED_H
#define SEGUE_PRETRAINED_H

#include <segue/transformer.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What config.json says. */
typedef struct segue_pretrained {
    const char *architecture; /* "bert", "distilbert", "gpt2" or "vit" */
    char name[64];            /* NAME, above */

    int64_t layers, width, heads;
    int64_t hidden;    /* the width inside the MLP */
    int64_t positions; /* in a sequence at most; for an image, its patches and the class token */
    int64_t vocabulary, token_types; /* 0 if the model takes none */
    int64_t channels;                /* 0 unless the model takes images */
    int64_t image[2], patch[2];      /* a height and a width */

    bool causal;
    bool post_norm; /* and so a norm after the embedding, in place of a final one */
    segue_activation activation;
    float epsilon;
    float dropout, embedding_dropout; /* in training; attention's probabilities have none */
} segue_pretrained;

/* Reads config.json alone, and names the model after its architecture. Any other architecture, or
 * a setting that would change the result, is SEGUE_BAD_FILE with a message that names it. */
SEGUE_API segue_status segue_pretrained_describe(const char *folder, segue_pretrained *model,
                                                 segue_error *error);

/* Does that, and then segue_weights_write for each parameter, in float32. `name` may be NULL, for
 * the architecture's. A missing or misshapen tensor changes nothing. */
SEGUE_API segue_status segue_pretrained_load(segue_weights *weights, const char *folder,
                                             const char *name, segue_pretrained *model);

typedef struct segue_pretrained_inputs {
    segue_value *tokens;      /* int32 [B,T], or packed [N] */
    segue_value *token_types; /* int32, of the same shape; NULL for zeros */
    segue_sequences sequences;
    segue_value *pixels; /* [B, channels, height, width], in place of all those */
} segue_pretrained_inputs;

/* The last hidden states, [B,T,W] or [N,W]: the three calls below in turn. An image's first row is
 * the class token's. Rows of padding hold numbers that mean nothing. */
SEGUE_API segue_value *segue_pretrained_forward(segue_graph *graph, const segue_pretrained *model,
                                                const segue_pretrained_inputs *inputs);

/* What the first layer takes. */
SEGUE_API segue_value *segue_pretrained_embed(segue_graph *graph, const segue_pretrained *model,
                                              const segue_pretrained_inputs *inputs);

/* Applies `count` layers from `first` on. `sequences` may be NULL. */
SEGUE_API segue_value *segue_pretrained_layers(segue_graph *graph, const segue_pretrained *model,
                                               segue_value *x, int64_t first, int64_t count,
                                               const segue_sequences *sequences);

/* For a post-norm model, x itself. */
SEGUE_API segue_value *segue_pretrained_final_norm(segue_graph *graph,
                                                   const segue_pretrained *model, segue_value *x);

#ifdef __cplusplus
}
#endif
#endif
