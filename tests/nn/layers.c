#include "layers.h"

#include "../allocate.h"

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

static size_t size_from_end(segue_shape shape, int back)
{
    return back < shape.rank ? (size_t)shape.size[shape.rank - 1 - back] : 1;
}

segue_shape broadcast_shape(const segue_shape *shapes, size_t count)
{
    segue_shape result = {.rank = SEGUE_MAX_RANK};
    for (int back = 0; back < SEGUE_MAX_RANK; back++) {
        size_t size = 1;
        for (size_t i = 0; i < count && size == 1; i++)
            size = size_from_end(shapes[i], back);
        result.size[SEGUE_MAX_RANK - 1 - back] = (int64_t)size;
    }
    return result;
}

size_t broadcast_index(segue_shape result, segue_shape operand, size_t index)
{
    size_t at = 0, step = 1;
    for (int back = 0; back < SEGUE_MAX_RANK; index /= size_from_end(result, back++)) {
        size_t size = size_from_end(operand, back);
        at += index % size_from_end(result, back) % size * step;
        step *= size;
    }
    return at;
}

static int compare_descending(const void *first, const void *second)
{
    double a = *(const double *)first, b = *(const double *)second;
    return (a < b) - (a > b);
}

static void normalise(double *x, size_t width)
{
    double total = 0;
    for (size_t i = 0; i < width; i++)
        total += x[i];
    for (size_t i = 0; i < width; i++)
        x[i] /= total;
}

static void keep_likeliest(double *x, size_t width, double top_p)
{
    double *sorted = memcpy(allocate(width, sizeof *x), x, width * sizeof *x), kept = 0, least = 0;
    qsort(sorted, width, sizeof *sorted, compare_descending);
    for (size_t i = 0; i < width && kept < top_p; i++)
        kept += least = sorted[i];
    for (size_t i = 0; i < width; i++)
        x[i] = x[i] < least ? 0 : x[i];
    normalise(x, width);
    free(sorted);
}

void apply_choice(const segue_sample_params *params, double *x, size_t width)
{
    size_t best = 0;
    for (size_t i = 0; i < width; i++)
        best = x[i] > x[best] ? i : best;
    double largest = x[best], temperature = params->temperature != 0 ? params->temperature : 1;
    for (size_t i = 0; i < width; i++)
        x[i] = params->greedy ? i == best : exp((x[i] - largest) / temperature);
    normalise(x, width);
    if (params->top_p != 0)
        keep_likeliest(x, width, params->top_p);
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

/* One head of one query, with the keys of its sequence. The offsets count elements. */
typedef struct glance {
    size_t query, keys, result, key_count;
    int64_t place; /* the key at which the query stands */
} glance;

typedef struct attention_arrays {
    const double *x, *memory, *pull;
    double *y, *x_gradient, *memory_gradient;
} attention_arrays;

static double dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static void add_scaled(double *to, size_t offset, const double *from, double scale, size_t count)
{
    for (size_t i = 0; to && i < count; i++)
        to[offset + i] += scale * from[i];
}

static void attend(const reference_attention *layer, const attention_arrays *arrays, glance at)
{
    size_t head_width = layer->width / layer->heads, pitch = pitch_of(&layer->keys);
    double scale = layer->scale != 0 ? layer->scale : 1 / sqrt((double)head_width);
    const double *query = arrays->x + at.query, *keys = arrays->memory + at.keys;
    double *weights = calloc(at.key_count + head_width, sizeof *weights);
    if (!weights)
        abort();
    double *result = weights + at.key_count, top = -INFINITY, total = 0;
    for (size_t key = 0; key < at.key_count; key++) {
        int64_t ahead = (int64_t)key - at.place;
        bool hidden = (layer->causal && ahead > 0) ||
                      (layer->window && (size_t)llabs(ahead) >= layer->window);
        weights[key] = hidden ? -INFINITY : scale * dot(query, keys + key * pitch, head_width);
        top = fmax(top, weights[key]);
    }
    for (size_t key = 0; key < at.key_count; key++)
        total += weights[key] = isinf(weights[key]) ? 0 : exp(weights[key] - top);
    for (size_t key = 0; key < at.key_count; key++)
        if (weights[key] > 0)
            add_scaled(result, 0, keys + key * pitch + layer->width, weights[key] /= total,
                       head_width);
    add_scaled(arrays->y, at.result, result, 1, head_width);

    if (arrays->pull) {
        const double *pull = arrays->pull + at.result;
        double mean = dot(pull, result, head_width);
        for (size_t key = 0; key < at.key_count; key++) {
            if (weights[key] == 0)
                continue;
            size_t row = key * pitch, values = row + layer->width;
            double slope = scale * weights[key] * (dot(pull, keys + values, head_width) - mean);
            add_scaled(arrays->x_gradient, at.query, keys + row, slope, head_width);
            add_scaled(arrays->memory_gradient, at.keys + row, query, slope, head_width);
            add_scaled(arrays->memory_gradient, at.keys + values, pull, weights[key], head_width);
        }
    }
    free(weights);
}

static void attend_everywhere(const reference_attention *layer, const attention_arrays *arrays)
{
    size_t width = layer->width, pitch = pitch_of(&layer->queries);
    for (size_t sequence = 0; sequence < sequences_in(&layer->queries); sequence++) {
        size_t first = first_row_of(&layer->queries, sequence),
               count = length_of(&layer->queries, sequence);
        size_t key_count = length_of(&layer->keys, sequence);
        size_t keys =
            (first_row_of(&layer->keys, sequence) + 1) * pitch_of(&layer->keys) - 2 * width;
        for (size_t query = 0; query < count; query++)
            for (size_t column = 0; column < width; column += width / layer->heads)
                attend(layer, arrays,
                       (glance){(first + query) * pitch + column, keys + column,
                                (first + query) * width + column, key_count,
                                (int64_t)(query + key_count) - (int64_t)count});
    }
}

void apply_attention(const reference_attention *layer, const double *x, const double *memory,
                     double *y)
{
    size_t rows = (size_t)segue_shape_elements(layer->queries.shape) / pitch_of(&layer->queries);
    memset(y, 0, rows * layer->width * sizeof *y);
    attend_everywhere(layer, &(attention_arrays){x, memory, .y = y});
}

void differentiate_attention(const reference_attention *layer, const double *x,
                             const double *memory, const double *pull, double *x_gradient,
                             double *memory_gradient)
{
    attend_everywhere(layer,
                      &(attention_arrays){x, memory, pull, NULL, x_gradient, memory_gradient});
}
