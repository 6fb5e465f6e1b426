/* Between rounds, finished samples leave and new ones join, so that the batch stays full. Each
 * round takes a graph of about its own size. */
#include "round.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    CPU_LEAST_ROWS = 16,
    CPU_MOST_ROWS = 2048,
    GPU_LEAST_ROWS = 2048,
    GPU_MOST_ROWS = 65536,
    LEAST_MEAN_ROWS = 8, /* of the live samples, if they are to fill a round */
};

typedef struct growing {
    int64_t index;
    int32_t length, fixed, shortest;
    int32_t *tokens, *steps, *open;
} growing;

typedef struct generation {
    segue_insertion_model *model;
    const segue_insertion_request *requests;
    int64_t count, begun;
    segue_insertion_sampling_params params;
    int64_t longest_prompt;
    bool has_patterns, is_stopped;

    growing *samples; /* the live ones, oldest first, and then those that are spare */
    int32_t *memory;
    int64_t live, capacity;

    uint64_t least_rows, most_rows;
    insertion_rounds *rounds;
} generation;

static segue_insertion_request request_of(const generation *job, int64_t index)
{
    return job->requests ? job->requests[index] : (segue_insertion_request){0};
}

static segue_status check_request(generation *job, int64_t index)
{
    const segue_insertion_config *config = &job->model->config;
    const segue_insertion_request *request = &job->requests[index];
    segue_error *error = job->model->error;
    SEGUE_TRY(segue_insertion_check_tokens(request->prompt,
                                           (insertion_place){"requests", index, "prompt"},
                                           config->max_prompt, 0, config->vocabulary, error));
    SEGUE_TRY(segue_insertion_check_tokens(
        request->pattern, (insertion_place){"requests", index, "pattern"}, INT32_MAX,
        SEGUE_INSERTION_GAP, config->vocabulary, error));
    int64_t fixed = 0;
    for (int64_t at = 0; at < request->pattern.length; at++)
        fixed += request->pattern.ids[at] != SEGUE_INSERTION_GAP;
    if (fixed > job->params.max_length)
        return segue_error_set(error, SEGUE_PAST_LIMIT,
                               "requests[%" PRId64 "].pattern has %" PRId64
                               " fixed tokens; the limit is %" PRId64,
                               index, fixed, job->params.max_length);
    job->has_patterns |= fixed > 0;
    job->longest_prompt = (int64_t)most(job->longest_prompt, request->prompt.length);
    return SEGUE_OK;
}

static segue_status check_job(generation *job)
{
    segue_insertion_sampling_params *params = &job->params;
    segue_error *error = job->model->error;
    const int64_t limit = job->model->config.max_length;
    params->max_length = params->max_length ? params->max_length : limit;
    const nn_setting settings[] = {
        {"count", job->count, 0, INT64_MAX, true},
        {"max_length", params->max_length, 1, limit, true},
        {"min_insertions", params->min_insertions, 0, params->max_length, false},
    };
    for (size_t index = 0; index < COUNT_OF(settings); index++)
        SEGUE_TRY(segue_nn_check_setting(settings[index], error));
    for (int64_t index = 0; job->requests && index < job->count; index++)
        SEGUE_TRY(check_request(job, index));
    return SEGUE_OK;
}

static segue_status prepare(generation *job)
{
    const bool on_cpu = insertion_is_on_cpu(job->model->context);
    const int64_t limit = job->params.max_length;
    const uint64_t longest = INSERTION_FRAME + job->longest_prompt + limit;
    job->least_rows = on_cpu ? CPU_LEAST_ROWS : GPU_LEAST_ROWS;
    job->most_rows = between(on_cpu ? CPU_MOST_ROWS : GPU_MOST_ROWS, longest,
                             segue_insertion_most_rows(job->model));
    job->capacity = (int64_t)between(job->most_rows / LEAST_MEAN_ROWS, 1, job->count);
    job->samples = calloc(job->capacity, sizeof *job->samples);
    job->memory = calloc(job->capacity * 3 * (limit + 1), sizeof *job->memory);
    /* The call has them to itself, even if `receive` generates too. */
    job->rounds = job->model->rounds ? job->model->rounds : calloc(1, sizeof *job->rounds);
    job->model->rounds = NULL;
    if (!job->samples || !job->memory || !job->rounds)
        return segue_error_no_host_memory(job->model->error);
    return SEGUE_OK;
}

static void begin_sample(generation *job)
{
    growing *sample = &job->samples[job->live];
    if (!sample->tokens) {
        const int64_t room = job->params.max_length + 1;
        sample->tokens = job->memory + 3 * room * job->live;
        sample->steps = sample->tokens + room;
        sample->open = sample->steps + room;
    }
    job->live++;
    sample->index = job->begun++;
    const segue_tokens pattern = request_of(job, sample->index).pattern;
    bool has_gap = pattern.length == 0;
    sample->length = 0;
    sample->open[0] = has_gap;
    for (int64_t at = 0; at < pattern.length; at++) {
        if (pattern.ids[at] == SEGUE_INSERTION_GAP) {
            sample->open[sample->length] = has_gap = true;
        } else {
            sample->tokens[sample->length] = pattern.ids[at];
            sample->steps[sample->length] = 0;
            sample->open[++sample->length] = false;
        }
    }
    sample->fixed = sample->length;
    sample->shortest = has_gap ? sample->fixed + (int32_t)job->params.min_insertions : 0;
}

