/* The ELBO, and RLOO's estimate of its gradient. */
#include "values.h"

#include <inttypes.h>

segue_value *segue_insertion_elbo(segue_graph *graph, segue_value *scores,
                                  const segue_insertion_prefix *prefix, segue_value *next)
{
    if (!segue_nn_begin(graph, __func__) || !segue_insertion_check_prefix(graph, prefix) ||
        !check_floats(graph, scores, "scores", prefix->order->shape) ||
        !check_floats(graph, next, "next", SEGUE_SHAPE(scores->rows, scores->width + 1)))
        return NULL;
    /* Stopping is one more candidate, which q has exactly when it has no other. */
    segue_value *is_whole = as_column(graph, equal(graph, prefix->steps, prefix->targets.lengths));
    segue_value *stopping = or_ruled_out(graph, is_whole, segue_nn_number(graph, 0));
    segue_value *candidates =
        segue_nn_join(graph, or_ruled_out(graph, prefix->slots, scores), stopping, -1);
    segue_value *log_q = segue_nn_log_softmax(graph, candidates), *q = segue_nn_exp(graph, log_q);
    segue_value *possible = less(graph, segue_nn_number(graph, 0), q);
    segue_value *gains = or_zero(graph, possible, segue_nn_subtract(graph, next, log_q));
    segue_value *term = segue_nn_reduce(graph, segue_nn_multiply(graph, q, gains), SEGUE_SUM, -1);
    segue_value *terms =
        segue_nn_cast(graph, plus(graph, prefix->targets.lengths, 1), SEGUE_FLOAT32);
    return segue_nn_multiply(graph, terms, term);
}

segue_value *segue_insertion_rloo(segue_graph *graph, segue_value *elbo, segue_value *log_prefix,
                                  int64_t draws)
{
    const int64_t count = elements_of(elbo);
    if (!segue_nn_begin(graph, __func__) ||
        !check_floats(graph, elbo, "elbo", SEGUE_SHAPE(count)) ||
        !check_floats(graph, log_prefix, "log_prefix", elbo->shape))
        return NULL;
    if (draws < 2 || count % draws)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT,
                             "draws is %" PRId64 "; expected a divisor of %" PRId64 ", at least 2",
                             draws, count);
    const segue_shape grouped = SEGUE_SHAPE(count / draws, draws);
    elbo = segue_nn_reshape(graph, elbo, grouped);
    log_prefix = segue_nn_reshape(graph, log_prefix, grouped);

    segue_value *fixed = segue_nn_detach(graph, elbo);
    segue_value *mean = as_column(graph, segue_nn_reduce(graph, fixed, SEGUE_MEAN, -1));
    segue_value *above_others = segue_nn_affine(graph, segue_nn_subtract(graph, fixed, mean),
                                                (float)draws / (float)(draws - 1), 0);
    /* This is 0, with the gradient of log q. */
    segue_value *slope = segue_nn_subtract(graph, log_prefix, segue_nn_detach(graph, log_prefix));
    segue_value *sum = segue_nn_add(graph, elbo, segue_nn_multiply(graph, above_others, slope));
    return segue_nn_reduce(graph, sum, SEGUE_MEAN, -1);
}
