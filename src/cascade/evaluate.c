/* What a policy, a single node or an oracle achieves on a log. */
#include "src/cascade/log.h"
#include "src/cascade/policy.h"

#include <math.h>

segue_cascade_outcome segue_cascade_measure(const segue_cascade *policy,
                                            const segue_cascade_log *log, double *runs)
{
    const segue_cascade_graph *graph = &policy->info.graph;
    segue_cascade_outcome sums = {0};
    int64_t counts[MAX_NODES] = {0};
    for (int64_t row = 0; row < log->rows; row++) {
        segue_cascade_run run = {0};
        int64_t begin = row * graph->nodes;
        for (int32_t last = NO_NODE, node; (node = next_node(policy, &run)) != NO_NODE;
             last = node) {
            int32_t column = policy->info.order[node];
            sums.cost += log->costs ? log->costs[begin + column] : step_cost(graph, last, node);
            counts[column]++;
            segue_cascade_observe(policy, &run, log->predictions[begin + column],
                                  log->confidences[begin + column]);
        }
        sums.accuracy += log->correct[begin + run.node];
    }
    for (int32_t node = 0; runs && node < graph->nodes; node++)
        runs[node] = (double)counts[node] / (double)log->rows;
    return per_row(sums, log->rows);
}

segue_status segue_cascade_replay(const segue_cascade *policy, const segue_cascade_log *log,
                                  segue_cascade_outcome *outcome, double *runs, segue_error *error)
{
    REQUIRE(policy, error);
    REQUIRE(outcome, error);
    if (!policy->info.fitted)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "the policy was solved and not fitted, so it takes losses and not "
                               "a log's confidences");
    SEGUE_TRY(segue_cascade_check_log(log, policy->info.graph.nodes, 1, error));
    *outcome = segue_cascade_measure(policy, log, runs);
    return SEGUE_OK;
}

void segue_cascade_measure_singles(const segue_cascade_graph *graph, const segue_cascade_log *log,
                                   segue_cascade_outcome *outcomes)
{
    segue_cascade_outcome sums[MAX_NODES] = {0};
    double reach[MAX_NODES];
    for (int64_t row = 0; row < log->rows; row++) {
        segue_cascade_graph paid = graph_of_row(graph, log, row);
        if (row == 0 || log->costs)
            segue_cascade_reach(&paid, reach, NULL);
        for (int32_t node = 0; node < graph->nodes; node++) {
            sums[node].cost += reach[node];
            sums[node].accuracy += log->correct[row * graph->nodes + node];
        }
    }
    for (int32_t node = 0; node < graph->nodes; node++)
        outcomes[node] = per_row(sums[node], log->rows);
}

static segue_status check_both(const segue_cascade_graph *graph, const segue_cascade_log *log,
                               segue_error *error)
{
    SEGUE_TRY(segue_cascade_check_graph(graph, error));
    return segue_cascade_check_log(log, graph->nodes, 1, error);
}

segue_status segue_cascade_singles(const segue_cascade_graph *graph, const segue_cascade_log *log,
                                   segue_cascade_outcome *outcomes, segue_error *error)
{
    REQUIRE(outcomes, error);
    SEGUE_TRY(check_both(graph, log, error));
    segue_cascade_measure_singles(graph, log, outcomes);
    return SEGUE_OK;
}

/* For each row, the oracle takes the cheapest right answer if that is worth its price, and
 * otherwise the cheapest of all. */
segue_status segue_cascade_oracle(const segue_cascade_graph *graph, const segue_cascade_log *log,
                                  segue_cascade_point points[SEGUE_CASCADE_POINTS],
                                  segue_error *error)
{
    REQUIRE(points, error);
    SEGUE_TRY(check_both(graph, log, error));
    /* At a price of 1 / dearest it already takes every right answer. */
    segue_prices range = segue_cascade_prices(graph);
    range.low = 0.5 / range.dearest;
    double prices[SEGUE_CASCADE_POINTS], reach[MAX_NODES];
    segue_cascade_outcome sums[SEGUE_CASCADE_POINTS] = {0};
    for (int i = 0; i < SEGUE_CASCADE_POINTS; i++)
        prices[i] = i + 1 < SEGUE_CASCADE_POINTS
                        ? segue_cascade_price_at(range, i / (SEGUE_CASCADE_POINTS - 2.0))
                        : 0;
    for (int64_t row = 0; row < log->rows; row++) {
        segue_cascade_graph paid = graph_of_row(graph, log, row);
        if (row == 0 || log->costs)
            segue_cascade_reach(&paid, reach, NULL);
        double cheapest = INFINITY, right = INFINITY;
        for (int32_t node = 0; node < graph->nodes; node++) {
            cheapest = fmin(cheapest, reach[node]);
            right = log->correct[row * graph->nodes + node] ? fmin(right, reach[node]) : right;
        }
        for (int i = 0; i < SEGUE_CASCADE_POINTS; i++) {
            bool worth = isfinite(right) && prices[i] * (right - cheapest) < 1;
            sums[i].cost += worth ? right : cheapest;
            sums[i].accuracy += worth;
        }
    }
    for (int i = 0; i < SEGUE_CASCADE_POINTS; i++)
        points[i] = (segue_cascade_point){SEGUE_CASCADE_BEST, lambda_of(prices[i]),
                                          per_row(sums[i], log->rows)};
    return SEGUE_OK;
}
