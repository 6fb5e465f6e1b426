/* From a goal to a policy: the search for the price that meets it, and the choice among the kinds
 * by cross-validation. */
#include "src/cascade/fitter.h"

enum { STRIDES = 8, HALVINGS = 10 };

/* In the range of prices; and the loss of accuracy past which no cheaper policy makes up for it. */
static const double SAVING_STEP = 1.0 / 32, CLEAR_LOSS = 0.01;

struct attempt {
    segue_cascade_fitter *fitter;
    segue_cascade_kind kind;
    segue_target target;
    segue_error *error;
};

static bool is_simple(segue_cascade_kind kind)
{
    return kind == SEGUE_CASCADE_SINGLE || kind == SEGUE_CASCADE_PATIENCE;
}

/* The simple kinds take the target as it is, and the others the terms. */
static segue_status make(const struct attempt *attempt, segue_sample *sample, segue_terms terms,
                         segue_cascade **policy)
{
    segue_cascade_kind kind = attempt->kind;
    if (is_simple(kind))
        return segue_sample_make_simple(sample, kind, attempt->target, policy, attempt->error);
    if (kind == SEGUE_CASCADE_THRESHOLDS)
        return segue_sample_make_thresholds(sample, terms, policy, attempt->error);
    if (kind == SEGUE_CASCADE_AGREEMENT)
        return segue_sample_make_agreement(sample, terms, policy, attempt->error);
    return segue_sample_make_chain(sample, kind, terms, policy, attempt->error);
}

/* A policy's terms, and how it did. */
struct probe {
    double position; /* in the range of prices */
    segue_terms terms;
    segue_cascade_outcome outcome;
    int32_t first;
};

static segue_status probe_on(const struct attempt *attempt, segue_sample *sample,
                             const segue_cascade_log *log, struct probe *probe)
{
    segue_cascade *policy;
    SEGUE_TRY(make(attempt, sample, probe->terms, &policy));
    probe->outcome = segue_cascade_measure(policy, log, NULL);
    probe->first = policy->info.first;
    segue_cascade_destroy(policy);
    return SEGUE_OK;
}

static void add_fold(segue_cascade_outcome *mean, segue_cascade_outcome fold)
{
    mean->cost += fold.cost / FOLDS;
    mean->accuracy += fold.accuracy / FOLDS;
}

/* Tries the terms on the sample's own rows or, without a sample, across the folds. */
static segue_status try_terms(const struct attempt *attempt, segue_sample *sample,
                              struct probe *probe)
{
    if (sample)
        return probe_on(attempt, sample, &sample->log, probe);
    segue_cascade_outcome mean = {0};
    for (struct segue_fold *fold = attempt->fitter->folds; fold < attempt->fitter->folds + FOLDS;
         fold++) {
        SEGUE_TRY(probe_on(attempt, &fold->sample, &fold->left_out, probe));
        add_fold(&mean, probe->outcome);
    }
    probe->outcome = mean;
    return SEGUE_OK;
}

static segue_status try_position(const struct attempt *attempt, segue_sample *sample,
                                 double position, int32_t first, struct probe *probe)
{
    *probe = (struct probe){
        position,
        .terms = {segue_cascade_price_at(attempt->fitter->prices, position), .first = first}};
    return try_terms(attempt, sample, probe);
}

static segue_cascade_trial trial_of(const struct attempt *attempt, const struct probe *probe)
{
    return (segue_cascade_trial){true, meets(attempt->target, probe->outcome), probe->outcome};
}

static void keep_better(const struct attempt *attempt, const struct probe *probe,
                        struct probe *best)
{
    if (beats(attempt->target, trial_of(attempt, probe), trial_of(attempt, best)))
        *best = *probe;
}

/* Finds the position nearest to `bold`, on the way to `safe`, that meets the target; or else the
 * one that comes closest. Accuracy need not rise with cost, so it strides before it halves.
 * `missed` gets the last probe that failed, if any did. */
