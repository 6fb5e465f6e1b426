/* Small segmenters, and their predictions. The calls end the test if they fail. */
#ifndef TESTS_SEGMENT_MODELS_H
#define TESTS_SEGMENT_MODELS_H

#include "../devices.h"
#include "corpus.h"

/* The tests keep to these sizes, so that they share kernels. */
segue_segmenter_config small_config(segue_segmenter_input input);

segue_segmenter *new_model(segue_context *context, segue_segmenter_config config,
                           const corpus *set);

/* Made for generated records, with random values for all that is trained. The seed decides it. */
segue_segmenter *noisy_model(segue_context *context, segue_segmenter_config config, uint64_t seed);

/* Sets all of a parameter. */
void fill_parameter(segue_segmenter *model, const char *name, float value);

segue_training_progress train(segue_segmenter *model, const corpus *set,
                              segue_segmenter_training_params params);

typedef struct prediction {
    segue_segment *segments;
    int64_t count;
    float *marginals; /* [length, labels] */
} prediction;

/* One for each record. It checks that the segments cover it, and that the marginals sum to 1. */
prediction *predict(segue_segmenter *model, const segue_segmenter_record *records, int64_t count);
void free_predictions(prediction *found, int64_t count);

void expect_same(const segue_segmenter *model, const prediction *first, const prediction *second,
                 double tolerance);

/* The share of the records' positions that the model labels rightly. */
double accuracy_of(segue_segmenter *model, const corpus *set);

#endif
