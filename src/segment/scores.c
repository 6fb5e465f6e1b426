/* The Semi-CRF's arrays and tables, from the encoder's scores and the parameters. */
#include "bases.h"
#include "genes.h"
#include "network.h"
#include "src/nn/graph.h"
#include "src/nn/ops/constants.h"

#include <math.h>
#include <stdlib.h>

/* What is learned of a law's durations is linear in the log of the length, between so many knots.
 */
enum { KNOTS = 12 };

segue_value *segue_segment_table(segue_graph *graph, const segue_segmenter *model,
                                 segue_dtype dtype, int64_t rows, int64_t columns,
                                 segment_entry *entry)
{
    union {
        float number;
        int32_t integer;
    } *cells = malloc(rows * columns * sizeof *cells);
    if (!cells) {
        segue_graph_adopt(graph, segue_error_no_host_memory(model->error));
        return NULL;
    }
    for (int32_t row = 0, cell = 0; row < rows; row++)
        for (int32_t column = 0; column < columns; column++, cell++)
            if (dtype == SEGUE_INT32)
                cells[cell].integer = (int32_t)entry(model, row, column);
            else
                cells[cell].number = (float)entry(model, row, column);
    segue_value *table = segue_nn_add_constant(graph, dtype, SEGUE_SHAPE(rows, columns), cells);
    free(cells);
    return table;
}

static double step_entry(const segue_segmenter *model, int32_t quartet, int32_t class_id)
{
    (void)model;
    return segue_gene_step_bias(class_id, quartet);
}

static double after_entry(const segue_segmenter *model, int32_t quartet, int32_t class_id)
{
    (void)model;
    return segue_gene_entry_bias(class_id, quartet, true);
}

static double before_entry(const segue_segmenter *model, int32_t quartet, int32_t class_id)
{
    (void)model;
    return segue_gene_entry_bias(class_id, quartet, false);
}

static segue_value *look_up(segue_graph *graph, const segue_segmenter *model, segue_value *edges,
                            int64_t side, segment_entry *entry)
{
    return segue_nn_embed(
        graph, segue_segment_table(graph, model, SEGUE_FLOAT32, QUARTETS, GENE_CLASSES, entry),
        segue_nn_reshape(graph, segue_nn_slice(graph, edges, 1, side, 1),
                         SEGUE_SHAPE(segue_value_shape(edges).size[0])));
}

segue_value *segue_segment_expand(segue_graph *graph, const segue_segmenter *model,
                                  segue_value *scores, segue_value *edges, segment_array array)
{
    const segment_grammar *grammar = &model->grammar;
    if (!grammar->of_genes)
        return segue_nn_slice(graph, scores, 1, (int64_t)array * grammar->labels, grammar->labels);
    float maps[ENDS][GENE_TAPS][GENE_SCORES][GENE_CLASSES] = {{{{0}}}};
    segue_gene_score_maps(maps[EMISSIONS], maps[STARTS]);
    segue_value *map = segue_nn_add_constant(
        graph, SEGUE_FLOAT32, SEGUE_SHAPE(GENE_TAPS, GENE_SCORES, GENE_CLASSES), maps[array]);
    segue_value *bias = array == EMISSIONS
                            ? look_up(graph, model, edges, 0, step_entry)
                            : segue_nn_add(graph, look_up(graph, model, edges, 0, after_entry),
                                           look_up(graph, model, edges, 1, before_entry));
    /* The margins' zeros keep neighbouring sequences apart. */
    segue_value *by_class = segue_nn_convolution(
        graph, scores, map, &(segue_convolution_params){.linear.residual = bias});
    return segue_nn_reshape(
        graph, by_class, SEGUE_SHAPE(segue_value_shape(scores).size[0] / CODON, grammar->states));
}

static int64_t knot_count(const segue_segmenter *model)
{
    return (int64_t)least(KNOTS, duration_steps(model));
}

static double knot_entry(const segue_segmenter *model, int32_t row, int32_t knot)
{
    const double rows = (double)duration_steps(model), knots = (double)knot_count(model);
    /* The short lengths would otherwise get most of the knots. */
    const double offset = rows / knots;
    const double place =
        rows == knots ? row : log1p(row / offset) / log1p((rows - 1) / offset) * (knots - 1);
    return fmax(1 - fabs(place - knot), 0);
}

static double law_entry(const segue_segmenter *model, int32_t row, int32_t state)
{
    (void)row;
    return class_of(&model->grammar, state)->length_law;
}

static double junction_entry(const segue_segmenter *model, int32_t from, int32_t to)
{
    return segue_segment_junction(&model->grammar, from, to);
}

static double ban_entry(const segue_segmenter *model, int32_t from, int32_t to)
{
    return segue_segment_junction(&model->grammar, from, to) < 0 ? FORBIDDEN : 0;
}

static segue_value *parameter(segue_graph *graph, const char *name, segue_shape shape)
{
    return segue_graph_parameter(graph, name, shape, (segue_initial){0});
}

/* The entries of a list that the indices name, in that shape. */
static segue_value *spread(segue_graph *graph, segue_value *list, segue_value *indices,
                           segue_shape shape)
{
    segue_value *column =
        segue_nn_reshape(graph, list, SEGUE_SHAPE(segue_value_shape(list).size[0], 1));
    return segue_nn_reshape(graph, segue_nn_embed(graph, column, indices), shape);
}

segue_nn_semicrf segue_segment_tables(segue_graph *graph, const segue_segmenter *model)
{
    const int64_t rows = duration_steps(model), knots = knot_count(model),
                  states = model->grammar.states, laws = model->grammar.length_laws;
    const segue_shape by_law = SEGUE_SHAPE(laws), by_state = SEGUE_SHAPE(states),
                      by_junction = SEGUE_SHAPE(model->grammar.junctions);
    segue_value *durations = segue_nn_linear(
        graph, segue_segment_table(graph, model, SEGUE_FLOAT32, rows, knots, knot_entry),
        parameter(graph, "tables.durations", SEGUE_SHAPE(knots, laws)),
        &(segue_linear_params){.residual =
                                   parameter(graph, PRIOR "durations", SEGUE_SHAPE(rows, laws))});
    segue_value *decays =
        segue_nn_exp(graph, segue_nn_add(graph, parameter(graph, "tables.decays", by_law),
                                         parameter(graph, PRIOR "decays", by_law)));
    segue_value *junctions = segue_nn_add(graph, parameter(graph, "tables.junctions", by_junction),
                                          parameter(graph, PRIOR "junctions", by_junction));
    segue_value *state_laws = segue_segment_table(graph, model, SEGUE_INT32, 1, states, law_entry);
    return (segue_nn_semicrf){
        .duration =
            segue_nn_pick(graph, durations,
                          segue_segment_table(graph, model, SEGUE_INT32, rows, states, law_entry)),
        .tail = spread(graph, segue_nn_affine(graph, decays, -1, 0), state_laws, by_state),
        .transition = segue_nn_add(
            graph,
            spread(graph, junctions,
                   segue_segment_table(graph, model, SEGUE_INT32, states, states, junction_entry),
                   SEGUE_SHAPE(states, states)),
            segue_segment_table(graph, model, SEGUE_FLOAT32, states, states, ban_entry)),
        .initial = spread(graph, parameter(graph, "tables.initial", by_law), state_laws, by_state),
        .final = spread(graph, parameter(graph, "tables.final", by_law), state_laws, by_state),
        .centre = model->config.centre,
    };
}
