#include "generation.h"

#include "arrays.h"
#include "device.h"
#include "report.h"
#include "rows.h"
#include "temporaries.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static segue_sample_params parse_choice(const char *temperature, const char *top_p)
{
    double heat = 1, share = parse_positive("top-p", top_p, 1);
    if (temperature && !(parse_number(temperature, &heat) && heat >= 0 && heat <= FLT_MAX))
        fail_usage("--temperature is '%s'; expected a number, 0 or more", temperature);
    if (share > 1)
        fail_usage("--top-p is '%s'; expected at most 1", top_p);
    /* To the library, 0 means 1. */
    if (fmin(heat, share) < FLT_MIN)
        return (segue_sample_params){.greedy = true};
    return (segue_sample_params){.temperature = (float)heat, .top_p = (float)share};
}

void generation_begin(struct generation *generation, const struct invocation *call,
                      const struct command_option *own, size_t own_count)
{
    segue_insertion_sampling_params *params = &generation->params;
    const char *temperature = NULL, *top_p = NULL, *precision, *progress, *device;
    uint64_t max_length = 0, min_insertions = 0;
    bool greedy = false;
    const struct command_option shared[] = {
        {"temperature", "X", "divides the logits; 0 is greedy", .text = &temperature},
        {"top-p", "X", "choose among the likeliest that add up to this", .text = &top_p},
        {"greedy", NULL, "always take the likeliest move and token", .flag = &greedy},
        {"max-length", "N", "of a sample, in tokens (default: the model's)", .number = &max_length},
        {"min-insertions", "N", "rule out stopping before so many", .number = &min_insertions},
        mixed_precision_option(&precision),
        progress_option(&progress),
        device_option(&device),
        seed_option(&params->seed),
        json_option(&generation->json),
    };
    const char *path = parse_joined_arguments(call, own, own_count, shared, COUNT_OF(shared));
    if (temperature || top_p)
        params->choice = parse_choice(temperature, top_p);
    params->choice.greedy |= greedy;
    params->precision = parse_precision(precision);
    generation->progress = progress_begin(progress);
    generation->progress.task = call->argv[0];

    temporaries_watch();
    generation->model = model_open(path, device);
    int64_t most = generation->model.config->max_length;
    params->max_length = max_length ? check_range("max-length", max_length, 1, most) : most;
    params->min_insertions = check_range("min-insertions", min_insertions, 0, params->max_length);
}

static bool keep_sample(void *user, const segue_insertion_sample *sample)
{
    struct generation *generation = user;
    int64_t length = sample->tokens.length;
    int32_t *copy = allocate(2 * length, sizeof *copy);
    for (int64_t i = 0; i < length; i++) {
        copy[i] = sample->tokens.ids[i];
        copy[length + i] = sample->steps[i];
    }
    generation->samples[sample->index] = (segue_insertion_sample){
        sample->index, {copy, length}, copy + length, sample->reached_limit};
    generation->unfinished += sample->reached_limit;
    progress_report(&generation->progress, "generating", (uint64_t)++generation->done,
                    (uint64_t)generation->count);
    return true;
}

void generation_run(struct generation *generation, const segue_insertion_request *requests,
                    int64_t count)
{
    generation->count = count;
    generation->samples = allocate(count, sizeof *generation->samples);
    generation->params.receive = keep_sample;
    generation->params.user = generation;
    double began = now_ms();
    check(generation->model.context, segue_insertion_generate(generation->model.network, requests,
                                                              count, &generation->params));
    generation->seconds = (now_ms() - began) / 1000;
    clear_status();
    if (generation->unfinished == 0)
        return;
    int64_t first = 0;
    while (!generation->samples[first].reached_limit)
        first++;
    note("%" PRId64 " of %" PRId64 " samples reached the length limit of %" PRId64
         " unfinished; the first is number %" PRId64,
         generation->unfinished, count, generation->params.max_length, first + 1);
}

void generation_report(const struct generation *generation, json_t *report)
{
    json_object_set_new(report, "reached_limit", json_integer(generation->unfinished));
    json_object_set_new(report, "seconds", json_real(generation->seconds));
    model_report(&generation->model, report);
}

void generation_end(struct generation *generation)
{
    for (int64_t i = 0; i < generation->count; i++)
        free((void *)generation->samples[i].tokens.ids);
    free(generation->samples);
    model_close(&generation->model);
}
