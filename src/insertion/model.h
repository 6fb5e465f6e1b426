#ifndef SEGUE_INSERTION_MODEL_H
#define SEGUE_INSERTION_MODEL_H

#include "src/core/error.h"
#include "src/core/sizes.h"
#include "src/core/work.h"
#include "src/nn/model_file.h"

#include <segue/insertion.h>

struct segue_insertion_model {
    segue_context *context;
    segue_error *error; /* the context's */
    segue_insertion_config config;
    segue_weights *weights;
    struct insertion_rounds *rounds; /* from earlier generation, or NULL */
};

/* A list, for free(), of the model's config, `more` and then the caller's notes. */
segue_status segue_insertion_make_notes(const segue_insertion_model *model, const nn_settings *more,
                                        const segue_note *given, segue_note **notes);

static inline bool insertion_is_on_cpu(const segue_context *context)
{
    return segue_context_device(context)->kind == SEGUE_DEVICE_CPU;
}

static inline int64_t insertion_content_width(const segue_insertion_config *config)
{
    return config->vocabulary + (config->stop == SEGUE_STOP_BY_CLASSIFIER);
}

/* The most rows of a batch whose widest array still fits the device. */
uint64_t segue_insertion_most_rows(const segue_insertion_model *model);

#endif
