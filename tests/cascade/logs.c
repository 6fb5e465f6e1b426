#include "logs.h"

#include "../semicrf/random.h"

#include <stdlib.h>

struct sample make_sample(enum habit habit, int32_t nodes, int64_t rows, uint64_t seed)
{
    size_t count = (size_t)(rows * nodes);
    struct sample sample = {.predictions = calloc(count, sizeof(int32_t)),
                            .confidences = calloc(count, sizeof(double)),
                            .correct = calloc(count, sizeof(bool))};
    sample.log =
        (segue_cascade_log){rows, sample.predictions, sample.confidences, sample.correct, NULL};
    for (int64_t row = 0, at = 0; row < rows; row++) {
        int32_t label = (int32_t)random_between(&seed, 1, CLASSES - 1);
        double ease = random_normal(&seed);
        for (int32_t node = 0; node < nodes; node++, at++) {
            double score = ease + random_normal(&seed) + 3.0 * node / nodes;
            double chance = habit == HONEST           ? 1 / (1 + exp(-score))
                            : habit == BIASED && node ? 1
                                                      : 0.7;
            int32_t wrong = (label + (int32_t)random_between(&seed, 1, CLASSES - 1)) % CLASSES;
            sample.correct[at] = random_chance(&seed, chance);
            sample.predictions[at] = sample.correct[at] ? label : habit == BIASED ? 0 : wrong;
            sample.confidences[at] = habit == HONEST ? pow(chance, 1 + node % 3) * (1 + node) : 0.5;
        }
    }
    return sample;
}

void free_sample(struct sample *sample)
{
    free(sample->predictions);
    free(sample->confidences);
    free(sample->correct);
}

segue_cascade_fitter *make_fitter(const segue_cascade_graph *graph, const struct sample *sample,
                                  const segue_cascade_params *params)
{
    segue_cascade_fitter *fitter;
    segue_error error;
    cr_assert_eq(segue_cascade_fitter_create(graph, &sample->log, params, &fitter, &error),
                 SEGUE_OK, "%s", error.message);
    return fitter;
}

segue_cascade *fit_policy(segue_cascade_fitter *fitter, segue_cascade_kind kind,
                          segue_cascade_aim aim, double value)
{
    segue_cascade *policy;
    segue_error error;
    cr_assert_eq(
        segue_cascade_fit(fitter, (segue_cascade_goal){kind, aim, value}, &policy, NULL, &error),
        SEGUE_OK, "%s: %s", segue_cascade_kind_name(kind), error.message);
    return policy;
}

segue_cascade_outcome replay(const segue_cascade *policy, const struct sample *sample)
{
    segue_cascade_outcome outcome;
    cr_assert_eq(segue_cascade_replay(policy, &sample->log, &outcome, NULL, NULL), SEGUE_OK);
    return outcome;
}

bool may_run(const segue_cascade_graph *graph, uint64_t ran, int32_t last, int32_t node)
{
    if (node < 0 || node >= graph->nodes || ran >> node & 1)
        return false;
    if (graph->topology == SEGUE_TOPOLOGY_TREE)
        return graph->parents[node] < 0 || ran >> graph->parents[node] & 1;
    return graph->topology == SEGUE_TOPOLOGY_SKIP ? node > last : node == last + 1;
}

double cost_of(const segue_cascade_graph *graph, int32_t last, int32_t node)
{
    return graph->edge_costs && last >= 0 ? graph->edge_costs[last * graph->nodes + node]
                                          : graph->costs[node];
}
