#include "src/early_exit/fitter.h"

#include "src/core/error.h"
#include "src/early_exit/networks.h"
#include "src/early_exit/scores.h"

#include <inttypes.h>
#include <stdlib.h>

enum { USUAL_TOP = 5, USUAL_HIDDEN = 8 };
/* With fewer samples to a class, its own calibration adds more noise than it removes bias. */
enum { CLASS_SAMPLES = 100 };
enum { ALL_RULES = (1 << SEGUE_EXIT_RULES) - 1 };

segue_status segue_exit_line_create(const segue_exit_log *log, exit_line *line, segue_error *error)
{
    size_t count = (size_t)(log->samples * log->exits);
    *line = (exit_line){.exits = (int32_t)log->exits,
                        .samples = log->samples,
                        .predictions = calloc(count, sizeof *line->predictions),
                        .correct = calloc(count, sizeof *line->correct),
                        .scores = calloc(count, sizeof *line->scores)};
    if (!line->predictions || !line->correct || !line->scores)
        return segue_error_no_host_memory(error);
    for (int64_t exit = 0; exit < log->exits; exit++)
        line->costs[exit] = cost_of(log, exit) - (exit > 0 ? cost_of(log, exit - 1) : 0);
    for (int64_t sample = 0, at = 0; sample < log->samples; sample++)
        for (int64_t exit = 0; exit < log->exits; exit++, at++) {
            line->predictions[at] = top_class(logits_of(log, sample, exit), log->classes);
            line->correct[at] = line->predictions[at] == log->labels[sample];
        }
    return SEGUE_OK;
}

void segue_exit_line_free(exit_line *line)
{
    free(line->predictions);
    free(line->correct);
    free(line->scores);
}

void segue_exit_read_scores(const segue_exit_policy *policy, const segue_exit_log *log,
                            double *scores)
{
    segue_exit_state state = {0};
    for (int64_t sample = 0; sample < log->samples; sample++)
        for (int64_t exit = 0; exit < log->exits; exit++)
            *scores++ =
                segue_exit_pass_gate(&policy->gates[exit], &state, logits_of(log, sample, exit));
}

static segue_status check_size(const char *name, int32_t size, int most, segue_error *error)
{
    if (size >= 0 && size <= most)
        return SEGUE_OK;
    return segue_error_set(error, size < 0 ? SEGUE_BAD_ARGUMENT : SEGUE_PAST_LIMIT,
                           "%s is %" PRId32 "; expected 1 to %d, or 0 for the default", name, size,
                           most);
}

static segue_status check_arguments(const segue_exit_log *log, const segue_exit_params *params,
                                    segue_error *error)
{
    SEGUE_TRY(segue_exit_log_check(log, error));
    if (log->exits < 2)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "the log has one exit; a policy needs two or more");
    if (log->samples < SEGUE_CASCADE_MIN_ROWS)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "too few samples: the log has %" PRId64 "; fitting needs %d",
                               log->samples, SEGUE_CASCADE_MIN_ROWS);
    if (params->rules > ALL_RULES)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "rules is %#x; expected only the bits of segue_exit_rule",
                               params->rules);
    SEGUE_TRY(check_size("top", params->top, SEGUE_EXIT_MAX_TOP, error));
    return check_size("hidden", params->hidden, SEGUE_EXIT_MAX_HIDDEN, error);
}

struct lesson {
    segue_context *context;
    const segue_exit_log *log;
    uint64_t seed;
    float scales[SEGUE_EXIT_MAX_EXITS]; /* 0 until they are needed */
};

static segue_status learn_scores(struct lesson *lesson, const exit_line *line, exit_source *source,
                                 segue_error *error)
{
    segue_exit_policy *scorer = source->scorer;
    for (int32_t exit = 0; exit < line->exits && scorer->rule != SEGUE_EXIT_CONFIDENCE; exit++) {
        if (lesson->scales[exit] == 0)
            lesson->scales[exit] = (float)(1 / segue_exit_temperature(lesson->log, exit));
        scorer->gates[exit].scale = lesson->scales[exit];
    }
    if (!has_networks(scorer->rule)) {
        segue_exit_read_scores(scorer, lesson->log, source->scores);
        return SEGUE_OK;
    }
    segue_status status = segue_exit_train_networks(lesson->context, lesson->log, line->correct,
                                                    lesson->seed, scorer, source->scores);
    return status == SEGUE_OK
               ? status
               : segue_error_set(error, status, "%s", segue_context_error(lesson->context));
}

