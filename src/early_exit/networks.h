/* Training the meta-classifiers. */
#ifndef SEGUE_EARLY_EXIT_NETWORKS_H
#define SEGUE_EARLY_EXIT_NETWORKS_H

#include "src/early_exit/policy.h"

/* Fills the tables of an EEFP policy whose scales are set. `scores` gets what each sample scores
 * under the network that never saw it, so that thresholds set on them hold for new samples. It and
 * `correct` are [samples, exits]. A failure's message is the context's. */
segue_status segue_exit_train_networks(segue_context *context, const segue_exit_log *log,
                                       const bool *correct, uint64_t seed,
                                       segue_exit_policy *policy, double *scores);

#endif
