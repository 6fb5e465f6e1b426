/* The sizes and settings that users leave at 0. */
#ifndef SEGUE_SEGMENT_DEFAULTS_H
#define SEGUE_SEGMENT_DEFAULTS_H

#include "model.h"

segue_status segue_segment_complete_config(segue_segmenter *model, const segment_targets *targets);

void segue_segment_complete_training(const segue_segmenter *model, const segment_targets *targets,
                                     segue_segmenter_training_params *params);

/* The most positions of a record that one training sequence scores; a multiple of the stride. */
int64_t segue_segment_window(const segue_segmenter *model);

/* The share of segment_noise in training. */
double segue_segment_noise_share(const segue_segmenter *model);

#endif
