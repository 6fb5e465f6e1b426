#include "frequencies.h"

#include <math.h>

void expect_frequencies(const segue_context *context, const char *name, const double *weights,
                        const double *seen, size_t outcomes)
{
    double total = 0, draws = 0, impossible = 0;
    for (size_t i = 0; i < outcomes; i++) {
        total += weights[i];
        draws += seen[i];
        impossible += weights[i] == 0 ? seen[i] : 0;
    }
    double statistic = 0, classes = 1, rare_expected = 0, rare_seen = 0;
    for (size_t i = 0; i < outcomes; i++) {
        double expected = weights[i] / total * draws;
        if (expected >= 10) {
            statistic += pow(seen[i] - expected, 2) / expected;
            classes++;
        } else {
            rare_expected += expected;
            rare_seen += seen[i];
        }
    }
    statistic += pow(rare_seen - rare_expected, 2) / fmax(rare_expected, 10);
    double bound = classes + 2 * sqrt(14 * classes) + 28; /* Laurent and Massart's */
    cr_expect(draws > 0 && impossible == 0 && statistic < bound,
              "%s: %s: of %g draws %g are impossible, and chi-square is %g in %g classes",
              device_id(context), name, draws, impossible, statistic, classes);
}
