#ifndef SEGUE_EARLY_EXIT_SCORES_H
#define SEGUE_EARLY_EXIT_SCORES_H

#include "src/early_exit/log.h"

/* Both arrays are [samples, exits], and may be the same. */
void segue_exit_mark_targets(const bool *correct, int64_t samples, int64_t exits, bool *targets);

/* Of `count` scores and targets, each `stride` apart. NaN if all the targets are equal. */
segue_status segue_exit_auroc(const double *scores, const bool *targets, int64_t count,
                              int64_t stride, double *auroc, segue_error *error);

/* For a log that has been checked. */
double segue_exit_temperature(const segue_exit_log *log, int64_t exit);

#endif