static segue_status search(const struct attempt *attempt, segue_sample *sample, double bold,
                           double safe, int32_t first, struct probe *found, struct probe *missed)
{
    struct probe probe;
    SEGUE_TRY(try_position(attempt, sample, bold, first, found));
    *missed = *found;
    for (int i = 1; i <= STRIDES && !meets(attempt->target, found->outcome); i++) {
        double position = i < STRIDES ? bold + (safe - bold) * i / STRIDES : safe;
        SEGUE_TRY(try_position(attempt, sample, position, first, &probe));
        keep_better(attempt, &probe, found);
        if (!meets(attempt->target, probe.outcome))
            *missed = probe;
    }
    bool between = meets(attempt->target, found->outcome) && found->position != bold;
    for (int i = 0; between && i < HALVINGS; i++) {
        SEGUE_TRY(
            try_position(attempt, sample, (found->position + missed->position) / 2, first, &probe));
        *(meets(attempt->target, probe.outcome) ? found : missed) = probe;
    }
    return SEGUE_OK;
}

/* Brings thresholds that cost too much within the budget, by stopping more at the first node. */
static segue_status trim_thresholds(const struct attempt *attempt, segue_sample *sample,
                                    struct probe probe, struct probe *best)
{
    for (int too_few = 0, enough = CELLS; too_few + 1 < enough;) {
        probe.terms.trim = (too_few + enough) / 2;
        SEGUE_TRY(try_terms(attempt, sample, &probe));
        *(meets(attempt->target, probe.outcome) ? &enough : &too_few) = probe.terms.trim;
        keep_better(attempt, &probe, best);
    }
    return SEGUE_OK;
}

/* Where the fitted model is wrong about the log, a cheaper policy may be the more accurate. */
static segue_status try_saving(const struct attempt *attempt, segue_sample *sample,
                               struct probe *best)
{
    struct probe probe = *best;
    while (probe.position > SAVING_STEP &&
           probe.outcome.accuracy > best->outcome.accuracy - CLEAR_LOSS) {
        SEGUE_TRY(try_position(attempt, sample, probe.position - SAVING_STEP, NO_NODE, &probe));
        keep_better(attempt, &probe, best);
    }
    return SEGUE_OK;
}

/* The cost jumps where another node becomes the best to begin with. A budget that falls in the
 * jump is better spent by keeping the cheaper beginning at a lower price. */
static segue_status spend_budget(const struct attempt *attempt, segue_sample *sample,
                                 struct probe *found)
{
    struct probe missed, kept;
    SEGUE_TRY(search(attempt, sample, 1, 0, NO_NODE, found, &missed));
    if (!meets(attempt->target, found->outcome))
        return SEGUE_OK;
    if (found->first != missed.first) {
        SEGUE_TRY(search(attempt, sample, 1, found->position, found->first, &kept, &missed));
        keep_better(attempt, &kept, found);
    }
    if (attempt->kind == SEGUE_CASCADE_THRESHOLDS && !meets(attempt->target, missed.outcome))
        SEGUE_TRY(trim_thresholds(attempt, sample, missed, found));
    return try_saving(attempt, sample, found);
}

/* Finds the terms for the target on a sample's own rows. For a floor, the probe comes with the
 * position that met it across the folds, since accuracy on those rows flatters. */
static segue_status tune(const struct attempt *attempt, segue_sample *sample, struct probe *probe)
{
    if (attempt->target.aim == SEGUE_CASCADE_LAMBDA) {
        probe->terms = (segue_terms){attempt->target.value, .first = NO_NODE};
        return SEGUE_OK;
    }
    if (is_simple(attempt->kind))
        return try_terms(attempt, sample, probe);
    if (attempt->target.aim == SEGUE_CASCADE_BUDGET)
        return spend_budget(attempt, sample, probe);
    return search(attempt, sample, probe->position, 1, NO_NODE, probe, &(struct probe){0});
}

