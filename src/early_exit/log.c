#include "src/early_exit/log.h"

#include "src/core/error.h"

#include <inttypes.h>
#include <math.h>

static segue_status check_count(const char *name, int64_t count, int least, int most,
                                segue_error *error)
{
    if (count >= least && count <= most)
        return SEGUE_OK;
    return segue_error_set(error, count < least ? SEGUE_BAD_ARGUMENT : SEGUE_PAST_LIMIT,
                           "the number of %s is %" PRId64 "; expected %d to %d", name, count, least,
                           most);
}

static segue_status check_costs(const segue_exit_log *log, segue_error *error)
{
    for (int64_t exit = 0; exit < log->exits; exit++) {
        double cost = cost_of(log, exit);
        if (!(isfinite(cost) && cost >= 0))
            return segue_error_set(
                error, SEGUE_BAD_ARGUMENT,
                "costs[%" PRId64 "] is %g; expected a finite number, not negative", exit, cost);
        if (exit > 0 && cost < cost_of(log, exit - 1))
            return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                                   "costs[%" PRId64 "] is %g, below the %g before it; an exit's "
                                   "cost includes all that runs before it",
                                   exit, cost, cost_of(log, exit - 1));
    }
    return SEGUE_OK;
}

static segue_status check_logits(const segue_exit_log *log, int64_t sample, int64_t exit,
                                 segue_error *error)
{
    const float *logits = logits_of(log, sample, exit);
    bool any_possible = false;
    for (int64_t c = 0; c < log->classes; c++) {
        if (!(logits[c] < INFINITY))
            return segue_error_set(error, SEGUE_BAD_VALUE,
                                   "logits[%" PRId64 ", %" PRId64 ", %" PRId64
                                   "] is %s; expected a finite number or -inf",
                                   sample, exit, c, isnan(logits[c]) ? "NaN" : "+inf");
        any_possible |= logits[c] > -INFINITY;
    }
    if (any_possible)
        return SEGUE_OK;
    return segue_error_set(error, SEGUE_BAD_VALUE,
                           "logits[%" PRId64 ", %" PRId64 "] is all -inf, which is no distribution",
                           sample, exit);
}

segue_status segue_exit_log_check(const segue_exit_log *log, segue_error *error)
{
    if (!log)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "log is NULL");
    SEGUE_TRY(check_count("samples", log->samples, 1, SEGUE_EXIT_MAX_SAMPLES, error));
    SEGUE_TRY(check_count("exits", log->exits, 1, SEGUE_EXIT_MAX_EXITS, error));
    SEGUE_TRY(check_count("classes", log->classes, 2, SEGUE_EXIT_MAX_CLASSES, error));
    if (!log->logits || !log->labels)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "%s is NULL",
                               log->logits ? "labels" : "logits");
    SEGUE_TRY(check_costs(log, error));
    for (int64_t sample = 0; sample < log->samples; sample++) {
        if (log->labels[sample] < 0 || log->labels[sample] >= log->classes)
            return segue_error_set(error, SEGUE_BAD_VALUE,
                                   "labels[%" PRId64 "] is %" PRId32
                                   "; expected a class from 0 to %" PRId64,
                                   sample, log->labels[sample], log->classes - 1);
        for (int64_t exit = 0; exit < log->exits; exit++)
            SEGUE_TRY(check_logits(log, sample, exit, error));
    }
    return SEGUE_OK;
}

segue_status segue_exit_check_log_of(const segue_exit_log *log, int64_t exits, int64_t classes,
                                     segue_error *error)
{
    if (log && (log->exits != exits || log->classes != classes))
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "the log has %" PRId64 " exits and %" PRId64
                               " classes; expected the %" PRId64 " and %" PRId64 " of fitting",
                               log->exits, log->classes, exits, classes);
    return segue_exit_log_check(log, error);
}
