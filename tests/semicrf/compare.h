/* Holds a device's results to the documented accuracy. */
#ifndef TESTS_SEMICRF_COMPARE_H
#define TESTS_SEMICRF_COMPARE_H

#include "call.h"

/* What a failure is reported against. */
typedef struct subject {
    const segue_context *context;
    const problem *p;
    enum op op;
} subject;

/* The error allowed in a sequence's log Z or path score. */
double total_tolerance(const problem *p, int64_t sequence, double value);
double marginal_tolerance(const problem *p);

/* Fails the test, naming the device, problem, operation and element, unless `got` is close enough.
 * Infinities must be equal. Returns whether it was, so that a loop can stop at its first failure.
 */
bool expect_close(subject s, const char *name, segue_shape shape, int64_t index, double got,
                  double expected, double tolerance);
bool expect_total(subject s, int64_t sequence, double got, double expected);

/* Compares two device runs. Both pointers are to the sequence's first position. */
void expect_similar_marginals(subject s, int64_t sequence, const double *got, const double *other);

/* Label marginals lie in [0, 1] and sum to 1, or to 0 in an impossible sequence. */
void expect_distributions(subject s, const double *marginals, const double *log_z);

/* Compares whichever outputs are present; for DECODE all must be. */
void expect_matches(subject s, const results *got, const results *expected);

/* The same, with the reference's results. */
void expect_correct(subject s, const results *got);

/* Compares bit for bit whichever outputs `got` has. */
void expect_identical(subject s, const results *got, const results *expected);

/* No call so far has needed more working memory than this problem is allowed. */
void expect_bounded_memory(const segue_context *context, const problem *p);

void expect_op_agrees(segue_context *context, const problem *p, enum op op, call_options options);
void expect_repeatable(segue_context *context, const problem *p, enum op op);

/* Runs every operation and compares it with the reference. These free the problem. */
void expect_agreement(segue_context *context, problem p);
void expect_agreement_with(segue_context *context, problem p, call_options options);

typedef struct chunk_counts {
    int32_t chunks, reruns;
} chunk_counts;

/* These also expect the scans to have been parallel in time. */
chunk_counts expect_op_agrees_in_chunks(segue_context *context, const problem *p, enum op op,
                                        call_options options);
void expect_agreement_in_chunks(segue_context *context, problem p, call_options options);

#endif
