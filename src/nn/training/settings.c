#include "src/nn/training/settings.h"

#include "src/core/error.h"

#include <math.h>

#define MAX_STEPS SEGUE_TRAINING_MAX_STEPS
#define MAX_DECAY 0.999999 /* a smaller share than this leaves is lost in float32 sums */

static const struct rule {
    const char *name;
    double usual, low, high;
    bool may_be_none;
} RULES[NN_SETTING_COUNT] = {
    [NN_STEPS] = {"steps", 1000, 1, MAX_STEPS, false},
    [NN_LEARNING_RATE] = {"learning_rate", 1e-3, 1e-30, 1e30, false},
    [NN_WARM_UP_STEPS] = {"warm_up_steps", 0, 1, MAX_STEPS, true},
    [NN_FINAL_SHARE] = {"final_share", 0.1, 0, 1, true},
    [NN_BETA1] = {"beta1", 0.9, 0, MAX_DECAY, true},
    [NN_BETA2] = {"beta2", 0.999, 0, MAX_DECAY, true},
    [NN_EPSILON] = {"epsilon", 1e-8, 1e-30, 1e30, false},
    [NN_WEIGHT_DECAY] = {"weight_decay", 0.01, 0, 1e30, true},
    [NN_CLIP] = {"clip", 1, 1e-30, 1e30, true},
    [NN_AVERAGE_DECAY] = {"average_decay", 0, 0, MAX_DECAY, true},
    [NN_GROWTH_STEPS] = {"growth_steps", 2000, 1, MAX_STEPS, false},
};

const char *segue_setting_name(nn_setting setting)
{
    return RULES[setting].name;
}

static segue_status resolve(const struct rule *rule, double *value, segue_error *error)
{
    if (*value == 0)
        *value = rule->usual;
    else if (*value == SEGUE_NONE && rule->may_be_none)
        *value = 0;
    else if (!(*value >= rule->low && *value <= rule->high))
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "%s is %.10g; expected %.10g to %.10g%s",
                               rule->name, *value, rule->low, rule->high,
                               rule->may_be_none ? ", or SEGUE_NONE" : "");
    return SEGUE_OK;
}

segue_status segue_settings_resolve(const segue_trainer_params *params, nn_settings *settings,
                                    segue_error *error)
{
    *settings = (nn_settings){{
        [NN_STEPS] = (double)params->steps,
        [NN_LEARNING_RATE] = params->learning_rate,
        [NN_WARM_UP_STEPS] = (double)params->warm_up_steps,
        [NN_FINAL_SHARE] = params->final_share,
        [NN_BETA1] = params->beta1,
        [NN_BETA2] = params->beta2,
        [NN_EPSILON] = params->epsilon,
        [NN_WEIGHT_DECAY] = params->weight_decay,
        [NN_CLIP] = params->clip,
        [NN_AVERAGE_DECAY] = params->average_decay,
        [NN_GROWTH_STEPS] = (double)params->growth_steps,
    }};
    double *values = settings->of;
    for (int setting = 0; setting < NN_SETTING_COUNT; setting++)
        SEGUE_TRY(resolve(&RULES[setting], &values[setting], error));
    if (params->warm_up_steps == 0)
        values[NN_WARM_UP_STEPS] = floor(values[NN_STEPS] / 20);
    if (values[NN_WARM_UP_STEPS] > values[NN_STEPS])
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "warm_up_steps is %.0f; expected at most the %.0f steps",
                               values[NN_WARM_UP_STEPS], values[NN_STEPS]);
    return SEGUE_OK;
}
