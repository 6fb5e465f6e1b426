#include "state.h"

#include "src/semicrf/kernels/layout.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool segue_stream_state_init(stream_state *state, stream_sizes sizes)
{
    size_t count = hypothesis_count(sizes);
    *state = (stream_state){.nodes = calloc(count, sizeof *state->nodes)};
    for (stream_scan scan = 0; scan < SCAN_COUNT; ++scan) {
        stream_weights *weights = &state->weights[scan];
        weights->pairs = calloc(count, sizeof *weights->pairs);
        weights->levels = calloc(sizes.labels, sizeof *weights->levels);
        if (!weights->pairs || !weights->levels)
            return false;
        for (size_t i = 0; i < count; ++i)
            weights->pairs[i].high = -INFINITY;
    }
    return state->nodes != NULL;
}

void segue_stream_state_free(stream_state *state)
{
    for (stream_scan scan = 0; scan < SCAN_COUNT; ++scan) {
        free(state->weights[scan].pairs);
        free(state->weights[scan].levels);
    }
    free(state->nodes);
}

void segue_stream_copy_weights(stream_weights *to, const stream_weights *from, stream_sizes sizes)
{
    to->offset = from->offset;
    memcpy(to->pairs, from->pairs, hypothesis_count(sizes) * sizeof *to->pairs);
    memcpy(to->levels, from->levels, sizes.labels * sizeof *to->levels);
}

float segue_stream_unit(stream_scan scan)
{
    return scan == SUMS ? BITS_PER_NAT : 1.0F;
}

static double sum_of(stream_pair pair)
{
    return (double)pair.high + pair.low;
}

double segue_stream_weight(const stream_weights *weights, stream_sizes sizes, uint32_t label,
                           uint32_t hypothesis)
{
    double level = hypothesis < sizes.durations ? sum_of(weights->levels[label]) : 0;
    return level + sum_of(weights->pairs[hypothesis_at(sizes, label, hypothesis)]);
}

static void lower(stream_pair *pair, double shift)
{
    if (pair->high == -INFINITY)
        return;
    double value = (pair->high - shift) + pair->low;
    pair->high = (float)round(value);
    pair->low = (float)(value - pair->high);
}

void segue_stream_rebase(stream_weights *weights, stream_sizes sizes)
{
    double top = -INFINITY;
    for (uint32_t label = 0; label < sizes.labels; ++label)
        for (uint32_t i = 0; i <= closed_hypothesis(sizes); ++i)
            top = fmax(top, segue_stream_weight(weights, sizes, label, i));
    if (top == -INFINITY)
        return;
    double shift = round(top);
    weights->offset += shift;
    for (uint32_t label = 0; label < sizes.labels; ++label) {
        if (!sizes.by_duration)
            lower(&weights->levels[label], shift);
        uint32_t first = sizes.by_duration ? 0 : long_hypothesis(sizes);
        for (uint32_t i = first; i <= closed_hypothesis(sizes); ++i)
            lower(&weights->pairs[hypothesis_at(sizes, label, i)], shift);
    }
}