/* A budget binds the rows that a policy was fitted to; on others its cost varies by chance. */
static segue_status validate_tuning(const struct attempt *attempt, segue_cascade_trial *trial)
{
    *trial = (segue_cascade_trial){.tried = true, .meets_goal = true};
    for (struct segue_fold *fold = attempt->fitter->folds; fold < attempt->fitter->folds + FOLDS;
         fold++) {
        struct probe probe = {0};
        SEGUE_TRY(tune(attempt, &fold->sample, &probe));
        trial->meets_goal &= meets(attempt->target, probe.outcome);
        SEGUE_TRY(probe_on(attempt, &fold->sample, &fold->left_out, &probe));
        add_fold(&trial->outcome, probe.outcome);
    }
    if (attempt->target.aim == SEGUE_CASCADE_ACCURACY)
        trial->meets_goal = meets(attempt->target, trial->outcome);
    return SEGUE_OK;
}

/* Leaves in `probe` what `tune` needs. */
static segue_status validate(const struct attempt *attempt, struct probe *probe,
                             segue_cascade_trial *trial)
{
    *probe = (struct probe){0};
    if (attempt->target.aim != SEGUE_CASCADE_ACCURACY || is_simple(attempt->kind))
        return validate_tuning(attempt, trial);
    SEGUE_TRY(search(attempt, NULL, 0, 1, NO_NODE, probe, &(struct probe){0}));
    *trial = trial_of(attempt, probe);
    return SEGUE_OK;
}

static segue_status refuse_target(const struct attempt *attempt, segue_cascade_outcome nearest)
{
    if (attempt->target.aim == SEGUE_CASCADE_BUDGET)
        return segue_error_set(attempt->error, SEGUE_BAD_VALUE,
                               "the budget is %g, but the cheapest policy costs %g",
                               attempt->target.value, nearest.cost);
    return segue_error_set(attempt->error, SEGUE_BAD_VALUE,
                           "the accuracy floor is %g, but the best policy cross-validates at %.4f",
                           attempt->target.value, nearest.accuracy);
}

/* A node alone has nothing fitted to it, so its accuracy on the log needs no validation. */
static segue_cascade_trial best_single(const struct attempt *attempt)
{
    segue_cascade_trial best = {0};
    for (int32_t node = 0; node < attempt->fitter->graph.nodes; node++) {
        segue_cascade_outcome outcome = attempt->fitter->whole.singles[node];
        segue_cascade_trial trial = {true, meets(attempt->target, outcome), outcome};
        best = beats(attempt->target, trial, best) ? trial : best;
    }
    return best;
}

/* Validates the attempt's kind or, for SEGUE_CASCADE_BEST, every kind, and makes it the best one.
 * Of equals, the simpler wins. A floor that they miss is left to a single node. */
static segue_status choose_kind(struct attempt *attempt, struct probe *chosen,
                                segue_cascade_trial *trials)
{
    segue_cascade_kind wanted = attempt->kind, best = SEGUE_CASCADE_BEST;
    for (attempt->kind = SEGUE_CASCADE_SINGLE; attempt->kind < SEGUE_CASCADE_KINDS;
         attempt->kind++) {
        if (wanted != SEGUE_CASCADE_BEST && wanted != attempt->kind)
            continue;
        struct probe probe;
        SEGUE_TRY(validate(attempt, &probe, &trials[attempt->kind]));
        if (beats(attempt->target, trials[attempt->kind], trials[best])) {
            best = attempt->kind;
            *chosen = probe;
        }
    }
    attempt->kind = best;
    if (attempt->target.aim != SEGUE_CASCADE_ACCURACY || trials[best].meets_goal)
        return SEGUE_OK;
    segue_cascade_trial single = best_single(attempt);
    if (!single.meets_goal)
        return refuse_target(attempt, beats(attempt->target, single, trials[best])
                                          ? single.outcome
                                          : trials[best].outcome);
    attempt->kind = SEGUE_CASCADE_SINGLE;
    trials[SEGUE_CASCADE_SINGLE] = single;
    return SEGUE_OK;
}

