/* Dealing a log's rows into samples. */
#include "src/cascade/fitter.h"

#include "src/core/shuffle.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_BINS = 32, SHORTLISTED = 6, MOST_VALIDATED_ROWS = 40000 };

_Static_assert(2 * MAX_NODES + (1 << SHORTLISTED) <= MAX_STAGES, "agreement.c's stages must fit");

segue_status segue_sample_create_policy(const segue_sample *sample, segue_cascade_kind kind,
                                        int32_t stages, segue_cascade **policy, segue_error *error)
{
    segue_cascade plan = {
        .info = {kind, *sample->graph, .fitted = true, .lambda = NAN, .objective = NAN,
                 .bins = stages ? MAX_FITTED_BINS : sample->bins, .classes = sample->classes},
        .stages = stages};
    SEGUE_TRY(segue_cascade_create(&plan, policy, error));
    segue_cascade_fill(*policy, PART_CUTS, sample->cuts);
    return SEGUE_OK;
}

static int32_t cheapest_above(const segue_cascade_outcome *singles, int32_t nodes, double accuracy)
{
    int32_t cheapest = NO_NODE;
    for (int32_t node = 0; node < nodes; node++)
        if (singles[node].accuracy > accuracy &&
            (cheapest == NO_NODE || singles[node].cost < singles[cheapest].cost))
            cheapest = node;
    return cheapest;
}

/* Of the nodes that no cheaper one beats, some spread from the cheapest to the best; then, while
 * there is room, the most accurate of the rest. */
static uint64_t shortlist(const segue_cascade_outcome *singles, int32_t nodes)
{
    int32_t front[MAX_NODES], count = 0;
    for (int32_t node = cheapest_above(singles, nodes, -1); node != NO_NODE;
         node = cheapest_above(singles, nodes, singles[node].accuracy))
        front[count++] = node;
    uint64_t chosen = 0;
    for (int32_t place = 0, taken = 0; place < count; place++)
        for (; taken < SHORTLISTED && taken * (count - 1) / (SHORTLISTED - 1) == place; taken++)
            chosen |= node_bit(front[place]);
    for (int32_t size = __builtin_popcountll(chosen); size < SHORTLISTED && size < nodes; size++) {
        uint64_t best = 0;
        double accuracy = -1;
        for (int32_t node = 0; node < nodes; node++)
            if (!(chosen & node_bit(node)) && singles[node].accuracy > accuracy) {
                best = node_bit(node);
                accuracy = singles[node].accuracy;
            }
        chosen |= best;
    }
    return chosen;
}

static segue_status begin_sample(const segue_cascade_fitter *fitter, const segue_cascade_log *log,
                                 const segue_cascade_params *params, const int64_t *rows,
                                 int64_t count, segue_sample *sample, segue_error *error)
{
    int32_t nodes = fitter->graph.nodes;
    sample->graph = &fitter->graph;
    sample->bins = params->bins ? params->bins : DEFAULT_BINS;
    SEGUE_TRY(segue_cascade_gather(log, nodes, fitter->order, rows, count, &sample->log, error));
    for (int64_t i = 0; !params->ignore_classes && i < count * nodes; i++) {
        int32_t prediction = sample->log.predictions[i];
        if (prediction >= sample->classes && prediction < MAX_CLASSES)
            sample->classes = prediction + 1;
    }
    segue_cascade_measure_singles(sample->graph, &sample->log, sample->singles);
    sample->shortlist = shortlist(sample->singles, nodes);
    return segue_sample_calibrate(sample, error);
}

static void free_sample(segue_sample *sample)
{
    segue_cascade_log_free(&sample->log);
    free(sample->cuts);
    free(sample->marks);
    free(sample->scores);
    free(sample->chain);
    free(sample->stages);
    free(sample->patient);
}

