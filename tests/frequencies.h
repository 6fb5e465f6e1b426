/* Pearson's test of how often outcomes were seen. */
#ifndef TESTS_FREQUENCIES_H
#define TESTS_FREQUENCIES_H

#include "devices.h"

/* `seen` counts draws from `weights`, which need not sum to 1. Rare outcomes are pooled, and none
 * of weight 0 may have been seen. A right sampler fails for one seed in a million. */
void expect_frequencies(const segue_context *context, const char *name, const double *weights,
                        const double *seen, size_t outcomes);

#endif
