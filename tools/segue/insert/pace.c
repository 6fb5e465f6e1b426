#include "pace.h"

#include "device.h"

#include <math.h>

enum { SCRATCH_STEPS = 1000000, FIRST_STEPS = 2 };
static const double TIMED_SECONDS = 0.15, USED_SHARE = 0.97;

static segue_insertion_trainer *new_trainer(segue_context *context, segue_insertion_model *model,
                                            const struct lines *lines,
                                            const segue_insertion_training_params *params)
{
    segue_insertion_trainer *trainer;
    check(context,
          segue_insertion_trainer_create(model, lines->items, lines->count, params, &trainer));
    return trainer;
}

/* Destroys the trainer. The first steps build the kernels, and the next let the clock speed up. */
static double time_a_step(segue_context *context, segue_insertion_trainer *trainer)
{
    segue_training_loop loop = {.until = FIRST_STEPS};
    check(context, segue_insertion_train(trainer, &loop, NULL));
    double pace = INFINITY;
    for (int64_t steps = FIRST_STEPS, long_runs = 0; long_runs < 2;) {
        loop.until += steps;
        double began = now_ms();
        check(context, segue_insertion_train(trainer, &loop, NULL));
        double seconds = (now_ms() - began) / 1000;
        pace = fmin(pace, seconds / (double)steps);
        long_runs += seconds > TIMED_SECONDS / 2;
        steps = (int64_t)ceil(TIMED_SECONDS / pace);
    }
    segue_insertion_trainer_destroy(trainer);
    return pace;
}

int64_t count_steps_within(double seconds, segue_context *context,
                           const segue_insertion_config *config, const struct lines *lines,
                           const segue_insertion_training_params *params)
{
    segue_insertion_model *model;
    check(context, segue_insertion_create(context, config, params->seed, &model));
    segue_insertion_training_params scratch = *params;
    scratch.optimizer.steps = SCRATCH_STEPS;
    segue_insertion_trainer *trainer = new_trainer(context, model, lines, &scratch);
    double share = segue_insertion_trainer_describe(trainer)->uniform_share;
    double pace = time_a_step(context, trainer);
    /* Those were steps with a uniform order, which are cheaper than the ones that follow. */
    if (config->order == SEGUE_ORDER_LEARNED && share > 0 && share < 1) {
        scratch.uniform_share = SEGUE_NONE;
        trainer = new_trainer(context, model, lines, &scratch);
        pace = share * pace + (1 - share) * time_a_step(context, trainer);
    }
    segue_insertion_destroy(model);
    return (int64_t)fmin(fmax(USED_SHARE * seconds / pace, 1), SEGUE_TRAINING_MAX_STEPS);
}
