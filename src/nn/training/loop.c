/* The loop queues steps in bursts and waits after each, so that the device is hardly ever idle and
 * the host is never far ahead of it. */
#include "src/core/error.h"
#include "src/core/os.h"
#include "src/nn/training/trainer.h"

#include <inttypes.h>
#include <math.h>

static const double BURST_SECONDS = 0.2;
static const double USUAL_CHECKPOINT_SECONDS = 60;
static const double PACE_MEMORY_SECONDS = 20;

typedef struct run_state {
    segue_trainer *trainer;
    segue_training_loop loop;
    segue_training_progress *progress;
    int64_t burst_steps;
    double recent_seconds, recent_steps; /* fading sums, whose ratio is the pace */
    int64_t saved_step;
    double saved_at;
} run_state;

static segue_status check_loop(const run_state *run)
{
    const segue_training_loop *loop = &run->loop;
    if (loop->until < 0)
        return segue_error_set(run->trainer->error, SEGUE_BAD_ARGUMENT,
                               "until is %" PRId64 "; expected 0 or more", loop->until);
    if (!(loop->checkpoint_seconds >= 0))
        return segue_error_set(run->trainer->error, SEGUE_BAD_ARGUMENT,
                               "checkpoint_seconds is %g; expected 0 or more",
                               loop->checkpoint_seconds);
    return SEGUE_OK;
}

static segue_status resume(run_state *run)
{
    segue_trainer *trainer = run->trainer;
    const char *path = run->loop.checkpoint;
    run->saved_step = trainer->step == 0 ? 0 : -1;
    if (path && trainer->step == 0 && segue_os_look(path) != SEGUE_OS_NOTHING) {
        SEGUE_TRY(segue_trainer_load(trainer, path));
        run->saved_step = trainer->step;
    }
    run->saved_at = segue_os_seconds();
    return path ? segue_trainer_try_saving(trainer, path) : SEGUE_OK;
}

/* Weights whose latest loss was not finite may have diverged, so the older checkpoint stays. */
static segue_status save(run_state *run)
{
    if (!run->loop.checkpoint || run->saved_step == run->trainer->step || run->trainer->is_in_doubt)
        return SEGUE_OK;
    SEGUE_TRY(segue_trainer_save(run->trainer, run->loop.checkpoint));
    run->saved_step = run->trainer->step;
    run->saved_at = segue_os_seconds();
    return SEGUE_OK;
}

static segue_status take_step(const run_state *run)
{
    segue_trainer *trainer = run->trainer;
    segue_graph *graph = trainer->graphs[0].graph;
    segue_error error = {""};
    segue_status status =
        run->loop.fill ? run->loop.fill(run->loop.user, trainer->step, &graph, &error) : SEGUE_OK;
    if (status == SEGUE_OK)
        return segue_trainer_step(trainer, graph);
    if (!error.message[0])
        error = *trainer->error;
    return segue_error_set(trainer->error, status, "the data of step %" PRId64 ": %s",
                           trainer->step, error.message);
}

static uint64_t count_kernels(const run_state *run)
{
    return segue_context_usage(run->trainer->context).kernels_built;
}

static segue_status take_burst(run_state *run, int64_t last)
{
    segue_trainer *trainer = run->trainer;
    uint64_t kernels = count_kernels(run);
    int64_t first = trainer->step;
    double began = segue_os_seconds();
    do
        SEGUE_TRY(take_step(run));
    while (trainer->step < last && trainer->step - first < run->burst_steps &&
           segue_os_seconds() - began < BURST_SECONDS);
    SEGUE_TRY(segue_trainer_progress(trainer, run->progress));

    double seconds = segue_os_seconds() - began, steps = (double)(trainer->step - first);
    run->burst_steps = (int64_t)(steps * fmin(BURST_SECONDS / seconds, 4));
    /* Building kernels says nothing about the pace. */
    if (count_kernels(run) == kernels) {
        double kept = exp(-seconds / PACE_MEMORY_SECONDS);
        run->recent_seconds = kept * run->recent_seconds + seconds;
        run->recent_steps = kept * run->recent_steps + steps;
    }
    if (run->recent_steps > 0)
        run->progress->seconds_left = (double)(run->progress->steps - trainer->step) *
                                      run->recent_seconds / run->recent_steps;
    return SEGUE_OK;
}

segue_status segue_trainer_run(segue_trainer *trainer, const segue_training_loop *loop,
                               segue_training_progress *progress)
{
    segue_training_progress own;
    run_state run = {.trainer = trainer, .progress = progress ? progress : &own};
    if (loop)
        run.loop = *loop;
    SEGUE_TRY(segue_trainer_start(trainer));
    SEGUE_TRY(check_loop(&run));
    SEGUE_TRY(resume(&run));
    SEGUE_TRY(segue_trainer_progress(trainer, run.progress));

    int64_t last = run.progress->steps;
    if (run.loop.until > 0 && run.loop.until < last)
        last = run.loop.until;
    double interval =
        run.loop.checkpoint_seconds > 0 ? run.loop.checkpoint_seconds : USUAL_CHECKPOINT_SECONDS;
    while ((!run.loop.report || run.loop.report(run.loop.user, run.progress)) &&
           trainer->step < last) {
        SEGUE_TRY(take_burst(&run, last));
        if (segue_os_seconds() - run.saved_at >= interval)
            SEGUE_TRY(save(&run));
    }
    return save(&run);
}