/* `trials` is NULL if the caller has no use for them. */
static segue_status fit(struct attempt attempt, segue_cascade **policy, segue_cascade_trial *trials)
{
    segue_cascade_aim aim = attempt.target.aim;
    segue_cascade_trial unwanted[SEGUE_CASCADE_KINDS] = {0};
    struct probe probe = {0};
    if (trials || attempt.kind == SEGUE_CASCADE_BEST || aim == SEGUE_CASCADE_ACCURACY)
        SEGUE_TRY(choose_kind(&attempt, &probe, trials ? trials : unwanted));
    segue_sample *whole = &attempt.fitter->whole;
    SEGUE_TRY(tune(&attempt, whole, &probe));
    if (aim == SEGUE_CASCADE_BUDGET && !meets(attempt.target, probe.outcome))
        return refuse_target(&attempt, probe.outcome);
    SEGUE_TRY(make(&attempt, whole, probe.terms, policy));
    segue_cascade_fill(*policy, PART_ORDER, attempt.fitter->order);
    if (aim == SEGUE_CASCADE_LAMBDA || !is_simple(attempt.kind))
        (*policy)->info.lambda = lambda_of(probe.terms.price);
    return SEGUE_OK;
}

static segue_status check_kind(segue_cascade_kind kind, segue_error *error)
{
    if (segue_cascade_kind_name(kind))
        return SEGUE_OK;
    return segue_error_set(error, SEGUE_BAD_ARGUMENT, "kind is %d; expected 0 to %d", (int)kind,
                           SEGUE_CASCADE_KINDS - 1);
}

static segue_status check_goal(segue_cascade_goal goal, segue_error *error)
{
    static const char *const NAMES[] = {"lambda", "the budget", "the accuracy floor"};
    if ((unsigned)goal.aim > SEGUE_CASCADE_ACCURACY)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "aim is %d; expected lambda, a budget or an accuracy",
                               (int)goal.aim);
    double most = goal.aim == SEGUE_CASCADE_BUDGET ? MAX_MAGNITUDE : 1;
    if (!(goal.value >= 0 && goal.value <= most))
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "%s is %g; expected 0 to %g",
                               NAMES[goal.aim], goal.value, most);
    return check_kind(goal.kind, error);
}

segue_status segue_cascade_fit(segue_cascade_fitter *fitter, segue_cascade_goal goal,
                               segue_cascade **policy,
                               segue_cascade_trial trials[SEGUE_CASCADE_KINDS], segue_error *error)
{
    for (int kind = 0; trials && kind < SEGUE_CASCADE_KINDS; kind++)
        trials[kind] = (segue_cascade_trial){0};
    REQUIRE(policy, error);
    *policy = NULL;
    REQUIRE(fitter, error);
    SEGUE_TRY(check_goal(goal, error));
    segue_target target = target_of(goal.aim, goal.value, fitter->prices.prohibitive);
    SEGUE_TRY(fit((struct attempt){fitter, goal.kind, target, error}, policy, trials));
    if (goal.aim == SEGUE_CASCADE_LAMBDA)
        (*policy)->info.lambda = goal.value;
    return SEGUE_OK;
}

segue_status segue_cascade_frontier(segue_cascade_fitter *fitter, segue_cascade_kind kind,
                                    const segue_cascade_log *held_out,
                                    segue_cascade_point points[SEGUE_CASCADE_POINTS],
                                    segue_error *error)
{
    REQUIRE(fitter, error);
    REQUIRE(points, error);
    SEGUE_TRY(check_kind(kind, error));
    SEGUE_TRY(segue_cascade_check_log(held_out, fitter->graph.nodes, 1, error));
    for (int i = 0; i < SEGUE_CASCADE_POINTS; i++) {
        double price = segue_cascade_price_at(fitter->prices, i / (SEGUE_CASCADE_POINTS - 1.0));
        segue_cascade *policy;
        SEGUE_TRY(fit((struct attempt){fitter, kind, {SEGUE_CASCADE_LAMBDA, price}, error}, &policy,
                      NULL));
        points[i] = (segue_cascade_point){policy->info.kind, policy->info.lambda,
                                          segue_cascade_measure(policy, held_out, NULL)};
        segue_cascade_destroy(policy);
    }
    return SEGUE_OK;
}
