#include "slot.h"

#include "src/semicrf/kernels/choices.h"
#include "src/semicrf/kernels/layout.h"

#include <math.h>
#include <string.h>

/* As in core/wide.inc. */
static const float LOG_ZERO = -1e30F, ABOVE_LOG_ZERO = -1e28F;

/* `low` is NULL for a single float. */
typedef struct place {
    float *high, *low;
} place;

static place held(stream_slot slot, uint32_t label, uint32_t which)
{
    float *high = slot.words + HELD_AT(label, which);
    return (place){high, high + 1};
}

static float *dense_cell(stream_slot slot, uint32_t array, uint32_t label, uint32_t age)
{
    size_t labels = slot.sizes.labels;
    return slot.words + RING_AT(labels) + (array * labels + label) * slot.ages + age;
}

static place place_of(stream_slot slot, uint32_t label, uint32_t hypothesis)
{
    stream_sizes sizes = slot.sizes;
    if (hypothesis == closed_hypothesis(sizes))
        return held(slot, label, HELD_CLOSED);
    if (hypothesis == long_hypothesis(sizes))
        return held(slot, label, sizes.by_duration ? HELD_LINGERING : HELD_LONG);
    if (sizes.by_duration)
        return (place){dense_cell(slot, 0, label, hypothesis),
                       dense_cell(slot, 1, label, hypothesis)};
    return (place){slot.words + RING_AT(sizes.labels) + label * sizes.durations + hypothesis, NULL};
}

static void put(place to, stream_pair pair)
{
    *to.high = fmaxf(pair.high, LOG_ZERO);
    if (to.low)
        *to.low = pair.low;
}

static stream_pair get(place from)
{
    if (*from.high < ABOVE_LOG_ZERO)
        return (stream_pair){-INFINITY, 0};
    return (stream_pair){*from.high, from.low ? *from.low : 0};
}

void segue_stream_fill_slot(stream_slot slot, const stream_weights *weights)
{
    _Static_assert(EARLIER_CHOICE == 0, "clearing the slot marks its choices");
    memset(slot.words, 0, slot.word_count * sizeof *slot.words);
    for (uint32_t label = 0; label < slot.sizes.labels; ++label) {
        put(held(slot, label, HELD_LEVEL), weights->levels[label]);
        for (uint32_t i = 0; i <= closed_hypothesis(slot.sizes); ++i)
            put(place_of(slot, label, i), weights->pairs[hypothesis_at(slot.sizes, label, i)]);
    }
}

void segue_stream_read_slot(stream_slot slot, stream_weights *weights)
{
    stream_sizes sizes = slot.sizes;
    for (uint32_t label = 0; label < sizes.labels; ++label) {
        if (!sizes.by_duration)
            weights->levels[label] = get(held(slot, label, HELD_LEVEL));
        /* The ring is left as it was when a level of log-zero empties it. */
        bool is_empty = weights->levels[label].high == -INFINITY;
        for (uint32_t i = 0; i <= closed_hypothesis(sizes); ++i)
            weights->pairs[hypothesis_at(sizes, label, i)] = is_empty && i < sizes.durations
                                                                 ? (stream_pair){-INFINITY, 0}
                                                                 : get(place_of(slot, label, i));
    }
}

uint32_t segue_stream_slot_choice(stream_slot slot, uint32_t label, uint32_t hypothesis)
{
    return (uint32_t)*dense_cell(slot, DENSE_CHOICES, label, hypothesis);
}
