/* Policies of random numbers, which reach more corners than fitted ones, and a float64 reference of
 * what they decide. */
#ifndef TESTS_EARLY_EXIT_POLICIES_H
#define TESTS_EARLY_EXIT_POLICIES_H

#include "logs.h"
#include "src/early_exit/policy.h"

segue_exit_policy *random_policy(segue_exit_rule rule, int32_t exits, int32_t classes,
                                 uint64_t seed);

struct verdict {
    bool stop;
    int32_t answer;
    bool is_close; /* so that rounding may decide it */
};

/* At one exit, as if the sample had not stopped before. */
struct verdict expected_verdict(const segue_exit_policy *policy, const segue_exit_log *log,
                                int64_t sample, int64_t exit);

#endif
