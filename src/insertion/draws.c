#include "draws.h"

#include "network.h"
#include "values.h"

#include <inttypes.h>
#include <string.h>

/* Otherwise the refusal would come from a kernel, and name neither cause. */
static void check_logits_fit(const insertion_batch *batch)
{
    const segue_insertion_model *model = batch->model;
    const uint64_t limit = segue_context_device(model->context)->limits.binding_bytes;
    const uint64_t most_rows = limit / sizeof(float) / insertion_content_width(&model->config);
    if (segue_nn_begin(batch->graph, "the decoder") && (uint64_t)batch->sizes.rows > most_rows)
        segue_nn_fail(batch->graph, SEGUE_PAST_LIMIT,
                      "the batch, or its longest sequence, takes %" PRId64
                      " rows, but with a vocabulary of %" PRId64 " this device holds %" PRIu64,
                      batch->sizes.rows, model->config.vocabulary, most_rows);
}

void segue_insertion_begin_draws(insertion_draws *draws, segue_insertion_model *model,
                                 segue_graph_params params, insertion_sizes sizes)
{
    *draws = (insertion_draws){0};
    insertion_batch *batch = &draws->batch;
    segue_insertion_begin_batch(batch, model, params, sizes);
    check_logits_fit(batch);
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

segue_value *segue_insertion_add_scores(insertion_draws *draws, segue_insertion_order order,
                                        float dropout)
{
    segue_graph *graph = draws->batch.graph;
    segue_value *learned = NULL;
    if (order == SEGUE_ORDER_LEARNED)
        learned = segue_nn_embed(graph, segue_insertion_encode(&draws->batch, dropout),
                                 draws->source_values);
    return segue_insertion_scores(graph, draws->targets, order, learned);
}

segue_value *segue_insertion_add_orders(insertion_draws *draws, segue_value *scores)
{
    insertion_batch *batch = &draws->batch;
    segue_value *keys =
        segue_insertion_add_input(batch, SEGUE_SHAPE(batch->sizes.draws, 2), &draws->keys);
    return segue_insertion_draw_order(batch->graph, scores, keys);
}

insertion_terms segue_insertion_add_terms(insertion_draws *draws, segue_insertion_order order,
                                          float dropout)
{
    segue_graph *graph = draws->batch.graph;
    segue_value *scores = segue_insertion_add_scores(draws, order, dropout);
    segue_insertion_prefix prefix;
    segue_value *next = segue_insertion_add_next(draws, segue_insertion_add_orders(draws, scores),
                                                 dropout, &prefix);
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

bool segue_insertion_copy_draws(const insertion_draws *from, insertion_draws *to)
{
    const insertion_batch *batch = &from->batch;
    segue_insertion_clear_draws(to);
    for (int64_t number = 0; number < from->used; number++) {
        const int64_t source = from->sources[number];
        const int64_t prompt = batch->frames[source] - INSERTION_FRAME;
        const int64_t length = batch->lengths[source];
        if (prompt > to->batch.sizes.prompt || length > to->batch.sizes.length)
            return false;
        const int32_t *ids = batch->ids + source * insertion_columns(batch->sizes);
        const segue_insertion_example example = {{ids, prompt}, {ids + prompt + 1, length}};
        if (source == to->batch.used)
            segue_insertion_put_sequence(&to->batch, &example,
                                         insertion_rows_of(example.prompt, length));
        uint64_t key;
        memcpy(&key, from->keys + 2 * number, sizeof key);
        segue_insertion_put_draw(to, from->steps[number], key);
    }
    return true;
}
