/* The layers of a transformer in float64, straight from their definitions. */
#ifndef TESTS_NN_LAYERS_H
#define TESTS_NN_LAYERS_H

#include <segue/nn.h>

double reference_activation(segue_activation activation, double x);

segue_shape broadcast_shape(const segue_shape *shapes, size_t count);

/* Which of an operand's elements the result's element `index` reads. */
size_t broadcast_index(segue_shape result, segue_shape operand, size_t index);

/* Replaces logits by the probabilities with which segue_nn_sample should draw them. */
void apply_choice(const segue_sample_params *params, double *x, size_t width);

typedef struct reference_linear {
    size_t rows, in, out;
    const double *weight, *bias, *residual;
    bool transposed;
    segue_activation activation;
} reference_linear;

void apply_linear(const reference_linear *layer, const double *x, double *y);

typedef struct reference_norm {
    size_t rows, width;
    const double *scale, *shift;
    double epsilon;
    bool rms;
} reference_norm;

void apply_norm(const reference_norm *layer, const double *x, double *y);

/* Of a [B,T,width] or [N,width] array. */
typedef struct reference_batch {
    segue_shape shape;
    const int32_t *lengths; /* or NULL */
    size_t count;           /* of lengths */
} reference_batch;

size_t sequences_in(const reference_batch *batch);
size_t first_row_of(const reference_batch *batch, size_t sequence);
size_t length_of(const reference_batch *batch, size_t sequence);

typedef struct reference_attention {
    reference_batch queries, keys;
    size_t width, heads, window;
    double scale;
    bool causal;
} reference_attention;

/* The queries are the first columns of `x`, and the keys and values the last of `memory`. */
void apply_attention(const reference_attention *layer, const double *x, const double *memory,
                     double *y);

/* Adds the gradients of the sum of y times `pull`. Either may be NULL, and they may be one. */
void differentiate_attention(const reference_attention *layer, const double *x,
                             const double *memory, const double *pull, double *x_gradient,
                             double *memory_gradient);

#endif
