/* How many steps of training fit in a given time. */
#ifndef SEGUE_TOOL_INSERT_PACE_H
#define SEGUE_TOOL_INSERT_PACE_H

#include "lines.h"

/* Trains a scratch model for a moment, which also builds the kernels. At least 1. */
int64_t count_steps_within(double seconds, segue_context *context,
                           const segue_insertion_config *config, const struct lines *lines,
                           const segue_insertion_training_params *params);

#endif
