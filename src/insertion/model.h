#ifndef SEGUE_INSERTION_MODEL_H
#define SEGUE_INSERTION_MODEL_H

#include "src/core/error.h"
#include "src/core/sizes.h"
#include "src/core/work.h"

#include <segue/insertion.h>

struct segue_insertion_model {
    segue_context *context;
    segue_error *error; /* the context's */
    segue_insertion_config config;
    segue_weights *weights;
    struct insertion_rounds *rounds; /* from earlier generation, or NULL */
};

/* A whole number of a config, under the name that messages and files give it. */
typedef struct insertion_setting {
    const char *name;
    int64_t value, low, high;
    bool is_size; /* and so `high` is a limit */
} insertion_setting;

enum { INSERTION_SETTINGS = 13 };

typedef struct insertion_settings {
    insertion_setting list[INSERTION_SETTINGS];
} insertion_settings;

insertion_settings segue_insertion_settings_of(const segue_insertion_config *config);
segue_insertion_config segue_insertion_config_of(const insertion_settings *settings);

segue_status segue_insertion_check_setting(insertion_setting setting, segue_error *error);

/* Makes a model around weights, which it then owns, even after a failure. It adds the parameters
 * that they lack. */
segue_status segue_insertion_assemble(segue_context *context, const segue_insertion_config *config,
                                      segue_weights *weights, segue_insertion_model **model);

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
