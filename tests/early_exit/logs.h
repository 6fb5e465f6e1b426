/* Generated logs of logits, and plain float64 readings of them. */
#ifndef TESTS_EARLY_EXIT_LOGS_H
#define TESTS_EARLY_EXIT_LOGS_H

#include <segue/early_exit.h>

/* The evidence for the label grows from exit to exit, at a pace of each sample's own. A `hopeless`
 * share of the samples get none, and give that away by logits that are nearly flat. */
segue_exit_log make_log(uint64_t seed, int64_t samples, int64_t exits, int64_t classes,
                        double hopeless);
void free_log(segue_exit_log *log);

float *row_of(const segue_exit_log *log, int64_t sample, int64_t exit);

/* The first of the largest. */
int32_t answer_of(const float *logits, int64_t classes);

/* The softmax of the logits times `scale`, from the largest down. To be freed. */
double *sorted_probabilities(const float *logits, int64_t classes, double scale);

void require_fine(segue_status status, const segue_error *error);
void expect_refused(segue_status status, const segue_error *error, segue_status expected,
                    const char *cause);

#endif
