#include "draws.h"

#include "network.h"
#include "values.h"

#include <string.h>

void segue_insertion_begin_draws(insertion_draws *draws, segue_insertion_model *model,
                                 segue_graph_params params, insertion_sizes sizes)
{
    *draws = (insertion_draws){0};
    insertion_batch *batch = &draws->batch;
    segue_insertion_begin_batch(batch, model, params, sizes);
    const segue_shape shape = SEGUE_SHAPE(sizes.draws);
    draws->source_values = segue_insertion_add_input(batch, shape, &draws->sources);
    draws->step_values = segue_insertion_add_input(batch, shape, &draws->steps);
    segue_graph *graph = batch->graph;
    segue_value *ids = segue_nn_embed(graph, batch->sequences.ids, draws->source_values);
    segue_value *frames = take(graph, batch->sequences.frames, draws->source_values);
    segue_value *lengths = take(graph, batch->sequences.lengths, draws->source_values);
    draws->wholes = segue_insertion_sequences(graph, ids, frames, lengths);
    segue_value *firsts = as_column(graph, plus(graph, draws->wholes.prompts, 1));
    draws->targets.tokens =
        segue_nn_pick(graph, ids, segue_nn_add(graph, firsts, range(graph, sizes.length)));
    draws->targets.lengths = lengths;
}

/* The draws' sequences with only the prefix's tokens. */
static insertion_sequences frame(const insertion_draws *draws, const segue_insertion_prefix *prefix)
{
    segue_graph *graph = draws->batch.graph;
    insertion_sequences partial = draws->wholes;
    segue_value *numbers = segue_nn_subtract(graph, range(graph, size_of(partial.ids, 1)),
                                             as_column(graph, plus(graph, partial.prompts, 1)));
    segue_value *before_end = less(graph, numbers, as_column(graph, prefix->steps));
    segue_value *tokens =
        segue_nn_pick(graph, prefix->partial, or_none(graph, before_end, numbers));
    segue_value *end = segue_nn_integer(graph, (int32_t)draws->batch.model->config.vocabulary + 1);
    partial.ids = segue_nn_where(graph, partial.in_opening, partial.ids,
                                 segue_nn_where(graph, before_end, tokens, end));
    partial.lengths = prefix->steps;
    return partial;
}

segue_value *segue_insertion_add_next(insertion_draws *draws, segue_value *orders, float dropout,
                                      segue_insertion_prefix *prefix)
{
    const insertion_batch *batch = &draws->batch;
    segue_graph *graph = batch->graph;
    *prefix = segue_insertion_cut(graph, draws->targets, orders, draws->step_values);
    const insertion_sequences partial = frame(draws, prefix);
    const insertion_network decoder = segue_insertion_decoder(batch, dropout);
    const insertion_decoded decoded = segue_insertion_decode(&decoder, &partial, batch->sizes.rows);
    return segue_insertion_next(graph, &decoded.logits, prefix);
}

insertion_terms segue_insertion_add_terms(insertion_draws *draws, segue_insertion_order order,
                                          float dropout)
{
    insertion_batch *batch = &draws->batch;
    segue_graph *graph = batch->graph;
    segue_value *keys =
        segue_insertion_add_input(batch, SEGUE_SHAPE(batch->sizes.draws, 2), &draws->keys);
    segue_value *learned = NULL;
    if (order == SEGUE_ORDER_LEARNED)
        learned =
            segue_nn_embed(graph, segue_insertion_encode(batch, dropout), draws->source_values);
    segue_value *scores = segue_insertion_scores(graph, draws->targets, order, learned);
    segue_insertion_prefix prefix;
    segue_value *next = segue_insertion_add_next(
        draws, segue_insertion_draw_order(graph, scores, keys), dropout, &prefix);
    insertion_terms terms = {.elbo = segue_insertion_elbo(graph, scores, &prefix, next)};
    terms.log_prefix = segue_insertion_log_prefix(graph, scores, &prefix);
    return terms;
}

void segue_insertion_clear_draws(insertion_draws *draws)
{
    segue_insertion_clear_batch(&draws->batch);
    for (int64_t number = 0; number < draws->batch.sizes.draws; number++) {
        draws->sources[number] = -1;
        draws->steps[number] = 0;
    }
    draws->used = draws->used_rows = 0;
}

int64_t segue_insertion_put_draw(insertion_draws *draws, int64_t steps, uint64_t key)
{
    const int64_t number = draws->used++, source = draws->batch.used - 1;
    draws->sources[number] = (int32_t)source;
    draws->steps[number] = (int32_t)steps;
    if (draws->keys)
        memcpy(draws->keys + 2 * number, &key, sizeof key);
    draws->used_rows += draws->batch.frames[source] + steps;
    return number;
}
