/* T-Tamer's recursion on a loss that weighs whether the nodes agree. That loss is the probability
 * that the leading answer is wrong, given all that have run (fusion.h). It may rise as well as
 * fall, and what it does next depends on which nodes ran, so each sequence of them is a stage:
 *
 *     V(stage, x) = min(x, min over the next stages s of cost(s) + E[V(s, X_s) | x]).
 *
 * The stages are every node that may run first, the paths down from the roots, and every sequence
 * of shortlisted nodes that the graph allows. */
#include "src/cascade/fusion.h"
#include "src/cascade/sample.h"

#include <stdlib.h>
#include <string.h>

/* With few, a budget would often fall far between two policies. */
enum { BINS = MAX_FITTED_BINS };

/* Agreement makes an answer surer than any one node does, and disagreement less sure. */
static const double TOP_MARGIN = 1, LOWEST_SCORE = -3;

struct stage {
    int32_t node, parent;
    uint64_t ran;
    bool is_path;
    double counts[BINS], losses[BINS];
    segue_fusion fusion;
};

/* A stage comes after its parent, and before the parent's next child. */
struct segue_stages {
    int32_t count;
    segue_binning binning;
    struct stage items[MAX_STAGES];
    float transitions[]; /* [count, BINS, BINS]: counts, by the parent's bin and then the own */
};

/* Adds the stages that follow one, or the first stages for NO_NODE. */
static void add_stages(const segue_sample *sample, struct segue_stages *stages, int32_t parent)
{
    static const struct stage START = {NO_NODE, .is_path = true};
    const segue_cascade_graph *graph = sample->graph;
    const struct stage *from = parent == NO_NODE ? &START : &stages->items[parent];
    for (int32_t node = from->node + 1; node < graph->nodes; node++) {
        int32_t needed = parent_of(graph, node);
        uint64_t ran = from->ran | node_bit(node);
        bool is_path = from->is_path && needed == from->node;
        bool allowed =
            graph->topology == SEGUE_TOPOLOGY_SKIP || needed == NO_NODE || ran & node_bit(needed);
        if (!allowed || !(is_path || parent == NO_NODE || !(ran & ~sample->shortlist)))
            continue;
        stages->items[stages->count++] = (struct stage){node, parent, ran, .is_path = is_path};
        add_stages(sample, stages, stages->count - 1);
    }
}

/* `before` is NULL for a first stage. `given` is scratch, for each row. */
static void learn_stage(const segue_sample *sample, struct segue_stages *stages, int32_t number,
                        const segue_standing *before, segue_standing *after, segue_answer *given)
{
    const segue_cascade_log *log = &sample->log;
    struct stage *stage = &stages->items[number];
    int32_t nodes = sample->graph->nodes;
    for (int64_t row = 0; row < log->rows; row++)
        given[row] = (segue_answer){stage->node, log->predictions[row * nodes + stage->node],
                                    sample->scores[sample_cell(sample, row, stage->node)]};
    if (before)
        segue_fusion_learn(log, nodes, before, given, &stage->fusion);
    for (int64_t row = 0; row < log->rows; row++) {
        int32_t from = before ? bin_of(stages->binning, BINS, before[row].leader.score) : 0;
        after[row] =
            before ? fuse(&stage->fusion, &before[row], given[row]) : standing_of(given[row]);
        int32_t to = bin_of(stages->binning, BINS, after[row].leader.score);
        stages->transitions[(number * BINS + from) * BINS + to]++;
        stage->counts[to]++;
        stage->losses[to] += probability_of(-after[row].leader.score);
    }
    segue_bins_average(stages->binning, BINS, stage->counts, stage->losses);
}

/* Holds each row's standing at each depth of the present sequence. */
static bool learn_each_stage(const segue_sample *sample, struct segue_stages *stages)
{
    size_t rows = (size_t)sample->log.rows;
    segue_standing *standings = malloc((size_t)sample->graph->nodes * rows * sizeof *standings);
    segue_answer *given = malloc(rows * sizeof *given);
    bool whole = standings && given;
    for (int32_t number = 0; whole && number < stages->count; number++) {
        size_t depth = (size_t)__builtin_popcountll(stages->items[number].ran) - 1;
        segue_standing *after = standings + depth * rows;
        learn_stage(sample, stages, number, depth ? after - rows : NULL, after, given);
    }
    free(standings);
    free(given);
    return whole;
}

