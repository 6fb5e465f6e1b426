/* Checking and reading a log of logits. */
#ifndef SEGUE_EARLY_EXIT_LOG_H
#define SEGUE_EARLY_EXIT_LOG_H

#include <segue/early_exit.h>

/* segue_exit_log_check, for a log that must be of the network that something was fitted to. */
segue_status segue_exit_check_log_of(const segue_exit_log *log, int64_t exits, int64_t classes,
                                     segue_error *error);

static inline const float *logits_of(const segue_exit_log *log, int64_t sample, int64_t exit)
{
    return log->logits + (sample * log->exits + exit) * log->classes;
}

static inline double cost_of(const segue_exit_log *log, int64_t exit)
{
    return log->costs ? log->costs[exit] : (double)(exit + 1) / (double)log->exits;
}

/* The first of the largest. */
static inline int32_t top_class(const float *logits, int64_t classes)
{
    int32_t top = 0;
    for (int32_t c = 1; c < classes; c++)
        top = logits[c] > logits[top] ? c : top;
    return top;
}

#endif
