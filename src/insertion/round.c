#include "round.h"

#include "network.h"
#include "values.h"

#include <stdlib.h>
#include <string.h>

typedef struct state {
    insertion_sequences sequences;
    segue_value *shortest, *open, *keys;
    segue_value *longest; /* [B,1]: the limit, or 0 for an unused sequence */
    segue_value *choices;
} state;

/* Returns the choice, [B,1], and adds it to the state's. */
static segue_value *choose(segue_graph *graph, state *now, segue_value *logits,
                           const segue_sample_params *how)
{
    segue_value *keys = now->choices ? plus(graph, now->keys, size_of(now->choices, 1)) : now->keys;
    segue_value *choice = as_column(graph, segue_nn_sample(graph, logits, keys, how));
    now->choices = now->choices ? segue_nn_join(graph, now->choices, choice, -1) : choice;
    return choice;
}

static segue_value *allowed_moves(segue_graph *graph, const state *now, segue_value *moves)
{
    segue_value *may_stop = as_column(graph, at_most(graph, now->shortest, now->sequences.lengths));
    segue_value *allowed = now->open
                               ? segue_nn_join(graph, may_stop, now->open, -1)
                               : segue_nn_add(graph, may_stop, range(graph, size_of(moves, 1)));
    return or_ruled_out(graph, allowed, moves);
}

/* Moves each row's entries from column `at` on one to the right, and puts `entry` there. */
static segue_value *splice(segue_graph *graph, segue_value *x, segue_value *at, segue_value *entry)
{
    segue_value *columns = range(graph, size_of(x, 1));
    segue_value *from = segue_nn_subtract(graph, columns, less(graph, at, columns));
    return segue_nn_where(graph, equal(graph, columns, at), entry, segue_nn_pick(graph, x, from));
}

static void insert(segue_graph *graph, state *now, segue_value *move, segue_value *token)
{
    insertion_sequences *sequences = &now->sequences;
    segue_value *lengths = as_column(graph, sequences->lengths);
    segue_value *slot = segue_nn_multiply(graph, move, less(graph, lengths, now->longest));
    segue_value *grows = less(graph, segue_nn_integer(graph, 0), slot);
    segue_value *past_end = segue_nn_integer(graph, (int32_t)size_of(sequences->ids, 1) + 2);
    slot = segue_nn_where(graph, grows, slot, past_end);
    segue_value *column = segue_nn_add(graph, as_column(graph, sequences->prompts), slot);
    sequences->ids = splice(graph, sequences->ids, column, token);
    sequences->lengths = segue_nn_reshape(graph, segue_nn_add(graph, lengths, grows),
                                          segue_value_shape(sequences->lengths));
    if (now->open)
        now->open = splice(graph, now->open, slot, segue_nn_integer(graph, 1));
}

static void add_step(const insertion_network *decoder, state *now, const segue_sample_params *how)
{
    const insertion_batch *batch = decoder->batch;
    segue_graph *graph = batch->graph;
    const insertion_decoded decoded =
        segue_insertion_decode(decoder, &now->sequences, batch->sizes.whole_rows);
    segue_value *moves =
        segue_insertion_moves(graph, &decoded.logits, now->sequences.lengths, batch->sizes.length);
    segue_value *move = choose(graph, now, allowed_moves(graph, now, moves), how);

    segue_value *slots = segue_nn_reshape(graph, move, SEGUE_SHAPE(batch->sizes.sequences));
    segue_value *rows = plus(graph, segue_nn_add(graph, decoded.logits.first_rows, slots), -1);
    segue_value *content =
        segue_insertion_content(batch, segue_nn_embed(graph, decoded.states, rows));
    const segue_insertion_config *config = &batch->model->config;
    if (config->stop == SEGUE_STOP_BY_CLASSIFIER)
        content = segue_nn_slice(graph, content, -1, 0, config->vocabulary);
    insert(graph, now, move, choose(graph, now, content, how));
}

static segue_status build(insertion_round *round, segue_insertion_model *model,
                          insertion_round_kind kind)
{
    *round = (insertion_round){.kind = kind};
    insertion_batch *batch = &round->batch;
    const insertion_sizes sizes = kind.sizes;
    segue_insertion_begin_batch(batch, model, (segue_graph_params){.precision = kind.precision},
                                sizes);
    const int64_t count = sizes.sequences;
    state now = {.sequences = batch->sequences};
    now.shortest = segue_insertion_add_input(batch, SEGUE_SHAPE(count), &round->shortest);
    now.keys = segue_insertion_add_input(batch, SEGUE_SHAPE(count, 2), &round->keys);
    if (kind.has_patterns)
        now.open =
            segue_insertion_add_input(batch, SEGUE_SHAPE(count, sizes.length + 1), &round->open);
    segue_graph *graph = batch->graph;
    now.longest =
        segue_nn_where(graph, as_column(graph, now.sequences.frames),
                       segue_nn_integer(graph, (int32_t)sizes.length), segue_nn_integer(graph, 0));
    const insertion_network decoder = segue_insertion_decoder(batch, 0);
    for (int step = 0; step < kind.steps; step++)
        add_step(&decoder, &now, &kind.choice);
    round->choices = segue_insertion_add_output(batch, now.choices);
    const segue_status status = segue_insertion_batch_status(batch);
    return status == SEGUE_OK ? status : segue_insertion_end_batch(batch, status);
}

static bool is_of_kind(const insertion_round *round, const insertion_round_kind *kind)
{
    const insertion_round_kind *own = &round->kind;
    return round->batch.graph && memcmp(&own->sizes, &kind->sizes, sizeof own->sizes) == 0 &&
           own->choice.temperature == kind->choice.temperature &&
           own->choice.top_p == kind->choice.top_p && own->choice.greedy == kind->choice.greedy &&
           own->precision == kind->precision && own->steps == kind->steps &&
           own->has_patterns == kind->has_patterns;
}

segue_status segue_insertion_find_round(insertion_rounds *rounds, segue_insertion_model *model,
                                        insertion_round_kind kind, insertion_round **round)
{
    insertion_round *kept = *round = rounds->kept;
    int number = 0;
    while (number + 1 < KEPT_ROUNDS && !is_of_kind(&kept[number], &kind))
        number++;
    const insertion_round found = kept[number];
    memmove(kept + 1, kept, number * sizeof found);
    *kept = found;
    if (is_of_kind(kept, &kind))
        return SEGUE_OK;
    segue_insertion_end_batch(&kept->batch, SEGUE_OK);
    return build(kept, model, kind);
}

void segue_insertion_destroy_rounds(insertion_rounds *rounds)
{
    for (int number = 0; rounds && number < KEPT_ROUNDS; number++)
        segue_insertion_end_batch(&rounds->kept[number].batch, SEGUE_OK);
    free(rounds);
}
