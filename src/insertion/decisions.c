/* From a decoder's logits to the probabilities of its decisions, under either stopping rule. */
#include "values.h"

#include <inttypes.h>

/* The logits with their rows in one list. */
typedef struct flat_logits {
    segue_value *location, *content, *first_rows; /* [N,1], [N,V] or [N,V+1], [R,1] */
    int64_t vocabulary;
    bool by_classifier;
} flat_logits;

static bool check_logits(segue_graph *graph, const segue_insertion_logits *logits, int64_t draws)
{
    if (!logits)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "logits is required");
    if ((unsigned)logits->stop > SEGUE_STOP_BY_CLASSIFIER)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                             "stop is %d, which is no segue_insertion_stop", (int)logits->stop);
    if (!segue_nn_check_rows(graph, logits->content, "content", SEGUE_FLOAT32))
        return false;
    const segue_shape shape = logits->content->shape;
    const bool is_padded = shape.rank == 3 && shape.size[0] == draws;
    if (!is_padded && shape.rank != 2)
        return segue_nn_refuse_shape(graph, "content", shape, "[R, T, V] or [N, V]");
    if (logits->content->width <= (logits->stop == SEGUE_STOP_BY_CLASSIFIER))
        return segue_nn_refuse_shape(graph, "content", shape, "at least one token to insert");
    return check_floats(graph, logits->location, "location", nn_rows_shape(shape)) &&
           ((is_padded && !logits->first_rows) ||
            segue_nn_check_indices(graph, logits->first_rows, "first_rows", SEGUE_SHAPE(draws)));
}

static flat_logits flatten(segue_graph *graph, const segue_insertion_logits *logits, int64_t draws)
{
    segue_value *content = logits->content, *first_rows = logits->first_rows;
    if (!first_rows)
        first_rows = times(graph, range(graph, draws), size_of(content, 1));
    const bool by_classifier = logits->stop == SEGUE_STOP_BY_CLASSIFIER;
    return (flat_logits){
        as_column(graph, logits->location),
        segue_nn_reshape(graph, content, SEGUE_SHAPE(content->rows, content->width)),
        as_column(graph, first_rows),
        content->width - by_classifier,
        by_classifier,
    };
}

/* The last slot's probability is shared between its stop token and all the others. */
static segue_value *stop_by_classifier(segue_graph *graph, const flat_logits *logits,
                                       segue_value *slot_logits, segue_value *steps)
{
    const int64_t vocabulary = logits->vocabulary;
    segue_value *slots = segue_nn_log_softmax(graph, slot_logits);
    segue_value *last_rows = segue_nn_reshape(graph, segue_nn_add(graph, logits->first_rows, steps),
                                              SEGUE_SHAPE(size_of(steps, 0)));
    segue_value *tokens =
        segue_nn_log_softmax(graph, segue_nn_embed(graph, logits->content, last_rows));
    segue_value *stops = segue_nn_slice(graph, tokens, -1, vocabulary, 1);
    segue_value *goes_on = segue_nn_slice(graph, segue_nn_running_log_sum(graph, tokens, false), -1,
                                          vocabulary - 1, 1);
    stops = segue_nn_add(graph, segue_nn_pick(graph, slots, steps), stops);
    segue_value *is_last = equal(graph, range(graph, size_of(slots, 1)), steps);
    slots = segue_nn_add(graph, slots, or_zero(graph, is_last, goes_on));
    return segue_nn_join(graph, stops, slots, -1);
}

static segue_value *add_moves(segue_graph *graph, const flat_logits *logits, segue_value *steps,
                              int64_t length)
{
    steps = as_column(graph, steps);
    segue_value *on_left = range(graph, length + 1), *exists = at_most(graph, on_left, steps);
    segue_value *rows = or_none(graph, exists, segue_nn_add(graph, logits->first_rows, on_left));
    segue_value *slots = or_ruled_out(graph, exists, take(graph, logits->location, rows));
    if (logits->by_classifier)
        return stop_by_classifier(graph, logits, slots, steps);
    segue_value *end_rows = plus(graph, segue_nn_add(graph, logits->first_rows, steps), 1);
    segue_value *stops = take(graph, logits->location, end_rows);
    return segue_nn_log_softmax(graph, segue_nn_join(graph, stops, slots, -1));
}

segue_value *segue_insertion_moves(segue_graph *graph, const segue_insertion_logits *logits,
                                   segue_value *steps, int64_t length)
{
    if (!segue_nn_begin(graph, __func__) ||
        !segue_nn_check_indices(graph, steps, "steps", SEGUE_SHAPE(elements_of(steps))) ||
        !check_logits(graph, logits, steps->width))
        return NULL;
    if (length < 0 || length > SEGUE_INSERTION_MAX_LENGTH)
        return segue_nn_fail(graph, length < 0 ? SEGUE_BAD_ARGUMENT : SEGUE_PAST_LIMIT,
                             "length is %" PRId64 "; expected 0 to %d", length,
                             SEGUE_INSERTION_MAX_LENGTH);
    const flat_logits flat = flatten(graph, logits, steps->width);
    return add_moves(graph, &flat, steps, length);
}

/* log p(token | slot), given that the slot is used for an insertion. */
static segue_value *add_contents(segue_graph *graph, const flat_logits *logits,
                                 const segue_insertion_prefix *prefix)
{
    const int64_t vocabulary = logits->vocabulary;
    segue_value *content = logits->by_classifier
                               ? segue_nn_slice(graph, logits->content, -1, 0, vocabulary)
                               : logits->content;
    /* Looking a token up reports one that would otherwise land in the next row. */
    segue_value *tokens = or_none(graph, prefix->slots, prefix->targets.tokens);
    tokens = take(graph, range(graph, vocabulary), tokens);
    segue_value *rows = segue_nn_add(graph, plus(graph, logits->first_rows, -1), prefix->slots);
    segue_value *entries = segue_nn_add(graph, times(graph, rows, vocabulary), tokens);
    segue_value *table = segue_nn_log_softmax(graph, content);
    return take(graph, table, or_none(graph, prefix->slots, entries));
}

segue_value *segue_insertion_next(segue_graph *graph, const segue_insertion_logits *logits,
                                  const segue_insertion_prefix *prefix)
{
    if (!segue_nn_begin(graph, __func__) || !segue_insertion_check_prefix(graph, prefix) ||
        !check_logits(graph, logits, prefix->order->rows))
        return NULL;
    const flat_logits flat = flatten(graph, logits, prefix->order->rows);
    segue_value *moves = add_moves(graph, &flat, prefix->steps, prefix->order->width);
    segue_value *contents = add_contents(graph, &flat, prefix);
    segue_value *joint = segue_nn_add(graph, segue_nn_pick(graph, moves, prefix->slots), contents);
    joint = or_ruled_out(graph, prefix->slots, joint);
    return segue_nn_join(graph, joint, segue_nn_slice(graph, moves, -1, 0, 1), -1);
}
