/* The baselines that follow one route through the graph and give the last answer: thresholds on
 * confidence, patience and single nodes. */
#include "src/cascade/sample.h"

#include <stdlib.h>

enum { MOST_SWEEPS = 6 };

/* A node stops the route at its cell or above. */
enum { ALWAYS_STOPS = 0, NEVER_STOPS = CELLS, LEFT_OUT = CELLS + 1 };

struct route {
    int32_t length, nodes[MAX_NODES];
    int cells[MAX_NODES];
};

/* Only its last node stops it. */
static struct route route_to(const segue_cascade_graph *graph, int32_t last)
{
    struct route route = {0};
    route.length = segue_cascade_path(graph, last, route.nodes);
    for (int32_t place = 0; place < route.length; place++)
        route.cells[place] = route.nodes[place] == last ? ALWAYS_STOPS : NEVER_STOPS;
    return route;
}

static segue_status make_route(const segue_sample *sample, segue_cascade_kind kind,
                               const struct route *route, segue_cascade **policy,
                               segue_error *error)
{
    SEGUE_TRY(segue_sample_create_policy(sample, kind, 0, policy, error));
    int32_t *follows = (*policy)->parts[PART_ROUTE], next = NO_NODE;
    double *thresholds = (*policy)->parts[PART_THRESHOLDS];
    for (int32_t node = 0; node < sample->graph->nodes; node++) {
        follows[node] = NO_NODE;
        thresholds[node] = INFINITY;
    }
    for (int32_t place = route->length; place-- > 0;) {
        int32_t node = route->nodes[place];
        int cell = route->cells[place];
        if (cell == LEFT_OUT)
            continue;
        follows[node] = cell == ALWAYS_STOPS ? NO_NODE : next;
        if (cell != ALWAYS_STOPS && cell != NEVER_STOPS)
            thresholds[node] = sample->cuts[node * (CELLS - 1) + cell - 1];
        next = node;
    }
    (*policy)->info.first = next;
    return SEGUE_OK;
}

/* Thresholds, by coordinate descent: each node in turn takes its best threshold given the others',
 * or is left out if there are skips. */
struct descent {
    const segue_sample *sample;
    segue_terms terms;
    struct route route;
    uint8_t *stops; /* the place where each row stopped before this sweep */
    double *rests;  /* each row's error and priced costs, once the next node in use has run */
};

static const uint8_t *marks_at(const struct descent *descent, int32_t place)
{
    return descent->sample->marks + descent->route.nodes[place] * descent->sample->log.rows;
}

static double priced_step(const struct descent *descent, int32_t from, int32_t to)
{
    return descent->terms.price * step_cost(descent->sample->graph, from, to);
}

static int best_cell(const struct descent *descent, int32_t place, int32_t next)
{
    const struct route *route = &descent->route;
    const uint8_t *marks = marks_at(descent, place);
    int32_t node = route->nodes[place], previous = NO_NODE;
    for (int32_t earlier = 0; earlier < place; earlier++)
        previous = route->cells[earlier] == LEFT_OUT ? previous : route->nodes[earlier];
    double counts[2 * CELLS] = {0}, rests[2 * CELLS] = {0};
    for (int64_t row = 0; row < descent->sample->log.rows; row++) {
        double reaches = descent->stops[row] >= place;
        counts[marks[row]] += reaches;
        rests[marks[row]] += reaches * descent->rests[row];
    }
    int best = NEVER_STOPS;
    double onward = priced_step(descent, node, next), change = 0, least = 0, reached = 0;
    for (int cell = CELLS; cell-- > 0;) {
        double wrong = counts[2 * cell], all = wrong + counts[2 * cell + 1];
        change += wrong - all * onward - rests[2 * cell] - rests[2 * cell + 1];
        reached += all;
        if (change < least) {
            least = change;
            best = cell;
        }
    }
    double detour =
        priced_step(descent, previous, node) + onward - priced_step(descent, previous, next);
    bool optional =
        descent->sample->graph->topology == SEGUE_TOPOLOGY_SKIP && node != descent->terms.first;
    return optional && least + reached * detour >= 0 ? LEFT_OUT : best;
}

/* Goes once from the last node to the first. Returns whether any threshold changed. */
static bool sweep(struct descent *descent, double *objective)
{
    struct route *route = &descent->route;
    int64_t rows = descent->sample->log.rows;
    uint8_t *restrict stops = descent->stops;
    double *restrict rests = descent->rests;
    for (int32_t place = route->length; place-- > 0;) {
        const uint8_t *marks = marks_at(descent, place);
        int least = 2 * route->cells[place];
        for (int64_t row = 0; least < 2 * CELLS && row < rows; row++)
            stops[row] = marks[row] >= least ? (uint8_t)place : stops[row];
    }
    bool changed = false;
    int32_t next = NO_NODE;
    for (int32_t place = route->length;
         place-- > 0 && route->nodes[place] >= descent->terms.first;) {
        int cell = next == NO_NODE ? ALWAYS_STOPS : best_cell(descent, place, next);
        changed |= cell != route->cells[place];
        route->cells[place] = cell;
        if (cell == LEFT_OUT)
            continue;
        const uint8_t *marks = marks_at(descent, place);
        double onward = next == NO_NODE ? 0 : priced_step(descent, route->nodes[place], next);
        for (int64_t row = 0; row < rows; row++) {
            double goes_on = marks[row] < 2 * cell, wrong = ~marks[row] & 1;
            rests[row] = goes_on * (rests[row] + onward) + (1 - goes_on) * wrong;
        }
        next = route->nodes[place];
    }
    *objective = priced_step(descent, NO_NODE, next);
    for (int64_t row = 0; row < rows; row++)
        *objective += rests[row] / (double)rows;
    return changed;
}