/* `rows` has room for twice `count`. */
static segue_status deal(segue_cascade_fitter *fitter, const segue_cascade_log *log,
                         const segue_cascade_params *params, int64_t *rows, int64_t count,
                         segue_error *error)
{
    drawn_order(params->seed, log->rows, count, rows);
    SEGUE_TRY(begin_sample(fitter, log, params, rows, count, &fitter->whole, error));
    count = count < MOST_VALIDATED_ROWS ? count : MOST_VALIDATED_ROWS;
    /* With the list written twice, the rows that a fold keeps follow those that it leaves out. */
    memcpy(rows + count, rows, (size_t)count * sizeof *rows);
    for (int i = 0; i < FOLDS; i++) {
        int64_t begin = i * count / FOLDS, size = (i + 1) * count / FOLDS - begin;
        struct segue_fold *fold = &fitter->folds[i];
        SEGUE_TRY(segue_cascade_gather(log, fitter->graph.nodes, fitter->order, rows + begin, size,
                                       &fold->left_out, error));
        SEGUE_TRY(begin_sample(fitter, log, params, rows + begin + size, count - size,
                               &fold->sample, error));
    }
    return SEGUE_OK;
}

static bool goes_before(segue_cascade_outcome one, segue_cascade_outcome other)
{
    return one.cost < other.cost || (one.cost == other.cost && one.accuracy < other.accuracy);
}

static void order_nodes(const segue_cascade_graph *graph, segue_cascade_log log, bool sorts,
                        int32_t *order)
{
    segue_cascade_outcome singles[MAX_NODES];
    log.costs = NULL; /* plans use the graph's */
    if (sorts)
        segue_cascade_measure_singles(graph, &log, singles);
    for (int32_t node = 0; node < graph->nodes; node++) {
        int32_t place = node;
        for (; sorts && place > 0 && goes_before(singles[node], singles[order[place - 1]]); place--)
            order[place] = order[place - 1];
        order[place] = node;
    }
}

static void copy_graph(segue_cascade_fitter *fitter, const segue_cascade_graph *graph)
{
    size_t nodes = (size_t)graph->nodes;
    fitter->graph =
        (segue_cascade_graph){graph->topology, graph->nodes, fitter->costs, fitter->parents, NULL};
    for (int32_t node = 0; node < graph->nodes; node++) {
        fitter->costs[node] = graph->costs[fitter->order[node]];
        fitter->parents[node] = parent_of(graph, node);
    }
    if (graph->edge_costs)
        fitter->graph.edge_costs =
            memcpy(fitter->edge_costs, graph->edge_costs, nodes * nodes * sizeof(double));
    fitter->prices = segue_cascade_prices(&fitter->graph);
}

segue_status segue_cascade_fitter_create(const segue_cascade_graph *graph,
                                         const segue_cascade_log *log,
                                         const segue_cascade_params *params,
                                         segue_cascade_fitter **fitter, segue_error *error)
{
    REQUIRE(fitter, error);
    *fitter = NULL;
    SEGUE_TRY(segue_cascade_check_graph(graph, error));
    SEGUE_TRY(segue_cascade_check_log(log, graph->nodes, SEGUE_CASCADE_MIN_ROWS, error));
    segue_cascade_params settings = params ? *params : (segue_cascade_params){0};
    if (settings.bins && (settings.bins < 2 || settings.bins > MAX_FITTED_BINS))
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "bins is %d; expected 2 to %d",
                               settings.bins, MAX_FITTED_BINS);
    if (settings.any_order && (graph->topology != SEGUE_TOPOLOGY_SKIP || graph->edge_costs))
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "any_order is set, but a line, a tree and edge costs fix the order");
    int64_t count = log->rows < SEGUE_CASCADE_USED_ROWS ? log->rows : SEGUE_CASCADE_USED_ROWS;
    segue_cascade_fitter *made = calloc(1, sizeof *made);
    int64_t *rows = calloc(2 * (size_t)count, sizeof *rows);
    if (made) {
        order_nodes(graph, *log, settings.any_order, made->order);
        copy_graph(made, graph);
    }
    segue_status status = made && rows ? deal(made, log, &settings, rows, count, error)
                                       : segue_error_no_host_memory(error);
    free(rows);
    if (status == SEGUE_OK)
        *fitter = made;
    else
        segue_cascade_fitter_destroy(made);
    return status;
}

void segue_cascade_fitter_destroy(segue_cascade_fitter *fitter)
{
    if (!fitter)
        return;
    free_sample(&fitter->whole);
    for (int i = 0; i < FOLDS; i++) {
        free_sample(&fitter->folds[i].sample);
        segue_cascade_log_free(&fitter->folds[i].left_out);
    }
    free(fitter);
}
