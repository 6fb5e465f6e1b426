#include "round.h"

#include "network.h"
#include "values.h"

typedef struct state {
    insertion_sequences sequences;
    segue_value *shortest, *open, *keys;
    segue_value *choices;
} state;

/* Returns the choice, [B,1], and adds it to the state's. */
static segue_value *choose(segue_graph *graph, state *now, segue_value *logits,
                           const segue_sample_params *how)
{
    const int64_t number = now->choices ? size_of(now->choices, 1) : 0, count = size_of(logits, 0);
    segue_value *keys = segue_nn_slice(graph, now->keys, 0, number * count, count);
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
    const segue_shape count = segue_value_shape(sequences->lengths);
    const int64_t limit = size_of(sequences->tokens, 1);
    segue_value *lengths = as_column(graph, sequences->lengths);
    segue_value *has_room = less(graph, lengths, segue_nn_integer(graph, (int32_t)limit));
    has_room = segue_nn_multiply(graph, has_room, as_column(graph, sequences->frames));
    segue_value *grows =
        less(graph, segue_nn_integer(graph, 0), segue_nn_multiply(graph, has_room, move));
    segue_value *at = segue_nn_where(graph, grows, plus(graph, move, -1),
                                     segue_nn_integer(graph, (int32_t)limit + 1));
    sequences->tokens = splice(graph, sequences->tokens, at, token);
    sequences->lengths = segue_nn_reshape(graph, segue_nn_add(graph, lengths, grows), count);
    if (now->open)
        now->open = splice(graph, now->open, at, segue_nn_integer(graph, 1));
}

static void add_step(const insertion_batch *batch, state *now, const segue_sample_params *how)
{
    segue_graph *graph = batch->graph;
    const insertion_decoded decoded =
        segue_insertion_decode(batch, &now->sequences, batch->sizes.whole_rows, 0);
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

segue_status segue_insertion_begin_round(insertion_round *round, segue_insertion_model *model,
                                         const segue_insertion_sampling_params *params,
                                         insertion_sizes sizes, bool has_patterns)
{
    *round = (insertion_round){0};
    insertion_batch *batch = &round->batch;
    segue_insertion_begin_batch(batch, model, (segue_graph_params){.precision = params->precision},
                                sizes);
    const int64_t count = sizes.sequences;
    state now = {.sequences = batch->sequences};
    now.shortest = segue_insertion_add_input(batch, SEGUE_SHAPE(count), &round->shortest);
    now.keys =
        segue_insertion_add_input(batch, SEGUE_SHAPE(ROUND_CHOICES * count, 2), &round->keys);
    if (has_patterns)
        now.open =
            segue_insertion_add_input(batch, SEGUE_SHAPE(count, sizes.length + 1), &round->open);
    for (int step = 0; step < ROUND_STEPS; step++)
        add_step(batch, &now, &params->choice);
    round->choices = segue_insertion_add_output(batch, now.choices);
    return segue_insertion_batch_status(batch);
}
