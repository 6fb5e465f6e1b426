/* segue crf logz | marginals | decode | score | loss */
#include "command.h"
#include "device.h"
#include "outputs.h"
#include "problem.h"
#include "report.h"
#include "segments.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct job {
    segue_context *context;
    struct problem problem;
    segue_semicrf model;
    segue_semicrf_segmentation segmentation;
    struct outputs outputs; /* the totals come first */
    bool json;
};

static struct job begin_job(const struct invocation *call, bool with_segmentation)
{
    struct job job = {0};
    const char *device, *segments_path = NULL;
    bool centre = false;
    const struct command_option options[] = {
        {"out", "DIR", "folder for the results", .required = true, .text = &job.outputs.folder},
        {"centre", NULL, "subtract each label's mean emission over its sequence", .flag = &centre},
        device_option(&device),
        json_option(&job.json),
        {"segments", "FILE", "rows as decode writes them (default: the problem's segments.npy)",
         .text = &segments_path},
    };
    size_t option_count = COUNT_OF(options) - (with_segmentation ? 0 : 1);
    struct archive archive = archive_open(parse_arguments(call, options, option_count));

    job.context = open_device(device);
    job.problem = problem_load(job.context, &archive);
    job.problem.centre = centre;
    job.model = problem_model(&job.problem);
    if (with_segmentation) {
        struct input segments =
            segments_path ? input_open(segments_path) : archive_require(&archive, "segments");
        job.segmentation = segments_load(&job.problem, &segments);
        input_close(&segments);
    }
    archive_close(&archive);
    return job;
}

static segue_tensor *add_totals(struct job *job, const char *name)
{
    segue_tensor *totals = problem_new_totals(&job->problem);
    outputs_add(&job->outputs, name, totals);
    return totals;
}

static segue_semicrf_gradients add_gradients(struct job *job, bool boundaries)
{
    segue_tensor *tensors[SCORE_ARRAYS];
    segue_semicrf_gradients gradients = problem_new_gradients(&job->problem, boundaries, tensors);
    for (int array = 0; array < SCORE_ARRAYS; array++)
        if (tensors[array])
            outputs_add(&job->outputs, SCORE_NAMES[array], tensors[array]);
    return gradients;
}

static void print_json_summary(const struct job *job, const double *totals)
{
    json_t *values = json_array(), *impossible = json_array(), *files = json_array();
    for (int64_t b = 0; b < job->problem.batch; b++) {
        json_array_append_new(values, json_number_or_null(totals[b]));
        if (isinf(totals[b]))
            json_array_append_new(impossible, json_integer(b));
    }
    for (int i = 0; i < job->outputs.count; i++)
        json_array_append_new(files, json_sprintf("%s.npy", job->outputs.items[i].name));
    print_json(json_pack("{ss sI sI so so so}", "device", segue_context_device(job->context)->id,
                         "sequences", (json_int_t)job->problem.batch, "positions",
                         (json_int_t)problem_positions(&job->problem), job->outputs.items[0].name,
                         values, "impossible", impossible, "files", files));
}

static void print_summary(const struct job *job, const double *totals)
{
    enum { SHOWN = 8 };
    int64_t batch = job->problem.batch;
    printf("%s:", job->outputs.items[0].name);
    for (int64_t b = 0; b < batch && b < SHOWN; b++)
        printf(" %.9g", totals[b]);
    if (batch > SHOWN)
        printf(" and %" PRId64 " more", batch - SHOWN);
    printf("\nwrote to %s:", job->outputs.folder);
    for (int i = 0; i < job->outputs.count; i++)
        printf(" %s.npy", job->outputs.items[i].name);
    putchar('\n');
}

static int finish_job(struct job *job)
{
    double *totals = download(job->context, job->outputs.items[0].tensor);
    outputs_write(&job->outputs, job->context);
    for (int64_t b = 0; b < job->problem.batch; b++)
        if (isinf(totals[b]))
            note("sequence %" PRId64 " has %s", b,
                 job->segmentation.labels ? "a segmentation that the model forbids"
                                          : "no valid segmentation");
    if (job->json)
        print_json_summary(job, totals);
    else
        print_summary(job, totals);
    free(totals);
    problem_destroy(&job->problem);
    segue_context_destroy(job->context);
    return EXIT_SUCCESS;
}

int run_crf_logz(const struct invocation *call)
{
    struct job job = begin_job(call, false);
    check(job.context, segue_semicrf_logz(job.context, &job.model, add_totals(&job, "logz")));
    return finish_job(&job);
}

int run_crf_marginals(const struct invocation *call)
{
    struct job job = begin_job(call, false);
    segue_tensor *log_z = add_totals(&job, "logz");
    segue_semicrf_gradients gradients = add_gradients(&job, true);
    check(job.context, segue_semicrf_marginals(job.context, &job.model, NULL, log_z, &gradients));
    return finish_job(&job);
}

int run_crf_decode(const struct invocation *call)
{
    struct job job = begin_job(call, false);
    segue_semicrf_decoding decoding = problem_new_decoding(&job.problem);
    check(job.context, segue_semicrf_decode(job.context, &job.model, &decoding));
    outputs_add(&job.outputs, "score", decoding.score);
    outputs_add(&job.outputs, "segments", decoded_segments(&job.problem, &decoding));
    return finish_job(&job);
}

int run_crf_score(const struct invocation *call)
{
    struct job job = begin_job(call, true);
    segue_tensor *score = add_totals(&job, "score");
    check(job.context, segue_semicrf_score(job.context, &job.model, &job.segmentation, score));
    return finish_job(&job);
}

int run_crf_loss(const struct invocation *call)
{
    struct job job = begin_job(call, true);
    segue_tensor *loss = add_totals(&job, "loss");
    segue_semicrf_gradients gradients = add_gradients(&job, false);
    check(job.context,
          segue_semicrf_loss(job.context, &job.model, &job.segmentation, NULL, loss, &gradients));
    return finish_job(&job);
}
