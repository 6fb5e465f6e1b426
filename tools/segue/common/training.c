#include "training.h"

#include "arrays.h"
#include "device.h"
#include "inputs.h"
#include "report.h"
#include "rows.h"
#include "staging.h"
#include "temporaries.h"
#include "text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { LOG_LINES = 20 };

/* The loop reports this often, so a run that must end in time stops this much before. */
static const double REPORT_SECONDS = 0.2;

struct command_option size_option(const char *name, const char *help, int64_t *size, int64_t most)
{
    return (struct command_option){name, "N", help, .number = (uint64_t *)size, .most = most};
}

double parse_amount(const char *option, const char *value, double bound)
{
    double amount = 0;
    if (value && !(parse_number(value, &amount) && amount >= 0 && amount < bound))
        fail_usage("--%s is '%s'; expected a number from 0 to below %g", option, value, bound);
    return value && amount == 0 ? SEGUE_NONE : amount;
}

/* Hours of training should not end in a file that cannot be written. */
static void prepare_files(struct training *training, const char *out, const char *checkpoint)
{
    training->out = out ? prepare_destination(out) : NULL;
    training->keeps_checkpoint = checkpoint;
    if (checkpoint)
        training->checkpoint = prepare_destination(checkpoint);
    else if (out)
        training->checkpoint = format_text("%s.checkpoint", training->out);
    training->loop.checkpoint = training->checkpoint;
    if (out && same_but_for_case(training->out, training->checkpoint))
        fail_usage("--out and --checkpoint are both %s; expected two files", out);
}

void training_begin(struct training *training, const struct invocation *call,
                    const struct command_option *own, size_t own_count)
{
    static const uint64_t UNSET = UINT64_MAX;
    uint64_t steps = UNSET;
    const char *out = NULL, *checkpoint = NULL, *rate = NULL, *interval = NULL;
    const char *precision, *progress, *device;
    char *steps_help =
        training->params.steps
            ? format_text("how many steps to take (default: %" PRId64 ")", training->params.steps)
            : format_text("how many steps to take (default: by the data and the device)");
    struct command_option precision_choice = training->graph_params.precision == SEGUE_MIXED
                                                 ? mixed_precision_option(&precision)
                                                 : precision_option(&precision);
    if (training->is_fp32_only)
        precision_choice.help = "only fp32";
    const struct command_option shared[] = {
        {"out", "FILE", "where the model is saved", training->needs_out, .text = &out},
        {"steps", "N", steps_help, .number = &steps},
        {"rate", "R", "the peak learning rate", .text = &rate},
        {"learning-rate", "R", "the same", .text = &rate},
        precision_choice,
        {"checkpoint", "FILE",
         "resumed if it is there, and kept (default: a temporary one beside --out)",
         .text = &checkpoint},
        {"save-every", "S", "seconds between checkpoints (default: 60)", .text = &interval},
        progress_option(&progress),
        device_option(&device),
        seed_option(&training->graph_params.seed),
        json_option(&training->json),
    };
    parse_joined_arguments(call, own, own_count, shared, COUNT_OF(shared));
    free(steps_help);

    if (steps != UNSET)
        training->params.steps = check_range("steps", steps, 1, SEGUE_TRAINING_MAX_STEPS);
    training->params.learning_rate = parse_positive("rate", rate, training->params.learning_rate);
    training->loop.checkpoint_seconds = parse_positive("save-every", interval, 0);
    training->graph_params.precision = parse_precision(precision);
    if (training->is_fp32_only && training->graph_params.precision != SEGUE_FP32)
        fail_usage("--precision is '%s', but this model trains only in fp32", precision);
    training->progress = progress_begin(progress);
    training->progress.task = call->argv[0];

    temporaries_watch();
    prepare_files(training, out, checkpoint);
    training->context = open_device(device);
}

static segue_status pass_fill_on(void *user, int64_t step, segue_graph **graph, segue_error *error)
{
    const struct training *training = user;
    return training->fill(training->user, step, graph, error);
}

static void log_step(struct training *training, const segue_training_progress *progress,
                     double seconds)
{
    int64_t line = LOG_LINES * progress->step / progress->steps;
    if (line == LOG_LINES * training->logged_step / progress->steps ||
        isinf(training->progress.due_ms))
        return;
    training->logged_step = progress->step;
    note("step %" PRId64 " of %" PRId64 ", %.1f s, loss %#.4g, gradient norm %#.3g, %" PRId64
         " skipped",
         progress->step, progress->steps, seconds, progress->smooth_loss, progress->gradient_norm,
         progress->skipped);
}

static bool report(void *user, const segue_training_progress *progress)
{
    struct training *training = user;
    if (training->first_step < 0) {
        training->first_step = training->logged_step = progress->step;
        if (progress->step > 0)
            note("resuming from step %" PRId64 " of %s", progress->step, training->loop.checkpoint);
    }
    double seconds = (now_ms() - training->began_ms) / 1000;
    if (training->keeps_log && !training->progress.on_terminal) {
        log_step(training, progress, seconds);
    } else {
        char stage[64];
        snprintf(stage, sizeof stage, "step %" PRId64 ", loss %#.4g", progress->step,
                 progress->smooth_loss);
        progress_show(&training->progress, stage, (uint64_t)progress->step,
                      (uint64_t)progress->steps, progress->seconds_left);
    }
    bool overruns = training->most_seconds > 0 && progress->seconds_left >= 0 &&
                    seconds + fmin(progress->seconds_left, REPORT_SECONDS) > training->most_seconds;
    return !overruns && !interrupt_is_pending();
}

segue_training_loop training_loop(struct training *training)
{
    segue_training_loop loop = training->loop;
    loop.report = report;
    loop.user = training;
    training->first_step = -1;
    training->began_ms = now_ms();
    if (loop.checkpoint)
        interrupts_defer();
    struct stat facts;
    training->resumes =
        loop.checkpoint && stat(loop.checkpoint, &facts) == 0 && S_ISREG(facts.st_mode);
    return loop;
}

void training_check(struct training *training, segue_status status,
                    const segue_training_progress *progress)
{
    clear_status();
    if (status == SEGUE_BAD_FILE && training->resumes && training->first_step < 0)
        fail("%s; to start afresh, remove it or name another --checkpoint",
             segue_context_error(training->context));
    check(training->context, status);
    const bool is_short = progress->step<progress->steps, is_timed = training->most_seconds> 0;
    if (is_short && is_timed && interrupt_is_pending())
        note("stopped after %" PRId64 " steps; --steps %" PRId64
             " in place of --seconds resumes from %s",
             progress->step, progress->steps, training->loop.checkpoint);
    else if (is_short && !is_timed)
        note("stopped after %" PRId64 " of %" PRId64 " steps; the same command resumes from %s",
             progress->step, progress->steps, training->loop.checkpoint);
    else if (is_short)
        note("the time was up after %" PRId64 " of %" PRId64 " steps", progress->step,
             progress->steps);
    interrupts_resume();
}

segue_training_progress training_run(struct training *training, segue_trainer *trainer,
                                     segue_training_fill *fill, void *user)
{
    training->fill = fill;
    training->user = user;
    segue_training_loop loop = training_loop(training);
    loop.fill = pass_fill_on;
    segue_training_progress progress;
    training_check(training, segue_trainer_run(trainer, &loop, &progress), &progress);
    return progress;
}

void training_end(struct training *training)
{
    if (training->checkpoint && !training->keeps_checkpoint)
        remove(training->checkpoint);
    free(training->checkpoint);
    free(training->out);
    segue_context_destroy(training->context);
}
