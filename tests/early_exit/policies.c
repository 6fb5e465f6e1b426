#include "policies.h"

#include "../semicrf/random.h"

#include <stdlib.h>

enum { CELLS = 37, GROUPS = 3, BINS = 4, HIDDEN = 70 };

static double confidence_of(double probability)
{
    return 1 - 1 / probability;
}

static void draw_gate(nn_gate *gate, uint64_t *state)
{
    gate->scale = (float)exp(0.3 * random_normal(state));
    gate->threshold = (float)confidence_of(0.5 + 0.3 * random_uniform(state));
    if (gate->mode == GATE_STREAK)
        gate->threshold = (float)random_between(state, 2, 3);
    float *to = gate->table;
    if (gate->mode == GATE_NETWORK) {
        for (size_t i = 0; i < nn_gate_table_size(gate); i++)
            to[i] = (float)(0.2 * random_normal(state));
        gate->threshold = 0;
    } else if (gate->mode == GATE_INDEX) {
        gate->threshold = 1;
        for (int cut = 0; cut < CELLS - 1; cut++)
            *to++ = (float)confidence_of((cut + random_uniform(state)) / CELLS);
        for (uint32_t cell = 0; cell < gate->groups * CELLS; cell++)
            *to++ = (float)random_between(state, 0, BINS - 1);
        for (int pair = 0; pair < BINS * BINS; pair++)
            *to++ = (float)random_between(state, 0, 1);
    }
}

segue_exit_policy *random_policy(segue_exit_rule rule, int32_t exits, int32_t classes,
                                 uint64_t seed)
{
    exit_sizes sizes = {exits, classes, classes < 8 ? classes : 8, HIDDEN, CELLS, GROUPS, BINS};
    segue_exit_policy *policy;
    segue_error error;
    require_fine(segue_exit_policy_create(rule, sizes, &policy, &error), &error);
    for (int32_t exit = 0; exit < exits; exit++)
        draw_gate(&policy->gates[exit], &seed);
    return policy;
}

static double confidence_at(const segue_exit_policy *policy, const segue_exit_log *log,
                            int64_t sample, int64_t exit)
{
    double *sorted =
        sorted_probabilities(row_of(log, sample, exit), log->classes, policy->gates[exit].scale);
    double value = confidence_of(sorted[0]);
    free(sorted);
    return value;
}

static double network_score(const segue_exit_policy *policy, const segue_exit_log *log,
                            int64_t sample, int64_t exit)
{
    const float *weights = policy->gates[exit].table;
    double sums[HIDDEN] = {0};
    for (int64_t seen = policy->rule == SEGUE_EXIT_EEFP_HISTORY ? 0 : exit; seen <= exit; seen++) {
        double *sorted = sorted_probabilities(row_of(log, sample, seen), log->classes,
                                              policy->gates[seen].scale);
        for (int64_t rank = 0; rank < policy->sizes.top; rank++)
            for (int unit = 0; unit < HIDDEN; unit++)
                sums[unit] += *weights++ * log1p((2 * sorted[rank] - 1) / (1.0001 - sorted[rank]));
        free(sorted);
    }
    double score = weights[2 * HIDDEN];
    for (int unit = 0; unit < HIDDEN; unit++)
        score += fmax(sums[unit] + weights[unit], 0) * weights[HIDDEN + unit];
    return score;
}

static struct verdict index_verdict(const segue_exit_policy *policy, const segue_exit_log *log,
                                    int64_t sample, int64_t exit)
{
    struct verdict verdict = {0};
    int least = BINS;
    for (int64_t seen = 0; seen <= exit; seen++) {
        const float *cuts = policy->gates[seen].table, *bins = cuts + CELLS - 1;
        double confidence = confidence_at(policy, log, sample, seen);
        int32_t answer = answer_of(row_of(log, sample, seen), log->classes);
        int cell = 0;
        for (int cut = 0; cut < CELLS - 1; cut++) {
            cell += cuts[cut] <= confidence;
            verdict.is_close |= fabs(confidence / cuts[cut] - 1) < 1e-5;
        }
        int bin = (int)bins[(answer < GROUPS ? answer : GROUPS - 1) * CELLS + cell];
        if (bin <= least) {
            least = bin;
            verdict.answer = answer;
        }
        verdict.stop = bins[GROUPS * CELLS + bin * BINS + least] == 1;
    }
    return verdict;
}

struct verdict expected_verdict(const segue_exit_policy *policy, const segue_exit_log *log,
                                int64_t sample, int64_t exit)
{
    const double threshold = policy->gates[exit].threshold;
    struct verdict verdict = {true, answer_of(row_of(log, sample, exit), log->classes), false};
    if (policy->rule == SEGUE_EXIT_T_TAMER) {
        verdict = index_verdict(policy, log, sample, exit);
    } else if (policy->rule == SEGUE_EXIT_PATIENCE) {
        for (int64_t seen = exit; (double)(exit - seen) < threshold; seen--)
            verdict.stop &=
                seen >= 0 && answer_of(row_of(log, sample, seen), log->classes) == verdict.answer;
    } else if (exit + 1 < log->exits) {
        bool learnt = has_networks(policy->rule);
        double score = learnt ? network_score(policy, log, sample, exit)
                              : confidence_at(policy, log, sample, exit);
        verdict.stop = score >= threshold;
        verdict.is_close = fabs(score - threshold) < (learnt ? 1e-4 : 1e-5);
    }
    verdict.stop |= exit + 1 == log->exits;
    return verdict;
}
