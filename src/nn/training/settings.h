/* A trainer's numbers, checked and with the defaults filled in. */
#ifndef SEGUE_NN_TRAINING_SETTINGS_H
#define SEGUE_NN_TRAINING_SETTINGS_H

#include <segue/training.h>

typedef enum nn_setting {
    NN_STEPS,
    NN_LEARNING_RATE,
    NN_WARM_UP_STEPS,
    NN_FINAL_SHARE,
    NN_BETA1,
    NN_BETA2,
    NN_EPSILON,
    NN_WEIGHT_DECAY,
    NN_CLIP,
    NN_AVERAGE_DECAY,
    NN_GROWTH_STEPS,
    NN_SETTING_COUNT,
} nn_setting;

/* Here 0 is a true 0, or none. */
typedef struct nn_settings {
    double of[NN_SETTING_COUNT];
} nn_settings;

/* Its field's name in segue_trainer_params. */
const char *segue_setting_name(nn_setting setting);

segue_status segue_settings_resolve(const segue_trainer_params *params, nn_settings *settings,
                                    segue_error *error);

#endif
