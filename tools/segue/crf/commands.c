/* segue crf logz | marginals | decode | score | loss | entropy | posterior */
#include "device.h"
#include "job.h"
#include "segments.h"
#include "sources.h"

#include <segue/uncertainty.h>

static struct command_option segments_option(const char **path)
{
    *path = NULL;
    return (struct command_option){
        "segments", "FILE", "rows as decode writes them (default: the problem's segments.npy)",
        .text = path};
}

static struct input open_segments(const struct job *job, const char *path)
{
    struct input input = path ? input_open(path) : archive_require(&job->archive, "segments");
    if (input.array.shape.rank != 2 || input.array.shape.size[1] != 4)
        input_reject_shape(&input, "[N, 4]: rows of sequence, begin, end and label");
    return input;
}

static segue_semicrf_segmentation load_segmentation(struct job *job, const char *path)
{
    struct input input = open_segments(job, path);
    segue_semicrf_segmentation segmentation = segments_load(&job->problem, &input);
    input_close(&input);
    job->impossibility = "a segmentation that the model forbids";
    return segmentation;
}

/* For each given array, and with `boundaries` for `start` and `end` in any case. */
static segue_semicrf_gradients add_gradients(struct job *job, bool boundaries)
{
    segue_tensor *const *scores = job->problem.scores;
    segue_tensor *tensors[SCORE_ARRAYS] = {0};
    for (int array = 0; array < SCORE_ARRAYS; array++) {
        const char *name = SCORE_NAMES[array];
        if (is_by_position(array) && (scores[array] || boundaries))
            tensors[array] = job_add_by_position(job, name, segue_tensor_shape(scores[EMISSION]));
        else if (scores[array])
            tensors[array] =
                job_add_on_device(job, name, SEGUE_FLOAT32, segue_tensor_shape(scores[array]));
    }
    return as_gradients(tensors);
}

int run_crf_logz(const struct invocation *call)
{
    struct job job;
    job_begin(&job, call, NULL, 0);
    job_await(&job, segue_semicrf_logz(job.context, &job.model, job_add_totals(&job, "logz")));
    return job_finish(&job);
}

int run_crf_marginals(const struct invocation *call)
{
    struct job job;
    job_begin(&job, call, NULL, 0);
    segue_tensor *log_z = job_add_totals(&job, "logz");
    segue_semicrf_gradients gradients = add_gradients(&job, true);
    job_await(&job, segue_semicrf_marginals(job.context, &job.model, NULL, log_z, &gradients));
    return job_finish(&job);
}

static void add_posteriors(struct job *job, const segue_tensor *segments)
{
    segue_shape shape = SEGUE_SHAPE(segue_tensor_shape(segments).size[0]);
    struct output *posterior = outputs_add(&job->outputs, "posterior", SEGUE_FLOAT32, shape);
    job->progress.task = "posterior";
    job_await(job, segue_semicrf_posteriors(job->context, &job->model, segments, NULL,
                                            output_tensor(posterior, job->context)));
}

int run_crf_decode(const struct invocation *call)
{
    bool no_posteriors = false;
    const struct command_option option = {"no-posteriors", NULL,
                                          "skip posterior.npy, which takes longer than decoding",
                                          .flag = &no_posteriors};
    struct job job;
    job_begin(&job, call, &option, 1);

    segue_semicrf_decoding decoding = {
        .score = job_add_totals(&job, "score"),
        .segment_count = new_tensor(job.context, SEGUE_INT32, SEGUE_SHAPE(1), NULL),
    };
    /* Room for a segment at every position; the file grows only by the rows that are written. */
    struct output *segments = outputs_add(&job.outputs, "segments", SEGUE_INT32,
                                          SEGUE_SHAPE(problem_positions(&job.problem), 4));
    decoding.segments = output_tensor(segments, job.context);
    job_await(&job, segue_semicrf_decode(job.context, &job.model, &decoding));
    segments->shape.size[0] = decoded_count(job.context, &decoding);
    if (!no_posteriors)
        add_posteriors(&job, output_tensor(segments, job.context));
    return job_finish(&job);
}

int run_crf_posterior(const struct invocation *call)
{
    const char *path;
    const struct command_option option = segments_option(&path);
    struct job job;
    job_begin(&job, call, &option, 1);
    segue_tensor *segments = host_input(&job.problem, open_segments(&job, path), SEGUE_INT32);
    /* It tells an unlikely segment from one in a sequence that is impossible. */
    segue_tensor *log_z = job_add_totals(&job, "logz");
    add_posteriors(&job, segments);
    job.progress.task = "logz";
    job_await(&job, segue_semicrf_logz(job.context, &job.model, log_z));
    return job_finish(&job);
}

int run_crf_entropy(const struct invocation *call)
{
    struct job job;
    job_begin(&job, call, NULL, 0);
    segue_semicrf_uncertainty uncertainty;
    uncertainty.entropy = job_add_totals(&job, "entropy");
    uncertainty.log_z = job_add_totals(&job, "logz");
    uncertainty.boundary_entropy = job_add_totals(&job, "boundary_entropy");
    uncertainty.boundaries = job_add_by_position(&job, "boundary", job.problem.rows);
    job_await(&job, segue_semicrf_entropy(job.context, &job.model, &uncertainty));
    return job_finish(&job);
}

int run_crf_score(const struct invocation *call)
{
    const char *path;
    const struct command_option option = segments_option(&path);
    struct job job;
    job_begin(&job, call, &option, 1);
    segue_semicrf_segmentation segmentation = load_segmentation(&job, path);
    segue_tensor *score = job_add_totals(&job, "score");
    job_await(&job, segue_semicrf_score(job.context, &job.model, &segmentation, score));
    return job_finish(&job);
}

static void find_loss(struct job *job, const char *segments_path)
{
    segue_semicrf_segmentation segmentation = load_segmentation(job, segments_path);
    segue_tensor *loss = job_add_totals(job, "loss");
    segue_semicrf_gradients gradients = add_gradients(job, false);
    job_await(job,
              segue_semicrf_loss(job->context, &job->model, &segmentation, NULL, loss, &gradients));
}

/* The constraints are the target here, so they must not also narrow the model. */
static void find_partial_loss(struct job *job)
{
    job->model.constraints = (segue_semicrf_constraints){0};
    job->impossibility = "no valid segmentation that fits what is known";
    segue_tensor *loss = job_add_totals(job, "loss");
    segue_semicrf_gradients gradients = add_gradients(job, false);
    job_await(job, segue_semicrf_partial_loss(job->context, &job->model, &job->problem.constraints,
                                              NULL, loss, &gradients));
}

int run_crf_loss(const struct invocation *call)
{
    const char *path;
    const struct command_option option = segments_option(&path);
    struct job job;
    job_begin(&job, call, &option, 1);
    if (problem_is_constrained(&job.problem) && !path && !archive_has(&job.archive, "segments"))
        find_partial_loss(&job);
    else
        find_loss(&job, path);
    return job_finish(&job);
}
