/* What `segue encode` feeds a model: files of tokens or pixels, checked, and read in pieces. */
#ifndef SEGUE_TOOL_ENCODER_INPUTS_H
#define SEGUE_TOOL_ENCODER_INPUTS_H

#include "inputs.h"

#include <segue/pretrained.h>

/* Those not given are NULL. */
struct encoder_paths {
    const char *tokens, *pixels, *lengths, *mask, *token_types;
};

struct encoder_inputs {
    const segue_pretrained *model;
    struct input main, types; /* the first is tokens or pixels; the second's path may be NULL */
    int64_t batch, length;    /* of the result */
    int64_t longest;          /* positions from here on are padding in every sequence */
    int32_t *lengths;         /* NULL if there is no padding */
};

/* Checks all that can be checked without a pass over the pixels. */
struct encoder_inputs encoder_inputs_open(const struct encoder_paths *paths,
                                          const segue_pretrained *model);

/* Fails if a file has changed meanwhile. */
void encoder_inputs_close(struct encoder_inputs *inputs);

int64_t encoder_length(const struct encoder_inputs *inputs, int64_t sequence);

/* These fill in one sequence's `longest` ids, with zeros for padding, or one image. */
void encoder_read_tokens(struct encoder_inputs *inputs, int64_t sequence, void *ids);
void encoder_read_types(struct encoder_inputs *inputs, int64_t sequence, void *ids);
void encoder_read_pixels(struct encoder_inputs *inputs, int64_t sequence, void *pixels);

#endif
