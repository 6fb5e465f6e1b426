#include "job.h"

#include "arrays.h"
#include "device.h"
#include "json_output.h"
#include "report.h"
#include "temporaries.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct settings {
    const char *problem, *known, *device, *progress;
    uint64_t memory_bytes;
    bool centre, sequential;
};

static struct settings parse_settings(struct job *job, const struct invocation *call,
                                      const struct command_option *own, size_t own_count)
{
    struct settings settings = {0};
    const struct command_option shared[] = {
        {"out", "DIR", "folder for the results", .required = true, .text = &job->outputs.folder},
        {"known", "PATH", "constraints: a folder or .npz of labels, allowed and boundaries",
         .text = &settings.known},
        {"centre", NULL, "subtract each label's mean emission over its sequence",
         .flag = &settings.centre},
        {"memory", "SIZE", "a cap on all device memory, such as 1G or 512MiB",
         .bytes = &settings.memory_bytes},
        sequential_option(&settings.sequential),
        progress_option(&settings.progress),
        device_option(&settings.device),
        json_option(&job->json),
    };
    settings.problem = parse_joined_arguments(call, own, own_count, shared, COUNT_OF(shared));
    return settings;
}

void job_begin(struct job *job, const struct invocation *call, const struct command_option *own,
               size_t own_count)
{
    *job = (struct job){.begin_ms = now_ms(), .impossibility = "no valid segmentation"};
    struct settings settings = parse_settings(job, call, own, own_count);
    job->progress = progress_begin(settings.progress);
    job->progress.task = call->argv[0];
    temporaries_watch();

    job->archive = archive_open(settings.problem);
    job->context = open_device_with((segue_context_params){
        .device = settings.device,
        .limits.memory_bytes = settings.memory_bytes,
        .progress = progress_report,
        .user = &job->progress,
    });
    job->problem = problem_load(job->context, &job->archive, HOSTED);
    if (settings.known)
        problem_load_constraints(&job->problem, settings.known);
    job->problem.centre = settings.centre;
    job->problem.options = (segue_semicrf_options){
        .sequential = settings.sequential,
        .chunk_counts = new_chunk_counts(job->context),
    };
    job->model = problem_model(&job->problem);
}

segue_tensor *job_add_on_device(struct job *job, const char *name, segue_dtype dtype,
                                segue_shape shape)
{
    outputs_add(&job->outputs, name, dtype, shape);
    return job->on_device[job->outputs.count - 1] = new_tensor(job->context, dtype, shape, NULL);
}

segue_tensor *job_add_totals(struct job *job, const char *name)
{
    return job_add_on_device(job, name, SEGUE_FLOAT64, SEGUE_SHAPE(job->problem.batch));
}

segue_tensor *job_add_by_position(struct job *job, const char *name, segue_shape shape)
{
    return output_tensor(outputs_add(&job->outputs, name, SEGUE_FLOAT32, shape), job->context);
}

void job_await(struct job *job, segue_status status)
{
    check(job->context, status);
    struct chunk_counts counts = read_chunk_counts(job->context, job->model.options.chunk_counts);
    job->chunks += counts.chunks;
    job->reruns += counts.reruns;
    /* The next call has other sizes, so it would hold its own memory besides this one's. */
    check(job->context, segue_context_trim(job->context));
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
    print_json(json_pack("{ss sI sI so so so sI sI sI sf}", "device",
                         segue_context_device(job->context)->id, "sequences",
                         (json_int_t)job->problem.batch, "positions",
                         (json_int_t)problem_positions(&job->problem), job->outputs.items[0].name,
                         values, "impossible", impossible, "files", files, "peak_device_bytes",
                         (json_int_t)segue_context_usage(job->context).peak_bytes_reserved,
                         "chunks", (json_int_t)job->chunks, "reruns", (json_int_t)job->reruns, "ms",
                         now_ms() - job->begin_ms));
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

static void write_device_outputs(const struct job *job)
{
    for (int i = 0; i < job->outputs.count; i++) {
        if (!job->on_device[i])
            continue;
        const struct output *output = &job->outputs.items[i];
        void *values = download(job->context, job->on_device[i]);
        output_write(output, 0, segue_shape_elements(output->shape), values);
        free(values);
    }
}

int job_finish(struct job *job)
{
    double *totals = download(job->context, job->on_device[0]);
    write_device_outputs(job);
    outputs_publish(&job->outputs);
    clear_status();
    for (int64_t b = 0; b < job->problem.batch; b++)
        if (isinf(totals[b]))
            note("sequence %" PRId64 " has %s", b, job->impossibility);
    if (job->json)
        print_json_summary(job, totals);
    else
        print_summary(job, totals);
    free(totals);
    problem_destroy(&job->problem);
    archive_close(&job->archive);
    segue_context_destroy(job->context);
    return EXIT_SUCCESS;
}