/* At its last step of a round. */
static int64_t rows_of(const generation *job, const growing *sample)
{
    return insertion_rows_of(
        request_of(job, sample->index).prompt,
        (int64_t)least(sample->length + ROUND_STEPS - 1, job->params.max_length));
}

/* Sizes are rounded up, so that a graph serves many rounds. */
static insertion_round_kind plan_round(const generation *job)
{
    uint64_t rows = 0, count = 0, steps = 0;
    for (; count < (uint64_t)job->live && rows < job->most_rows; count++) {
        rows += rows_of(job, &job->samples[count]);
        steps = most(steps, job->params.max_length + 1 - job->samples[count].length);
    }
    rows = least(power_of_two_above(most(rows, job->least_rows)), job->most_rows);
    count = power_of_two_above(most(count, job->least_rows / (4 * LEAST_MEAN_ROWS)));
    return (insertion_round_kind){
        {(int64_t)count, job->longest_prompt, job->params.max_length, .whole_rows = (int64_t)rows},
        job->params.choice,
        job->params.precision,
        (int)least(steps, ROUND_STEPS),
        job->has_patterns};
}

/* Those that do not fit sit the round out. */
static void fill_round(const generation *job, insertion_round *round)
{
    insertion_batch *batch = &round->batch;
    segue_insertion_clear_batch(batch);
    for (int64_t number = 0; number < job->live; number++) {
        const growing *sample = &job->samples[number];
        const int64_t rows = rows_of(job, sample);
        if (!insertion_has_room(batch, rows))
            return;
        const segue_insertion_example so_far = {request_of(job, sample->index).prompt,
                                                {sample->tokens, sample->length}};
        segue_insertion_put_sequence(batch, &so_far, rows);
        round->shortest[number] = sample->shortest;
        if (round->open)
            memcpy(round->open + number * (batch->sizes.length + 1), sample->open,
                   (sample->length + 1) * sizeof *sample->open);
        const uint64_t key = segue_insertion_random(job->params.seed, sample->index, 0);
        const uint32_t chosen = 2 * sample->length;
        const uint32_t words[] = {(uint32_t)key + chosen, (uint32_t)(key >> 32) + chosen};
        memcpy(round->keys + 2 * number, words, sizeof words);
    }
}

static void splice(int32_t *entries, int32_t count, int32_t at, int32_t entry)
{
    memmove(entries + at + 1, entries + at, (count - at) * sizeof *entries);
    entries[at] = entry;
}

/* Follows the round's choices, and returns whether the sample is still growing. */
static bool follow(generation *job, growing *sample, const int32_t *choices, int steps)
{
    for (int step = 0; step < steps; step++, choices += 2) {
        const int32_t at = choices[0] - 1;
        if (at < 0 || sample->length == job->params.max_length) {
            const segue_insertion_sample finished = {
                sample->index, {sample->tokens, sample->length}, sample->steps, at >= 0};
            job->is_stopped = !job->params.receive(job->params.user, &finished);
            return false;
        }
        splice(sample->tokens, sample->length, at, choices[1]);
        splice(sample->steps, sample->length, at, sample->length - sample->fixed + 1);
        splice(sample->open, sample->length + 1, at, true);
        sample->length++;
    }
    return true;
}

static segue_status play_round(generation *job)
{
    while (job->live < job->capacity && job->begun < job->count)
        begin_sample(job);
    insertion_round *round;
    SEGUE_TRY(segue_insertion_find_round(job->rounds, job->model, plan_round(job), &round));
    fill_round(job, round);
    SEGUE_TRY(segue_insertion_run_batch(&round->batch));
    const int steps = round->kind.steps;
    int64_t kept = 0;
    for (int64_t number = 0; number < job->live && !job->is_stopped; number++) {
        growing *sample = &job->samples[number];
        if (number < round->batch.used &&
            !follow(job, sample, round->choices + 2 * number * steps, steps))
            continue;
        const growing spare = job->samples[kept];
        job->samples[kept++] = *sample;
        *sample = spare;
    }
    job->live = kept;
    return SEGUE_OK;
}

segue_status segue_insertion_generate(segue_insertion_model *model,
                                      const segue_insertion_request *requests, int64_t count,
                                      const segue_insertion_sampling_params *params)
{
    if (!model)
        return SEGUE_BAD_ARGUMENT;
    if (!params || !params->receive)
        return segue_error_set(model->error, SEGUE_BAD_ARGUMENT, "params.receive is required");
    generation job = {model, requests, count, .params = *params};
    SEGUE_TRY(check_job(&job));
    segue_status status = prepare(&job);
    while (status == SEGUE_OK && !job.is_stopped && (job.live > 0 || job.begun < count))
        status = play_round(&job);
    segue_insertion_destroy_rounds(model->rounds);
    model->rounds = job.rounds;
    free(job.samples);
    free(job.memory);
    return status;
}