/* Descends from the path to each leaf and, with skips, to each shortlisted node. */
static struct route best_route(struct descent *descent)
{
    const segue_cascade_graph *graph = descent->sample->graph;
    uint64_t ends = graph->topology == SEGUE_TOPOLOGY_SKIP ? descent->sample->shortlist : 0;
    struct route best = {0};
    double least = INFINITY, objective;
    for (int32_t last = 0; last < graph->nodes; last++) {
        if (!(ends & node_bit(last)) && segue_cascade_children(graph, last))
            continue;
        descent->route = route_to(graph, last);
        int32_t place = 0;
        while (place + 1 < descent->route.length &&
               descent->route.nodes[place] < descent->terms.first)
            descent->route.cells[place++] = LEFT_OUT;
        if (!may_begin(descent->terms, descent->route.nodes[place]))
            continue;
        int sweeps = 0;
        while (sweep(descent, &objective) && ++sweeps < MOST_SWEEPS)
            continue;
        if (objective < least) {
            least = objective;
            best = descent->route;
        }
    }
    return best;
}

segue_status segue_sample_make_thresholds(const segue_sample *sample, segue_terms terms,
                                          segue_cascade **policy, segue_error *error)
{
    size_t rows = (size_t)sample->log.rows;
    double *rests = calloc(rows, sizeof *rests + 1);
    if (!rests)
        return segue_error_no_host_memory(error);
    struct descent descent = {sample, terms, .stops = (uint8_t *)(rests + rows), .rests = rests};
    struct route route = best_route(&descent);
    free(rests);
    int *first = route.cells;
    while (*first == LEFT_OUT)
        first++;
    *first = *first > terms.trim ? *first - terms.trim : ALWAYS_STOPS;
    return make_route(sample, SEGUE_CASCADE_THRESHOLDS, &route, policy, error);
}

/* Adds a row's outcome under each patience, from 1 to the number of nodes. */
static void add_patient_row(const segue_sample *sample, const struct route *route, int64_t row,
                            segue_cascade_outcome *sums)
{
    const segue_cascade_graph paid = graph_of_row(sample->graph, &sample->log, row);
    const int32_t *predictions = sample->log.predictions + row * paid.nodes;
    int32_t streak = 0, served = 0;
    double cost = 0;
    for (int32_t place = 0, last = NO_NODE; place < route->length; last = route->nodes[place++]) {
        int32_t node = route->nodes[place];
        cost += step_cost(&paid, last, node);
        streak = last != NO_NODE && predictions[node] == predictions[last] ? streak + 1 : 1;
        for (; served < (place + 1 < route->length ? streak : route->length); served++) {
            sums[served].cost += cost;
            sums[served].accuracy += sample->log.correct[row * paid.nodes + node];
        }
    }
}

static segue_cascade_outcome *learn_patience(const segue_sample *sample)
{
    int32_t nodes = sample->graph->nodes;
    segue_cascade_outcome *sums = calloc((size_t)nodes * (size_t)nodes, sizeof *sums);
    for (int32_t last = 0; sums && last < nodes; last++) {
        struct route route = route_to(sample->graph, last);
        for (int64_t row = 0; row < sample->log.rows; row++)
            add_patient_row(sample, &route, row, sums + last * nodes);
    }
    for (int32_t i = 0; sums && i < nodes * nodes; i++)
        sums[i] = per_row(sums[i], sample->log.rows);
    return sums;
}

/* Replaces `best` and returns true if the outcome is better. */
static bool try_outcome(segue_target target, segue_cascade_outcome outcome,
                        segue_cascade_trial *best)
{
    segue_cascade_trial trial = {true, meets(target, outcome), outcome};
    bool better = beats(target, trial, *best);
    *best = better ? trial : *best;
    return better;
}

static segue_status make_patience(segue_sample *sample, segue_target target, segue_cascade **policy,
                                  segue_error *error)
{
    if (!sample->patient)
        sample->patient = learn_patience(sample);
    if (!sample->patient)
        return segue_error_no_host_memory(error);
    segue_cascade_trial best = {0};
    struct route chosen = {0};
    int32_t nodes = sample->graph->nodes, patience = 0;
    for (int32_t last = 0; last < nodes; last++) {
        struct route route = route_to(sample->graph, last);
        for (int32_t i = 0; i < route.length; i++)
            if (try_outcome(target, sample->patient[last * nodes + i], &best)) {
                chosen = route;
                patience = i + 1;
            }
    }
    SEGUE_TRY(make_route(sample, SEGUE_CASCADE_PATIENCE, &chosen, policy, error));
    (*policy)->info.patience = patience;
    return SEGUE_OK;
}

static segue_status make_single(const segue_sample *sample, segue_target target,
                                segue_cascade **policy, segue_error *error)
{
    segue_cascade_trial best = {0};
    int32_t last = 0, before[MAX_NODES];
    for (int32_t node = 0; node < sample->graph->nodes; node++)
        last = try_outcome(target, sample->singles[node], &best) ? node : last;
    /* The cheapest ways to the nodes form a tree. */
    segue_cascade_reach(sample->graph, (double[MAX_NODES]){0}, before);
    struct route route =
        route_to(&(segue_cascade_graph){SEGUE_TOPOLOGY_TREE, .parents = before}, last);
    return make_route(sample, SEGUE_CASCADE_SINGLE, &route, policy, error);
}

segue_status segue_sample_make_simple(segue_sample *sample, segue_cascade_kind kind,
                                      segue_target target, segue_cascade **policy,
                                      segue_error *error)
{
    return kind == SEGUE_CASCADE_SINGLE ? make_single(sample, target, policy, error)
                                        : make_patience(sample, target, policy, error);
}