static struct segue_stages *learn_stages(const segue_sample *sample)
{
    struct segue_stages *stages = calloc(1, sizeof *stages);
    if (!stages)
        return NULL;
    double top = sample->highest_score + TOP_MARGIN;
    stages->binning = (segue_binning){top, BINS / fmax(top - LOWEST_SCORE, 1)};
    add_stages(sample, stages, NO_NODE);
    size_t bytes = (size_t)stages->count * BINS * BINS * sizeof *stages->transitions;
    struct segue_stages *larger = realloc(stages, sizeof *stages + bytes);
    if (larger) {
        stages = larger;
        memset(stages->transitions, 0, bytes);
        if (learn_each_stage(sample, stages))
            return stages;
    }
    free(stages);
    return NULL;
}

/* Takes the move to a stage whose V is final wherever it is the parent's best so far. The change in
 * the loss is smoothed, and not the loss itself, which would leak into the neighbouring bins. */
static void offer(const segue_sample *sample, int32_t number, double price, double *values,
                  int32_t *moves)
{
    const struct segue_stages *stages = sample->stages;
    const struct stage *stage = &stages->items[number], *parent = &stages->items[stage->parent];
    double changes[BINS], counts[BINS];
    for (int32_t from = 0; from < BINS; from++) {
        counts[from] = parent->counts[from];
        changes[from] = -counts[from] * parent->losses[from];
        for (int32_t to = 0; to < BINS; to++)
            changes[from] += stages->transitions[(number * BINS + from) * BINS + to] *
                             values[number * BINS + to];
    }
    segue_bins_smooth(changes, BINS, 1);
    segue_bins_smooth(counts, BINS, 1);
    double cost = price * step_cost(sample->graph, parent->node, stage->node);
    for (int32_t from = 0, state = stage->parent * BINS; from < BINS; from++, state++) {
        double value = parent->losses[from] + cost + changes[from] / counts[from];
        if (improves(value, values[state])) {
            values[state] = value;
            moves[state] = number;
        }
    }
}

static void plan_stages(const segue_sample *sample, segue_terms terms, double *values,
                        segue_cascade *policy)
{
    const struct segue_stages *stages = sample->stages;
    int32_t *moves = policy->parts[PART_STAGE_MOVES];
    for (int32_t state = 0; state < stages->count * BINS; state++) {
        values[state] = stages->items[state / BINS].losses[state % BINS];
        moves[state] = SEGUE_CASCADE_STOP;
    }
    double best = INFINITY;
    for (int32_t number = stages->count; number-- > 0;) {
        const struct stage *stage = &stages->items[number];
        ((int32_t *)policy->parts[PART_STAGE_NODES])[number] = stage->node;
        ((segue_fusion *)policy->parts[PART_STAGE_WEIGHTS])[number] = stage->fusion;
        if (stage->parent != NO_NODE) {
            offer(sample, number, terms.price, values, moves);
            continue;
        }
        double objective = terms.price * sample->graph->costs[stage->node];
        for (int32_t bin = 0; bin < BINS; bin++)
            objective +=
                stage->counts[bin] / (double)sample->log.rows * values[number * BINS + bin];
        if (may_begin(terms, stage->node) && objective <= best) {
            best = objective;
            policy->first_stage = number;
            policy->info.first = stage->node;
        }
    }
}

segue_status segue_sample_make_agreement(segue_sample *sample, segue_terms terms,
                                         segue_cascade **policy, segue_error *error)
{
    if (!sample->stages)
        sample->stages = learn_stages(sample);
    if (!sample->stages)
        return segue_error_no_host_memory(error);
    int32_t count = sample->stages->count;
    SEGUE_TRY(segue_sample_create_policy(sample, SEGUE_CASCADE_AGREEMENT, count, policy, error));
    double *values = calloc((size_t)count * BINS, sizeof *values);
    if (!values)
        return segue_cascade_keep_if(segue_error_no_host_memory(error), policy);
    (*policy)->binning = sample->stages->binning;
    segue_cascade_fill(*policy, PART_CELL_SCORES, sample->scores);
    plan_stages(sample, terms, values, *policy);
    free(values);
    return SEGUE_OK;
}
