#include "layers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

double reference_activation(segue_activation activation, double x)
{
    switch (activation) {
    case SEGUE_RELU:
        return fmax(x, 0);
    case SEGUE_GELU:
        return x * erfc(-x / sqrt(2)) / 2;
    case SEGUE_GELU_TANH:
        return x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2;
    case SEGUE_SILU:
        return x / (1 + exp(-x));
    case SEGUE_SIGMOID:
        return 1 / (1 + exp(-x));
    case SEGUE_TANH:
        return tanh(x);
    default:
        return x;
    }
}

void apply_linear(const reference_linear *layer, const double *x, double *y)
{
    size_t in = layer->in, out = layer->out;
    for (size_t row = 0; row < layer->rows; row++)
        for (size_t j = 0; j < out; j++) {
            double sum = layer->bias ? layer->bias[j] : 0;
            for (size_t i = 0; i < in; i++)
                sum +=
                    x[row * in + i] * layer->weight[layer->transposed ? j * in + i : i * out + j];
            y[row * out + j] = reference_activation(layer->activation, sum) +
                               (layer->residual ? layer->residual[row * out + j] : 0);
        }
}

void apply_norm(const reference_norm *layer, const double *x, double *y)
{
    size_t width = layer->width;
    for (size_t row = 0; row < layer->rows; row++, x += width, y += width) {
        double mean = 0, variance = 0;
        for (size_t i = 0; i < width && !layer->rms; i++)
            mean += x[i] / (double)width;
        for (size_t i = 0; i < width; i++)
            variance += (x[i] - mean) * (x[i] - mean) / (double)width;
        for (size_t i = 0; i < width; i++)
            y[i] = (x[i] - mean) / sqrt(variance + layer->epsilon) *
                       (layer->scale ? layer->scale[i] : 1) +
                   (layer->shift ? layer->shift[i] : 0);
    }
}

size_t sequences_in(const reference_batch *batch)
{
    return batch->shape.rank == 3 ? (size_t)batch->shape.size[0]
           : batch->lengths       ? batch->count
                                  : 1;
}

size_t length_of(const reference_batch *batch, size_t sequence)
{
    return (size_t)(batch->lengths ? batch->lengths[sequence]
                                   : batch->shape.size[batch->shape.rank - 2]);
}

size_t first_row_of(const reference_batch *batch, size_t sequence)
{
    size_t row = 0;
    for (size_t earlier = 0; earlier < sequence; earlier++)
        row += batch->shape.rank == 3 ? (size_t)batch->shape.size[1] : length_of(batch, earlier);
    return row;
}

static size_t pitch_of(const reference_batch *batch)
{
    return (size_t)batch->shape.size[batch->shape.rank - 1];
}

/* One head of one query, which stands at key `place`. */
static void attend(const reference_attention *layer, const double *query, int64_t place,
                   const double *keys, size_t key_count, double *y)
{
    size_t head_width = layer->width / layer->heads, pitch = pitch_of(&layer->keys);
    double scale = layer->scale != 0 ? layer->scale : 1 / sqrt((double)head_width);
    double *scores = calloc(key_count + 1, sizeof *scores), top = -INFINITY, total = 0;
    if (!scores)
        abort();
    for (size_t key = 0; key < key_count; key++) {
        int64_t ahead = (int64_t)key - place;
        bool hidden = (layer->causal && ahead > 0) ||
                      (layer->window && (size_t)llabs(ahead) >= layer->window);
        scores[key] = hidden ? -INFINITY : 0;
        for (size_t i = 0; i < head_width && !hidden; i++)
            scores[key] += scale * query[i] * keys[key * pitch + i];
        top = fmax(top, scores[key]);
    }
    for (size_t key = 0; key < key_count; key++)
        total += scores[key] = isinf(scores[key]) ? 0 : exp(scores[key] - top);
    for (size_t key = 0; key < key_count; key++)
        for (size_t i = 0; i < head_width && scores[key] > 0; i++)
            y[i] += scores[key] / total * keys[key * pitch + layer->width + i];
    free(scores);
}

void apply_attention(const reference_attention *layer, const double *x, const double *memory,
                     double *y)
{
    size_t width = layer->width, pitch = pitch_of(&layer->queries),
           key_pitch = pitch_of(&layer->keys);
    memset(y, 0, (size_t)segue_shape_elements(layer->queries.shape) / pitch * width * sizeof *y);
    for (size_t sequence = 0; sequence < sequences_in(&layer->queries); sequence++) {
        size_t first = first_row_of(&layer->queries, sequence),
               count = length_of(&layer->queries, sequence);
        size_t key_count = length_of(&layer->keys, sequence);
        const double *keys =
            memory + (first_row_of(&layer->keys, sequence) + 1) * key_pitch - 2 * width;
        for (size_t query = 0; query < count; query++)
            for (size_t column = 0; column < width; column += width / layer->heads)
                attend(layer, x + (first + query) * pitch + column,
                       (int64_t)(query + key_count) - (int64_t)count, keys + column, key_count,
                       y + (first + query) * width + column);
    }
}
