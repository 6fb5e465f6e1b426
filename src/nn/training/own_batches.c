#include "own_batches.h"

#include "src/core/error.h"

segue_status segue_nn_check_no_average(const segue_trainer_params *params, segue_error *error)
{
    if (params->average_decay != 0 && params->average_decay != SEGUE_NONE)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "average_decay is %g; expected 0, as no moving average is kept",
                               params->average_decay);
    return SEGUE_OK;
}

typedef struct run_state {
    nn_batches batches;
    segue_training_loop given;
} run_state;

static segue_status fill(void *user, int64_t step, segue_graph **graph, segue_error *error)
{
    const run_state *run = user;
    return run->batches.fill(run->batches.user, step, graph, error);
}

static bool report(void *user, const segue_training_progress *progress)
{
    const run_state *run = user;
    if (run->batches.reach)
        run->batches.reach(run->batches.user, progress->step);
    return !run->given.report || run->given.report(run->given.user, progress);
}

segue_status segue_nn_train_on(segue_trainer *trainer, nn_batches batches,
                               const segue_training_loop *loop, segue_training_progress *progress,
                               segue_error *error)
{
    run_state run = {batches, loop ? *loop : (segue_training_loop){0}};
    if (run.given.fill)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "loop.fill is given; expected NULL");
    segue_training_loop own = run.given;
    own.fill = fill;
    own.report = report;
    own.user = &run;
    return segue_trainer_run(trainer, &own, progress);
}
