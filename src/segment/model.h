#ifndef SEGUE_SEGMENT_MODEL_H
#define SEGUE_SEGMENT_MODEL_H

#include "src/core/error.h"
#include "src/core/sizes.h"
#include "src/core/work.h"
#include "src/nn/model_file.h"
#include "targets.h"

/* The parameters whose names begin so are counted from the training records, and not trained. */
#define PRIOR "prior."

enum { SCORER_SIZES = 5 };

struct segue_segmenter {
    segue_context *context;
    segue_error *error; /* the context's */
    segue_segmenter_config config;
    segment_grammar grammar;
    segue_weights *weights;
    float *scaling;      /* of values: each column's mean, then one over each one's deviation */
    int32_t *token_rows; /* of tokens: each one's row of the embedding, or -1 if it was not seen */
    int64_t seen_tokens;
    struct segment_scorer *scorers[SCORER_SIZES]; /* from earlier predictions, or NULL */
};

/* A list, for free(), of the model's config, `more` and then the caller's notes. */
segue_status segue_segment_make_notes(const segue_segmenter *model, const nn_settings *more,
                                      const segue_note *given, segue_note **notes);

static inline bool reads_dna(const segue_segmenter_config *config)
{
    return config->input == SEGUE_INPUT_DNA || config->input == SEGUE_INPUT_GENES;
}

static inline bool is_on_cpu(const segue_segmenter *model)
{
    return segue_context_device(model->context)->kind == SEGUE_DEVICE_CPU;
}

/* The rows of the Semi-CRF's duration table. */
static inline int64_t duration_steps(const segue_segmenter *model)
{
    return (int64_t)most(divide_up(model->config.durations, model->grammar.stride),
                         model->grammar.least_steps);
}

/* Positions that are added where an end may cut a segment. They have no scores, so the scan sums
 * over where the segment really begins or ends, by the durations alone. */
static inline int64_t margin_of(const segue_segmenter *model)
{
    return duration_steps(model) * model->grammar.stride;
}

#endif
