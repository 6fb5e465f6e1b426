#include "training.h"

#include "device.h"
#include "report.h"
#include "temporaries.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void parse_positive(const char *name, const char *text, double *number)
{
    if (!text)
        return;
    char *end;
    *number = strtod(text, &end);
    if (*end || !isfinite(*number) || *number <= 0)
        fail_usage("--%s is '%s'; expected a positive number", name, text);
}

/* Hours of training should not end in a file that cannot be written. */
static void check_out(const char *out, const char *checkpoint)
{
    struct stat facts;
    if (checkpoint && strcmp(out, checkpoint) == 0)
        fail_usage("--out and --checkpoint are both %s; expected two files", out);
    if (stat(out, &facts) == 0 && S_ISDIR(facts.st_mode))
        fail("cannot write %s: it is a folder", out);
    char *copy = format_text("%s", out), *folder = format_text("%s/", dirname(copy));
    if (access(folder, W_OK) != 0)
        fail("cannot write %s: %s", out, strerror(errno));
    free(folder);
    free(copy);
}

void training_begin(struct training *training, const struct invocation *call,
                    const struct command_option *own, size_t own_count)
{
    uint64_t steps = (uint64_t)training->params.steps;
    const char *rate = NULL, *interval = NULL, *precision, *progress, *device;
    char *steps_help = format_text("how many steps to take (default: %" PRIu64 ")", steps);
    const struct command_option shared[] = {
        {"out", "FILE", "where the model is saved", training->needs_out, .text = &training->out},
        {"steps", "N", steps_help, .number = &steps},
        {"rate", "R", "the peak learning rate", .text = &rate},
        precision_option(&precision),
        {"checkpoint", "FILE",
         "resumed if it is there, and kept (default: a temporary one beside --out)",
         .text = &training->loop.checkpoint},
        {"save-every", "S", "seconds between checkpoints (default: 60)", .text = &interval},
        progress_option(&progress),
        device_option(&device),
        seed_option(&training->graph_params.seed),
        json_option(&training->json),
    };
    parse_joined_arguments(call, own, own_count, shared, COUNT_OF(shared));
    free(steps_help);

    if (steps < 1 || steps > SEGUE_TRAINING_MAX_STEPS)
        fail_usage("--steps is %" PRIu64 "; expected 1 to %d", steps, SEGUE_TRAINING_MAX_STEPS);
    training->params.steps = (int64_t)steps;
    parse_positive("rate", rate, &training->params.learning_rate);
    parse_positive("save-every", interval, &training->loop.checkpoint_seconds);
    training->graph_params.precision = parse_precision(precision);
    training->progress = progress_begin(progress);
    training->progress.task = call->argv[0];
    if (training->out)
        check_out(training->out, training->loop.checkpoint);
    if (training->out && !training->loop.checkpoint)
        training->loop.checkpoint = training->own_checkpoint =
            format_text("%s.checkpoint", training->out);

    temporaries_watch();
    training->context = open_device(device);
}

/* The library has one `user` for both callbacks. */
struct listener {
    struct training *training;
    segue_training_fill *fill;
    void *user;
};

static segue_status pass_fill_on(void *user, int64_t step, segue_graph **graph, segue_error *error)
{
    const struct listener *listener = user;
    return listener->fill(listener->user, step, graph, error);
}

static bool report(void *user, const segue_training_progress *progress)
{
    struct training *training = ((struct listener *)user)->training;
    if (training->first_step < 0) {
        training->first_step = progress->step;
        if (progress->step > 0)
            note("resuming from step %" PRId64 " of %s", progress->step, training->loop.checkpoint);
    }
    char stage[64];
    snprintf(stage, sizeof stage, "step %" PRId64 ", loss %#.4g", progress->step,
             progress->smooth_loss);
    progress_show(&training->progress, stage, (uint64_t)progress->step, (uint64_t)progress->steps,
                  progress->seconds_left);
    return !interrupt_is_pending();
}

segue_training_progress training_run(struct training *training, segue_trainer *trainer,
                                     segue_training_fill *fill, void *user)
{
    segue_training_loop loop = training->loop;
    loop.fill = pass_fill_on;
    loop.report = report;
    loop.user = &(struct listener){training, fill, user};
    training->first_step = -1;
    if (loop.checkpoint)
        interrupts_defer();

    struct stat facts;
    bool resumes = loop.checkpoint && stat(loop.checkpoint, &facts) == 0 && S_ISREG(facts.st_mode);
    segue_training_progress progress;
    segue_status status = segue_trainer_run(trainer, &loop, &progress);
    clear_status();
    if (status == SEGUE_BAD_FILE && resumes && training->first_step < 0)
        fail("%s; to start afresh, remove it or name another --checkpoint",
             segue_context_error(training->context));
    check(training->context, status);
    if (progress.step < progress.steps)
        note("stopped after %" PRId64 " of %" PRId64 " steps; the same command resumes from %s",
             progress.step, progress.steps, loop.checkpoint);
    interrupts_resume();
    return progress;
}

void training_end(struct training *training)
{
    if (training->own_checkpoint)
        remove(training->own_checkpoint);
    free(training->own_checkpoint);
    segue_context_destroy(training->context);
}