static segue_status learn(struct lesson *lesson, segue_exit_fitter *fitter, segue_exit_rule rule,
                          segue_error *error)
{
    const exit_line *line = &fitter->line;
    exit_source *source = &fitter->sources[rule];
    source->scores = calloc((size_t)(line->samples * line->exits), sizeof *source->scores);
    if (!source->scores)
        return segue_error_no_host_memory(error);
    SEGUE_TRY(segue_exit_policy_create(rule, fitter->sizes, &source->scorer, error));
    SEGUE_TRY(learn_scores(lesson, line, source, error));
    segue_cascade_graph graph = graph_of(line);
    segue_cascade_log log = cascade_log_of(line, source->scores);
    /* With one seed the rules are compared on the same folds. */
    segue_cascade_params params = {.ignore_classes = line->samples <
                                                     (int64_t)CLASS_SAMPLES * fitter->sizes.classes,
                                   .seed = lesson->seed};
    return segue_cascade_fitter_create(&graph, &log, &params, &source->tuner, error);
}

static segue_status prepare(segue_context *context, const segue_exit_log *log,
                            segue_exit_params params, segue_exit_fitter *fitter, segue_error *error)
{
    int32_t top = params.top ? params.top : USUAL_TOP, classes = (int32_t)log->classes;
    fitter->rules =
        params.rules && !(params.rules >> SEGUE_EXIT_BEST & 1) ? params.rules : ALL_RULES;
    fitter->sizes =
        (exit_sizes){(int32_t)log->exits, classes, top < classes ? top : classes,
                     .hidden = EXIT_FOLDS * (params.hidden ? params.hidden : USUAL_HIDDEN)};
    for (segue_exit_rule rule = SEGUE_EXIT_BEST + 1; rule < SEGUE_EXIT_RULES; rule++)
        if (offers(fitter, rule) && has_networks(rule) && !context)
            return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                                   "context is NULL, but the rule %s is trained on a device",
                                   segue_exit_rule_name(rule));
    SEGUE_TRY(segue_exit_line_create(log, &fitter->line, error));
    struct lesson lesson = {context, log, .seed = params.seed};
    for (segue_exit_rule rule = SEGUE_EXIT_BEST + 1; rule < SEGUE_EXIT_RULES; rule++)
        if (offers(fitter, rule) && !fitter->sources[source_of(rule)].tuner)
            SEGUE_TRY(learn(&lesson, fitter, source_of(rule), error));
    return SEGUE_OK;
}

segue_status segue_exit_fitter_create(segue_context *context, const segue_exit_log *log,
                                      const segue_exit_params *params, segue_exit_fitter **fitter,
                                      segue_error *error)
{
    if (!fitter)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "fitter is NULL");
    *fitter = NULL;
    segue_exit_params settings = params ? *params : (segue_exit_params){0};
    SEGUE_TRY(check_arguments(log, &settings, error));
    segue_exit_fitter *made = calloc(1, sizeof *made);
    segue_status status =
        made ? prepare(context, log, settings, made, error) : segue_error_no_host_memory(error);
    if (status == SEGUE_OK)
        *fitter = made;
    else
        segue_exit_fitter_destroy(made);
    return status;
}

void segue_exit_fitter_destroy(segue_exit_fitter *fitter)
{
    if (!fitter)
        return;
    for (exit_source *source = fitter->sources; source < fitter->sources + SEGUE_EXIT_RULES;
         source++) {
        segue_cascade_fitter_destroy(source->tuner);
        segue_exit_policy_destroy(source->scorer);
        free(source->scores);
    }
    segue_exit_line_free(&fitter->line);
    free(fitter);
}
