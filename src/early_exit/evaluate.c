/* What policies cost and get right on a log. */
#include "src/core/error.h"
#include "src/early_exit/fitter.h"
#include "src/early_exit/scores.h"

#include <math.h>
#include <stdlib.h>

static segue_status score_gates(const exit_line *line, double *eefp, segue_error *error)
{
    bool *targets = calloc((size_t)(line->samples * line->exits), sizeof *targets);
    if (!targets)
        return segue_error_no_host_memory(error);
    segue_exit_mark_targets(line->correct, line->samples, line->exits, targets);
    segue_status status = SEGUE_OK;
    for (int32_t exit = 0; exit < line->exits && status == SEGUE_OK; exit++)
        status = segue_exit_auroc(line->scores + exit, targets + exit, line->samples, line->exits,
                                  &eefp[exit], error);
    free(targets);
    return status;
}

static segue_status trace_rule(segue_exit_fitter *fitter, segue_exit_rule rule,
                               const segue_exit_log *held_out, exit_line *line,
                               segue_exit_frontier *frontier, segue_error *error)
{
    const exit_source *source = &fitter->sources[source_of(rule)];
    segue_exit_read_scores(source->scorer, held_out, line->scores);
    segue_cascade_log log = cascade_log_of(line, line->scores);
    SEGUE_TRY(segue_cascade_frontier(source->tuner, kind_of(rule), &log, frontier->points, error));
    frontier->tried = true;
    return source_of(rule) == rule ? score_gates(line, frontier->eefp, error) : SEGUE_OK;
}

/* At each lambda, the point of the rule that fitting would keep. */
static segue_status trace_best(segue_exit_fitter *fitter, const segue_cascade_point *lambdas,
                               segue_exit_frontier frontiers[SEGUE_EXIT_RULES], segue_error *error)
{
    for (size_t i = 0; i < SEGUE_CASCADE_POINTS; i++) {
        segue_exit_goal goal = {SEGUE_EXIT_BEST, SEGUE_CASCADE_LAMBDA, lambdas[i].lambda};
        SEGUE_TRY(segue_exit_choose(fitter, goal, &goal.rule, NULL, NULL, error));
        frontiers[SEGUE_EXIT_BEST].points[i] = frontiers[goal.rule].points[i];
    }
    frontiers[SEGUE_EXIT_BEST].tried = true;
    return SEGUE_OK;
}

static segue_status trace_all(segue_exit_fitter *fitter, const segue_exit_log *held_out,
                              exit_line *line, segue_exit_frontier frontiers[SEGUE_EXIT_RULES],
                              segue_error *error)
{
    SEGUE_TRY(segue_exit_line_create(held_out, line, error));
    int traced = 0;
    const segue_cascade_point *lambdas = NULL;
    for (segue_exit_rule rule = SEGUE_EXIT_BEST + 1; rule < SEGUE_EXIT_RULES; rule++)
        if (offers(fitter, rule)) {
            SEGUE_TRY(trace_rule(fitter, rule, held_out, line, &frontiers[rule], error));
            lambdas = frontiers[rule].points;
            traced++;
        }
    return traced > 1 ? trace_best(fitter, lambdas, frontiers, error) : SEGUE_OK;
}

segue_status segue_exit_frontiers(segue_exit_fitter *fitter, const segue_exit_log *held_out,
                                  segue_exit_frontier frontiers[SEGUE_EXIT_RULES],
                                  segue_error *error)
{
    if (!fitter || !frontiers)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "%s is NULL",
                               fitter ? "frontiers" : "fitter");
    SEGUE_TRY(segue_exit_check_log_of(held_out, fitter->sizes.exits, fitter->sizes.classes, error));
    for (size_t rule = 0; rule < SEGUE_EXIT_RULES; rule++) {
        frontiers[rule] = (segue_exit_frontier){0};
        for (size_t exit = 0; exit < SEGUE_EXIT_MAX_EXITS; exit++)
            frontiers[rule].eefp[exit] = NAN;
    }
    exit_line line;
    segue_status status = trace_all(fitter, held_out, &line, frontiers, error);
    segue_exit_line_free(&line);
    return status;
}

segue_status segue_exit_oracle(const segue_exit_log *log,
                               segue_cascade_point points[SEGUE_CASCADE_POINTS], segue_error *error)
{
    SEGUE_TRY(segue_exit_log_check(log, error));
    exit_line line;
    segue_status status = segue_exit_line_create(log, &line, error);
    segue_cascade_graph graph = graph_of(&line);
    segue_cascade_log outputs = cascade_log_of(&line, line.scores);
    if (status == SEGUE_OK)
        status = segue_cascade_oracle(&graph, &outputs, points, error);
    segue_exit_line_free(&line);
    return status;
}

segue_status segue_exit_replay(const segue_exit_policy *policy, const segue_exit_log *log,
                               segue_cascade_outcome *outcome, double *stops, segue_error *error)
{
    if (!policy || !outcome)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "%s is NULL",
                               policy ? "outcome" : "policy");
    SEGUE_TRY(segue_exit_check_log_of(log, policy->sizes.exits, policy->sizes.classes, error));
    int64_t stopped[SEGUE_EXIT_MAX_EXITS] = {0}, right = 0;
    segue_exit_state state = {0};
    for (int64_t sample = 0; sample < log->samples; sample++) {
        state.exits = 0;
        while (!segue_exit_decide(policy, &state, logits_of(log, sample, state.exits)))
            continue;
        stopped[state.exits - 1]++;
        right += state.answer == log->labels[sample];
    }
    *outcome = (segue_cascade_outcome){.accuracy = (double)right / (double)log->samples};
    for (int64_t exit = 0; exit < log->exits; exit++) {
        double share = (double)stopped[exit] / (double)log->samples;
        outcome->cost += share * cost_of(log, exit);
        if (stops)
            stops[exit] = share;
    }
    return SEGUE_OK;
}
