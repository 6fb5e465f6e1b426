/* Choosing a rule for a goal, and turning its tuning into gates. */
#include "src/cascade/target.h"
#include "src/core/error.h"
#include "src/early_exit/fitter.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* How tuning one rule for a goal went. */
struct attempt {
    segue_exit_rule rule;
    segue_cascade *tuned;
    segue_cascade_trial trial;
    segue_status status;
    segue_error error;
};

static struct attempt attempt_rule(segue_exit_fitter *fitter, segue_exit_rule rule,
                                   segue_exit_goal goal)
{
    struct attempt attempt = {.rule = rule};
    segue_cascade_trial trials[SEGUE_CASCADE_KINDS] = {{0}};
    attempt.status = segue_cascade_fit(fitter->sources[source_of(rule)].tuner,
                                       (segue_cascade_goal){kind_of(rule), goal.aim, goal.value},
                                       &attempt.tuned, trials, &attempt.error);
    attempt.trial = trials[kind_of(rule)];
    return attempt;
}

segue_status segue_exit_choose(segue_exit_fitter *fitter, segue_exit_goal goal,
                               segue_exit_rule *rule, segue_cascade **tuned,
                               segue_cascade_trial trials[SEGUE_EXIT_RULES], segue_error *error)
{
    segue_target target = target_of(goal.aim, goal.value, DBL_MAX);
    struct attempt best = {0};
    for (segue_exit_rule next = SEGUE_EXIT_BEST + 1; next < SEGUE_EXIT_RULES; next++) {
        if (!offers(fitter, next) || (goal.rule != SEGUE_EXIT_BEST && goal.rule != next))
            continue;
        struct attempt attempt = attempt_rule(fitter, next, goal);
        bool is_fatal = attempt.status != SEGUE_OK &&
                        !(attempt.status == SEGUE_BAD_VALUE && attempt.trial.tried);
        if (trials)
            trials[next] = attempt.trial;
        bool wins = is_fatal || beats(target, attempt.trial, best.trial);
        segue_cascade_destroy(wins ? best.tuned : attempt.tuned);
        if (wins)
            best = attempt;
        if (is_fatal)
            break;
    }
    if (best.status != SEGUE_OK)
        return segue_error_set(error, best.status, "%s", best.error.message);
    if (trials)
        trials[SEGUE_EXIT_BEST] = best.trial;
    *rule = best.rule;
    if (tuned)
        *tuned = best.tuned;
    else
        segue_cascade_destroy(best.tuned);
    return SEGUE_OK;
}

/* A float32 score reaches this just when it reaches `bound`. */
static float round_bound(double bound)
{
    float rounded = (float)fmax(fmin(bound, FLT_MAX), -FLT_MAX);
    return rounded < bound ? nextafterf(rounded, FLT_MAX) : rounded;
}

static void copy_indices(const segue_cascade_info *line, size_t exit, nn_gate *gate)
{
    const size_t cuts = gate->cells - 1, cells = (size_t)gate->groups * gate->cells;
    const size_t moves = (size_t)gate->bins * gate->bins;
    float *to = gate->table;
    for (size_t i = 0; i < cuts; i++)
        *to++ = round_bound(line->cuts[exit * cuts + i]);
    for (size_t i = 0; i < cells; i++)
        *to++ = (float)line->cell_bins[exit * cells + i];
    for (size_t i = 0; i < moves; i++)
        *to++ = line->moves[exit * moves + i] == SEGUE_CASCADE_STOP ? 1 : 0;
    gate->threshold = 1;
}

static segue_status make_policy(const segue_exit_fitter *fitter, segue_exit_rule rule,
                                const segue_cascade_info *line, segue_exit_policy **policy,
                                segue_error *error)
{
    /* A single exit needs no scores, and the plainest gates serve it. */
    const bool is_single = line->kind == SEGUE_CASCADE_SINGLE;
    const segue_exit_policy *scorer = fitter->sources[source_of(rule)].scorer;
    rule = is_single ? SEGUE_EXIT_CONFIDENCE : rule;
    exit_sizes sizes = fitter->sizes;
    if (rule == SEGUE_EXIT_T_TAMER) {
        sizes.cells = line->cells;
        sizes.groups = line->classes + 1;
        sizes.bins = line->bins;
    }
    SEGUE_TRY(segue_exit_policy_create(rule, sizes, policy, error));
    if (!is_single)
        memcpy((*policy)->tables, scorer->tables, scorer->table_size * sizeof(float));
    for (int32_t exit = 0; exit < sizes.exits; exit++) {
        nn_gate *gate = &(*policy)->gates[exit];
        gate->scale = is_single ? 1 : scorer->gates[exit].scale;
        if (rule == SEGUE_EXIT_T_TAMER)
            copy_indices(line, (size_t)exit, gate);
        else if (line->route[exit] == SEGUE_CASCADE_STOP)
            gate->threshold = -FLT_MAX;
        else if (rule == SEGUE_EXIT_PATIENCE)
            gate->threshold = line->patience ? (float)line->patience : FLT_MAX;
        else
            gate->threshold = round_bound(line->thresholds[exit]);
    }
    return SEGUE_OK;
}

segue_status segue_exit_fit(segue_exit_fitter *fitter, segue_exit_goal goal,
                            segue_exit_policy **policy,
                            segue_cascade_trial trials[SEGUE_EXIT_RULES], segue_error *error)
{
    if (policy)
        *policy = NULL;
    if (trials)
        memset(trials, 0, SEGUE_EXIT_RULES * sizeof *trials);
    if (!fitter || !policy)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "%s is NULL",
                               fitter ? "policy" : "fitter");
    if (!segue_exit_rule_name(goal.rule))
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "rule is %d, which is no segue_exit_rule",
                               (int)goal.rule);
    if (goal.rule != SEGUE_EXIT_BEST && !offers(fitter, goal.rule))
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "the fitter was made without the rule %s",
                               segue_exit_rule_name(goal.rule));
    segue_exit_rule rule = goal.rule;
    segue_cascade *tuned = NULL;
    SEGUE_TRY(segue_exit_choose(fitter, goal, &rule, &tuned, trials, error));
    segue_status status = make_policy(fitter, rule, segue_cascade_describe(tuned), policy, error);
    segue_cascade_destroy(tuned);
    return status;
}
