#include "network.h"

#include "../allocate.h"
#include "../nn/harness.h"
#include "../nn/layers.h"
#include "gene_rules.h"
#include "src/segment/model.h"

#include <string.h>

network read_network(segue_segmenter *model)
{
    network net = {model->config, .count = segue_weights_count(model->weights)};
    cr_assert_leq(net.count, MOST_PARAMETERS);
    for (size_t index = 0; index < net.count; index++) {
        parameter *own = &net.parameters[index];
        snprintf(own->name, sizeof own->name, "%s", segue_weights_name(model->weights, index));
        segue_weights_find(model->weights, own->name, &own->shape);
        own->count = count_of(own->shape);
        own->values = allocate(own->count, sizeof(double));
        float *values = allocate(own->count, sizeof *values);
        require_ok(model->context, segue_weights_read(model->weights, own->name, values,
                                                      own->count * sizeof *values));
        for (size_t cell = 0; cell < own->count; cell++)
            own->values[cell] = values[cell] <= -1e8 ? -INFINITY : values[cell];
        free(values);
    }
    return net;
}

void free_network(network *net)
{
    for (size_t index = 0; index < net->count; index++)
        free(net->parameters[index].values);
}

const parameter *find_parameter(const network *net, const char *name)
{
    for (size_t index = 0; index < net->count; index++)
        if (strcmp(net->parameters[index].name, name) == 0)
            return &net->parameters[index];
    return NULL;
}

static const parameter *part_of(const network *net, const char *layer, const char *part)
{
    char name[80];
    snprintf(name, sizeof name, "%s.%s", layer, part);
    return find_parameter(net, name);
}

/* A dense layer is a convolution with one tap. To be freed. */
static double *convolve(const network *net, const char *layer, const double *x, int64_t rows,
                        int64_t dilation)
{
    const parameter *weight = part_of(net, layer, "weight"), *bias = part_of(net, layer, "bias");
    const segue_shape shape = weight->shape;
    const int64_t taps = shape.rank == 3 ? shape.size[0] : 1, in = shape.size[shape.rank - 2],
                  out = shape.size[shape.rank - 1];
    double *y = allocate(rows * out, sizeof *y);
    for (int64_t cell = 0; cell < rows * out; cell++) {
        y[cell] = bias ? bias->values[cell % out] : 0;
        for (int64_t tap = 0; tap < taps; tap++) {
            const int64_t row = cell / out + (tap - taps / 2) * dilation;
            for (int64_t column = 0; column < in && row >= 0 && row < rows; column++)
                y[cell] +=
                    x[row * in + column] * weight->values[(tap * in + column) * out + cell % out];
        }
    }
    return y;
}

static void normalise(const network *net, const char *layer, const double *x, int64_t rows,
                      double *y)
{
    apply_norm(&(reference_norm){rows, net->config.width, part_of(net, layer, "scale")->values,
                                 part_of(net, layer, "shift")->values, .epsilon = 1e-5},
               x, y);
}

/* The row of prior.hexamers for the edge before a position. */
static int64_t hexamer_at(const segue_segmenter_record *record, bool on_minus, int64_t position)
{
    static const char BASES[] = "ACGTN";
    int64_t bases[6], row = 0;
    bool is_known = true;
    for (int index = 0; index < 6; index++) {
        bases[index] = strchr(BASES, letter_at(record, on_minus, position - 3 + index)) - BASES;
        row = 4 * row + bases[index];
        is_known &= bases[index] < 4;
    }
    return is_known ? row : 4096 + 5 * bases[2] + bases[3];
}

/* For tokens, these are the sums of the embeddings. To be freed. */
static double *features_of(const network *net, const segue_segmenter_record *record, bool on_minus,
                           int64_t first, int64_t rows)
{
    const parameter *hexamers = find_parameter(net, "prior.hexamers"),
                    *scaling = find_parameter(net, "prior.scaling"),
                    *tokens = find_parameter(net, "prior.tokens"),
                    *embeddings = find_parameter(net, "input.weight");
    const int64_t columns = net->config.columns, width = hexamers  ? hexamers->shape.size[1]
                                                         : scaling ? 2 * columns
                                                                   : net->config.width;
    double *features = allocate(rows * width, sizeof *features), *row = features;
    for (int64_t position = first; position < first + rows; position++, row += width) {
        if (hexamers)
            memcpy(row, hexamers->values + hexamer_at(record, on_minus, position) * width,
                   width * sizeof *row);
        for (int64_t column = 0; column < columns && position >= 0 && position < record->length;
             column++) {
            const int64_t cell = position * columns + column;
            if (scaling && !isnan(((const float *)record->data)[cell])) {
                const double scaled =
                    (((const float *)record->data)[cell] - scaling->values[column]) *
                    scaling->values[columns + column];
                row[column] = fmax(-1000, fmin(scaled, 1000));
                row[columns + column] = 1;
            }
            for (size_t seen = 0; tokens && seen < tokens->count; seen++)
                if (tokens->values[seen] == ((const int32_t *)record->data)[cell])
                    for (int64_t index = 0; index < width; index++)
                        row[index] += embeddings->values[seen * width + index];
        }
    }
    return features;
}

double *encode(const network *net, const segue_segmenter_record *record, bool on_minus,
               int64_t first, int64_t rows)
{
    const int64_t cells = rows * net->config.width;
    double *features = features_of(net, record, on_minus, first, rows),
           *normed = allocate(cells, sizeof *normed),
           *x = net->config.input == SEGUE_INPUT_TOKENS
                    ? features_of(net, record, false, first, rows)
                    : convolve(net, "input", features, rows, 1);
    for (int layer = 0; layer < net->config.layers; layer++) {
        char name[24], norm[32];
        snprintf(name, sizeof name, "layers.%d", layer);
        snprintf(norm, sizeof norm, "%s.norm", name);
        normalise(net, norm, x, rows, normed);
        double *mixed = convolve(net, name, normed, rows, 1 << layer);
        for (int64_t cell = 0; cell < cells; cell++)
            x[cell] += reference_activation(SEGUE_SILU, mixed[cell]);
        free(mixed);
    }
    normalise(net, "norm", x, rows, normed);
    double *scores = convolve(net, "head", normed, rows, 1);
    if (net->config.input == SEGUE_INPUT_GENES) {
        double *shortcut = convolve(net, "shortcut", features, rows, 1);
        for (int64_t cell = 0; cell < rows * 6; cell++)
            scores[cell] += shortcut[cell];
        free(shortcut);
    }
    free(features);
    free(normed);
    free(x);
    return scores;
}
