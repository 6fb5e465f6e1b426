/* Plackett-Luce orders, and their prefixes. */
#include "values.h"

/* Wider than Gumbel noise reaches, and exp of its negative is 0 in float32. */
static const float CERTAIN_GAP = 128;

static bool check_padded(segue_graph *graph, const segue_value *value, const char *name,
                         segue_dtype dtype)
{
    if (!segue_nn_check(graph, value, name, dtype))
        return false;
    if (value->shape.rank != 2 || value->width == 0)
        return segue_nn_refuse_shape(graph, name, value->shape, "[R, L], with L at least 1");
    if (value->width > SEGUE_INSERTION_MAX_LENGTH)
        return segue_nn_fail(graph, SEGUE_PAST_LIMIT, "%s has a length of %u; the limit is %d",
                             name, value->width, SEGUE_INSERTION_MAX_LENGTH);
    return true;
}

static bool check_targets(segue_graph *graph, segue_insertion_targets targets)
{
    return check_padded(graph, targets.tokens, "tokens", SEGUE_INT32) &&
           segue_nn_check_indices(graph, targets.lengths, "lengths",
                                  nn_rows_shape(targets.tokens->shape));
}

static bool check_cut(segue_graph *graph, segue_insertion_targets targets, segue_value *order,
                      segue_value *steps)
{
    return check_targets(graph, targets) &&
           segue_nn_check_indices(graph, order, "order", targets.tokens->shape) &&
           segue_nn_check_indices(graph, steps, "steps", targets.lengths->shape);
}

bool segue_insertion_check_prefix(segue_graph *graph, const segue_insertion_prefix *prefix)
{
    if (!prefix)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "prefix is required");
    return check_cut(graph, prefix->targets, prefix->order, prefix->steps) &&
           segue_nn_check_indices(graph, prefix->slots, "slots", prefix->order->shape);
}

/* [R,L]: whether a column is among its row's first `counts`, which are checked on the device. */
static segue_value *is_within(segue_graph *graph, segue_shape shape, segue_value *counts)
{
    segue_value *positions =
        segue_nn_positions(graph, shape, &(segue_sequences){.lengths = counts});
    return at_most(graph, segue_nn_integer(graph, 0), positions);
}

segue_value *segue_insertion_scores(segue_graph *graph, segue_insertion_targets targets,
                                    segue_insertion_order kind, segue_value *learned)
{
    if (!segue_nn_begin(graph, __func__) || !check_targets(graph, targets))
        return NULL;
    const segue_shape shape = targets.tokens->shape;
    if ((unsigned)kind > SEGUE_ORDER_LEFT_TO_RIGHT)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                             "kind is %d, which is no segue_insertion_order", (int)kind);
    if (kind != SEGUE_ORDER_LEARNED && learned)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "learned is given, but the order is fixed");
    if (kind == SEGUE_ORDER_LEARNED && !check_floats(graph, learned, "learned", shape))
        return NULL;
    segue_value *scores = learned;
    if (!scores)
        scores =
            segue_nn_affine(graph, segue_nn_cast(graph, range(graph, shape.size[1]), SEGUE_FLOAT32),
                            kind == SEGUE_ORDER_UNIFORM ? 0 : -CERTAIN_GAP, 0);
    return or_ruled_out(graph, is_within(graph, shape, targets.lengths), scores);
}

segue_value *segue_insertion_draw_order(segue_graph *graph, segue_value *scores, segue_value *keys)
{
    if (!segue_nn_begin(graph, __func__) || !check_padded(graph, scores, "scores", SEGUE_FLOAT32) ||
        !segue_nn_check_indices(graph, keys, "keys", SEGUE_SHAPE(scores->rows, 2)))
        return NULL;
    segue_value *noise = segue_nn_gumbel(graph, keys, scores->width);
    return segue_nn_top_k(graph, segue_nn_add(graph, scores, noise), scores->width);
}

segue_insertion_prefix segue_insertion_cut(segue_graph *graph, segue_insertion_targets targets,
                                           segue_value *order, segue_value *steps)
{
    if (!segue_nn_begin(graph, __func__) || !check_cut(graph, targets, order, steps))
        return (segue_insertion_prefix){0};
    const segue_shape shape = order->shape;
    const int64_t length = order->width;
    segue_value *present = is_within(graph, shape, targets.lengths);
    segue_insertion_prefix prefix = {targets, .steps = steps};
    prefix.order = segue_nn_where(graph, present, order, range(graph, length));

    /* Sorting a permutation inverts it. */
    segue_value *falling =
        segue_nn_affine(graph, segue_nn_cast(graph, prefix.order, SEGUE_FLOAT32), -1, 0);
    segue_value *step_of = segue_nn_top_k(graph, falling, length);
    segue_value *placed = less(graph, step_of, as_column(graph, steps));
    segue_value *remaining = segue_nn_subtract(graph, present, placed);
    segue_value *ones = segue_nn_cast(graph, placed, SEGUE_FLOAT32);
    segue_value *on_left =
        segue_nn_cast(graph, segue_nn_running_sum(graph, ones, false), SEGUE_INT32);
    prefix.slots = segue_nn_multiply(graph, remaining, plus(graph, on_left, 1));

    /* Ties keep their order, so the placed positions come first, from left to right. */
    segue_value *kept = segue_nn_top_k(graph, ones, length);
    segue_value *tokens = segue_nn_pick(graph, targets.tokens, kept);
    prefix.partial = or_none(graph, is_within(graph, shape, steps), tokens);
    return prefix;
}

segue_value *segue_insertion_log_prefix(segue_graph *graph, segue_value *scores,
                                        const segue_insertion_prefix *prefix)
{
    if (!segue_nn_begin(graph, __func__) || !segue_insertion_check_prefix(graph, prefix) ||
        !check_floats(graph, scores, "scores", prefix->order->shape))
        return NULL;
    segue_value *in_turn = segue_nn_pick(graph, scores, prefix->order);
    segue_value *log_steps =
        segue_nn_subtract(graph, in_turn, segue_nn_running_log_sum(graph, in_turn, true));
    segue_value *taken = is_within(graph, scores->shape, prefix->steps);
    return segue_nn_reduce(graph, or_zero(graph, taken, log_steps), SEGUE_SUM, -1);
}
