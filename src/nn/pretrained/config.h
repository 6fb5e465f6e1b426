/* Reading a model's config.json. */
#ifndef SEGUE_NN_CONFIG_H
#define SEGUE_NN_CONFIG_H

#include "src/nn/pretrained/architectures.h"

#include <segue/pretrained.h>

typedef struct model_config {
    segue_pretrained model;
    const model_architecture *architecture;
    bool has_qkv_bias;
} model_config;

segue_status segue_pretrained_read_config(const char *folder, model_config *config,
                                          segue_error *error);

#endif
