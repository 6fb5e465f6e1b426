/* Every segment that ends in the window gets a node. Then the hypotheses at its end take hold of
 * theirs, and all the others are let go. The pointers of dead hypotheses mean nothing, but they are
 * in range, and no live hypothesis leads to one. */
#include "survivors.h"

#include "src/semicrf/kernels/choices.h"
#include "src/semicrf/kernels/layout.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A segment's origin is the node of the segment before it. */
typedef struct trellis {
    stream_sizes sizes;
    const uint32_t *earlier; /* the hypotheses' nodes at the start of the window */
    uint32_t *ended;         /* [rows + 1][C]: the best segment that ends before each row */
    /* [rows][C]: the origin of the segment that starts at each row or, with a transition by
     * duration, of the best one that lasts K positions from there on. */
    uint32_t *origins;
    uint32_t *long_origins; /* [C], at the row that has been reached */
} trellis;

static uint32_t earlier_origin(const trellis *window, uint32_t label, uint32_t hypothesis)
{
    return window->earlier[hypothesis_at(window->sizes, label, hypothesis)];
}

/* C x C: of the segment whose last `length` rows so far come just before row `end`. */
static uint32_t origin_by_length(const trellis *window, uint32_t label, uint32_t end,
                                 uint32_t length)
{
    return length <= end ? window->origins[(end - length) * window->sizes.labels + label]
                         : earlier_origin(window, label, length - end - 1);
}

/* K x C x C: of the segment that ends before row `end`, which may lie beyond the window. */
static uint32_t origin_by_choice(const trellis *window, uint32_t label, uint32_t end,
                                 uint32_t choice)
{
    uint32_t labels = window->sizes.labels;
    if (choice == EARLIER_CHOICE)
        return earlier_origin(window, label, end);
    uint32_t length = CHOICE_AGE(labels, choice) + 1, row_at = (end - length) * labels;
    return length == window->sizes.durations
               ? window->origins[row_at + label]
               : window->ended[row_at + CHOICE_PREVIOUS(labels, choice)];
}

/* These two take in a pointer, and return the origin of the segment that ends with its row. */
static uint32_t follow(const trellis *window, uint32_t row, uint32_t label, uint32_t pointer)
{
    uint32_t row_at = row * window->sizes.labels, durations = window->sizes.durations;
    window->origins[row_at + label] = window->ended[row_at + POINTER_NEXT(pointer)];
    if (!POINTER_STAYS(pointer))
        window->long_origins[label] = origin_by_length(window, label, row, durations);
    return POINTER_AGE(pointer) == durations
               ? window->long_origins[label]
               : origin_by_length(window, label, row + 1, POINTER_AGE(pointer) + 1);
}

static uint32_t follow_dense(const trellis *window, uint32_t row, uint32_t label, uint32_t pointer)
{
    uint32_t labels = window->sizes.labels, row_at = row * labels;
    uint32_t previous = DENSE_POINTER_BEFORE_LONG(labels, pointer);
    if (previous < labels)
        window->long_origins[label] = window->ended[row_at + previous];
    window->origins[row_at + label] = window->long_origins[label];
    return origin_by_choice(window, label, row + 1, DENSE_POINTER_CHOICE(labels, pointer));
}

/* The open hypotheses from `first` to before `last` can outlast the latest position. The others
 * live on only in the closed one, and would needlessly hold back what is settled. */
typedef struct range {
    uint32_t first, last;
} range;

static range able_to_go_on(const segue_stream *stream, uint32_t label)
{
    stream_sizes sizes = stream->sizes;
    if (sizes.by_duration)
        return (range){1, sizes.durations};
    if (stream->tables.scores[TABLE_TAIL][label] != -INFINITY)
        return (range){0, sizes.durations};
    const float *duration = stream->tables.scores[TABLE_DURATION];
    uint32_t last_row = sizes.durations - 1;
    while (last_row > 0 && duration[last_row * sizes.labels + label] == -INFINITY)
        --last_row;
    return (range){0, last_row};
}

static void hold_survivors(segue_stream *stream, const trellis *window, uint32_t rows,
                           stream_slot slot, uint32_t label)
{
    stream_sizes sizes = stream->sizes;
    range open = able_to_go_on(stream, label);
    uint32_t *nodes = stream->draft.nodes + hypothesis_at(sizes, label, 0);
    for (uint32_t i = 0; i <= closed_hypothesis(sizes); ++i) {
        uint32_t node;
        if (segue_stream_weight(&stream->draft.weights[MAXIMA], sizes, label, i) == -INFINITY ||
            (i < sizes.durations && (i < open.first || i >= open.last)))
            node = NO_NODE;
        else if (i == closed_hypothesis(sizes))
            node = window->ended[rows * sizes.labels + label];
        else if (i == long_hypothesis(sizes))
            node = window->long_origins[label];
        else if (sizes.by_duration)
            node =
                origin_by_choice(window, label, rows + i, segue_stream_slot_choice(slot, label, i));
        else
            node = origin_by_length(window, label, rows, i + 1);
        nodes[i] = segue_tree_hold(&stream->tree, node);
    }
}

bool segue_stream_follow_pointers(segue_stream *stream, const uint32_t *pointers, uint32_t rows,
                                  stream_slot slot)
{
    stream_sizes sizes = stream->sizes;
    size_t labels = sizes.labels, cells = rows * labels, hypotheses = hypothesis_count(sizes);
    uint32_t *earlier = calloc(hypotheses + 2 * (cells + labels), sizeof *earlier);
    if (!earlier || !segue_tree_reserve(&stream->tree, cells)) {
        free(earlier);
        return false;
    }
    memcpy(earlier, stream->draft.nodes, hypotheses * sizeof *earlier);
    trellis window = {sizes, earlier, .ended = earlier + hypotheses};
    window.origins = window.ended + labels + cells;
    window.long_origins = window.origins + cells;
    for (uint32_t label = 0; label < labels; ++label) {
        window.ended[label] = earlier_origin(&window, label, closed_hypothesis(sizes));
        window.long_origins[label] = earlier_origin(&window, label, long_hypothesis(sizes));
    }

    for (uint32_t row = 0; row < rows; ++row) {
        for (uint32_t label = 0; label < labels; ++label) {
            uint32_t pointer = pointers[row * labels + label];
            uint32_t origin = sizes.by_duration ? follow_dense(&window, row, label, pointer)
                                                : follow(&window, row, label, pointer);
            window.ended[(row + 1) * labels + label] =
                segue_tree_add(&stream->tree, origin, stream->draft.length + row + 1, label);
        }
    }
    for (uint32_t label = 0; label < labels; ++label)
        hold_survivors(stream, &window, rows, slot, label);
    segue_tree_release(&stream->tree, window.ended + labels, cells);
    segue_tree_release(&stream->tree, earlier, hypotheses);
    free(earlier);
    return true;
}
