/* To the tuning of segue/cascade.h, a network is a line of models whose confidences are the scores
 * of some gates. */
#ifndef SEGUE_EARLY_EXIT_FITTER_H
#define SEGUE_EARLY_EXIT_FITTER_H

#include "src/early_exit/policy.h"

/* A log as that line. The arrays are [samples, exits]. */
typedef struct exit_line {
    double costs[SEGUE_EXIT_MAX_EXITS]; /* of each exit after the one before */
    int32_t exits;
    int64_t samples;
    int32_t *predictions;
    bool *correct;
    double *scores; /* of the gates that were read last */
} exit_line;

/* The line is for segue_exit_line_free, even after a failure. Its scores are 0. */
segue_status segue_exit_line_create(const segue_exit_log *log, exit_line *line, segue_error *error);
void segue_exit_line_free(exit_line *line);

/* Gives the score of every gate, whatever the thresholds say. */
void segue_exit_read_scores(const segue_exit_policy *policy, const segue_exit_log *log,
                            double *scores);

static inline segue_cascade_graph graph_of(const exit_line *line)
{
    return (segue_cascade_graph){SEGUE_TOPOLOGY_LINE, line->exits, .costs = line->costs};
}

static inline segue_cascade_log cascade_log_of(const exit_line *line, const double *scores)
{
    return (segue_cascade_log){line->samples, line->predictions, scores, .correct = line->correct};
}

/* The rule whose scores another is tuned on. */
static inline segue_exit_rule source_of(segue_exit_rule rule)
{
    return rule == SEGUE_EXIT_PATIENCE  ? SEGUE_EXIT_CONFIDENCE
           : rule == SEGUE_EXIT_T_TAMER ? SEGUE_EXIT_CALIBRATED
                                        : rule;
}

static inline segue_cascade_kind kind_of(segue_exit_rule rule)
{
    return rule == SEGUE_EXIT_PATIENCE  ? SEGUE_CASCADE_PATIENCE
           : rule == SEGUE_EXIT_T_TAMER ? SEGUE_CASCADE_INDEX
                                        : SEGUE_CASCADE_THRESHOLDS;
}

typedef struct exit_source {
    segue_exit_policy *scorer; /* with no thresholds yet */
    double *scores;
    segue_cascade_fitter *tuner;
} exit_source;

struct segue_exit_fitter {
    unsigned rules;
    exit_sizes sizes;
    exit_line line;
    exit_source sources[SEGUE_EXIT_RULES]; /* those that `rules` need */
};

static inline bool offers(const segue_exit_fitter *fitter, segue_exit_rule rule)
{
    return fitter->rules >> rule & 1;
}

/* Cross-validates the goal's rule, or all, and gives the best one's tuning unless `tuned` is NULL.
 */
segue_status segue_exit_choose(segue_exit_fitter *fitter, segue_exit_goal goal,
                               segue_exit_rule *rule, segue_cascade **tuned,
                               segue_cascade_trial trials[SEGUE_EXIT_RULES], segue_error *error);

#endif
