/* segue exit log and segue exit predict */
#include "arrays.h"
#include "device.h"
#include "json_output.h"
#include "outputs.h"
#include "progress.h"
#include "report.h"
#include "temporaries.h"
#include "token_samples.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct job {
    struct sample_paths paths;
    bool json;
    double began_ms;
    struct progress progress;
    segue_context *context;
    segue_multi_exit *model;
    segue_multi_exit_samples samples;
    segue_multi_exit_batching batching;
    struct outputs outputs;
};

static void job_begin(struct job *job, const struct invocation *call,
                      const struct command_option *own, size_t own_count)
{
    const char *precision, *progress, *device;
    uint64_t batch = 0;
    const struct command_option shared[] = {
        SAMPLE_OPTIONS(job->paths, true),
        {"batch", "N", "sequences at once (default: 256)", .number = &batch},
        precision_option(&precision),
        progress_option(&progress),
        device_option(&device),
        json_option(&job->json),
    };
    const char *path = parse_joined_arguments(call, own, own_count, shared, COUNT_OF(shared));
    check_range("batch", batch, 0, SEGUE_MULTI_EXIT_MAX_BATCH);
    job->began_ms = now_ms();
    job->batching =
        (segue_multi_exit_batching){(int64_t)batch, &job->samples, parse_precision(precision)};
    job->progress = progress_begin(progress);
    job->progress.task = call->argv[0];
    temporaries_watch();
    job->context = open_device_with((segue_context_params){
        .device = device, .progress = progress_report, .user = &job->progress});
    job->model = load_multi_exit(job->context, path);
    const segue_multi_exit_info *info = segue_multi_exit_describe(job->model);
    job->samples = samples_read(&job->paths, &info->body, info->classes);
}

/* With --json, prints `summary` with what both commands report. */
static void job_end(struct job *job, json_t *summary)
{
    json_object_set_new(summary, "device", json_string(segue_context_device(job->context)->id));
    json_object_set_new(summary, "samples", json_integer(job->samples.count));
    json_object_set_new(summary, "ms", json_real(now_ms() - job->began_ms));
    if (job->json)
        print_json(summary);
    else
        json_decref(summary);
    samples_free(job->samples);
    segue_multi_exit_destroy(job->model);
    segue_context_destroy(job->context);
}

/* Each exit's share of the layers. A file of logits cannot hold them, so the user is told of any
 * that are not the equal steps which the commands on logs assume. */
static json_t *report_costs(const segue_multi_exit_info *info)
{
    double costs[SEGUE_EXIT_MAX_EXITS];
    char list[SEGUE_EXIT_MAX_EXITS * 16] = "";
    bool is_even = true;
    for (int64_t exit = 0, used = 0; exit < info->exits; exit++) {
        costs[exit] = (double)info->depths[exit] / (double)info->depths[info->exits - 1];
        is_even &= info->depths[exit] == (exit + 1) * info->depths[0];
        used += snprintf(list + used, sizeof list - (size_t)used, "%s%.4g", exit ? "," : "",
                         costs[exit]);
    }
    if (!is_even)
        note("the exits are unevenly spaced; give 'exit fit' and 'exit eval' --costs %s", list);
    return numbers_as_json(costs, info->exits);
}

int run_exit_log(const struct invocation *call)
{
    struct job job = {0};
    const char *out = NULL;
    const struct command_option options[] = {
        {"out", "FILE", "every exit's logits, [N, exits, classes]", true, .text = &out}};
    job_begin(&job, call, options, COUNT_OF(options));
    const segue_multi_exit_info *info = segue_multi_exit_describe(job.model);
    segue_shape shape = SEGUE_SHAPE(job.samples.count, info->exits, info->classes);
    const struct output *output = outputs_add_only(&job.outputs, out, SEGUE_FLOAT32, shape);
    float *logits = allocate(segue_shape_elements(shape), sizeof *logits);
    check(job.context, segue_multi_exit_log(job.model, &job.samples, &job.batching, logits));
    output_write(output, 0, segue_shape_elements(shape), logits);
    free(logits);
    outputs_publish(&job.outputs);
    clear_status();
    if (!job.json)
        printf("wrote to %s: [%" PRId64 ", %" PRId64 ", %" PRId64 "]\n", out, job.samples.count,
               info->exits, info->classes);
    job_end(&job, json_pack("{sI sI so}", "exits", (json_int_t)info->exits, "classes",
                            (json_int_t)info->classes, "costs", report_costs(info)));
    return EXIT_SUCCESS;
}

static void print_served(const json_t *summary, const char *folder)
{
    const json_t *stops = json_object_get(summary, "stops");
    const json_t *accuracy = json_object_get(summary, "accuracy");
    printf("wrote to %s: answers.npy, exits.npy\nstops    ", folder);
    for (size_t exit = 0; exit < json_array_size(stops); exit++)
        printf(" %" JSON_INTEGER_FORMAT, json_integer_value(json_array_get(stops, exit)));
    printf("\nlayers    %.1f%%\n",
           100 * json_number_value(json_object_get(summary, "layer_share")));
    if (json_is_number(accuracy))
        printf("accuracy  %.2f%%\n", 100 * json_number_value(accuracy));
}

int run_exit_predict(const struct invocation *call)
{
    struct job job = {0};
    const char *policy_path = NULL;
    const struct command_option options[] = {
        {"out", "DIR", "gets answers.npy and exits.npy, both [N]", true,
         .text = &job.outputs.folder},
        {"policy", "FILE", "from 'segue exit fit' (default: the last exit answers all)",
         .text = &policy_path},
        {"labels", "FILE", "[N], to report the accuracy", .text = &job.paths.labels},
    };
    job_begin(&job, call, options, COUNT_OF(options));
    segue_exit_policy *policy = load_exit_policy(policy_path);
    segue_multi_exit_server *server;
    check(job.context, segue_multi_exit_server_create(job.model, policy, &job.batching, &server));
    segue_exit_policy_destroy(policy);

    int64_t count = job.samples.count;
    const struct output *answers =
        outputs_add(&job.outputs, "answers", SEGUE_INT32, SEGUE_SHAPE(count));
    const struct output *exits =
        outputs_add(&job.outputs, "exits", SEGUE_INT32, SEGUE_SHAPE(count));
    struct served served = {allocate(count, sizeof(int32_t)), allocate(count, sizeof(int32_t))};
    check(job.context,
          segue_multi_exit_predict(server, &job.samples, served.answers, served.exits));
    output_write(answers, 0, count, served.answers);
    output_write(exits, 0, count, served.exits);
    const char *folder = job.outputs.folder;
    outputs_publish(&job.outputs);
    clear_status();

    json_t *summary = describe_served(job.model, &job.samples, served);
    json_object_set_new(summary, "precision",
                        json_string(precision_name(segue_multi_exit_server_precision(server))));
    if (!job.json)
        print_served(summary, folder);
    free(served.answers);
    free(served.exits);
    segue_multi_exit_server_destroy(server);
    job_end(&job, summary);
    return EXIT_SUCCESS;
}
