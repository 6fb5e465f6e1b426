/* What the graphs of a training step have room for. */
#ifndef SEGUE_INSERTION_STEP_SIZES_H
#define SEGUE_INSERTION_STEP_SIZES_H

#include "batch.h"

/* For a mean of `batch` examples, of any length that the census has. */
insertion_sizes segue_insertion_step_sizes(const insertion_census *census, int64_t batch,
                                           int64_t draws_each);

/* Sequences are padded to the longest, so a few very long examples would slow every step. This
 * shrinks the sizes for the steps without them, or returns false if that would save little. */
bool segue_insertion_shorten_step(const segue_insertion_example *examples,
                                  const insertion_census *census, insertion_sizes *sizes);

#endif
