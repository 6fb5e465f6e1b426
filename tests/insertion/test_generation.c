/* Samples, free, prompted and infilled, against the float64 process. */
#include "../allocate.h"
#include "../frequencies.h"
#include "samples.h"
#include "toy.h"

#include <math.h>

#define GAP SEGUE_INSERTION_GAP

/* Samples of up to 4 tokens are counted by their tokens, and by those with their steps. */
enum {
    STEP_DIGITS = 5,
    STEP_CODES = 5 * 5 * 5 * 5,
    SEQUENCES = 2 * 121,
    TRAJECTORIES = SEQUENCES * STEP_CODES
};

typedef struct tally {
    double sequences[SEQUENCES], trajectories[TRAJECTORIES], limits[2];
} tally;

static void add_sample(void *user, const sample *given, double weight)
{
    tally *counts = user;
    int code = 2 * number_of_sequence(tokens_of(given)) + given->reached_limit, steps = 0;
    for (int i = 0; i < given->length; i++)
        steps = steps * STEP_DIGITS + given->steps[i];
    counts->sequences[code] += weight;
    counts->trajectories[code * STEP_CODES + steps] += weight;
    counts->limits[given->reached_limit] += weight;
}

/* The requests take turns in one batch. */
static void check_frequencies(segue_context *context, segue_insertion_stop stop,
                              const segue_insertion_request *kinds, int kind_count, int each,
                              segue_insertion_sampling_params params)
{
    segue_insertion_model *model = noisy_model(context, small_config(SEGUE_ORDER_UNIFORM, stop), 1);
    host_model host = copy_to_host(context, model);
    const int count = each * kind_count;
    segue_insertion_request *requests = allocate(count, sizeof *requests);
    for (int i = 0; i < count; i++)
        requests[i] = kinds[i % kind_count];
    sample *samples = generate(context, model, requests, count, params);
    for (int kind = 0; kind < kind_count; kind++) {
        tally *expected = allocate(2, sizeof *expected), *seen = expected + 1;
        enumerate_samples(&host, kinds[kind], params, add_sample, expected);
        for (int i = kind; i < count; i += kind_count)
            add_sample(seen, &samples[i], 1);
        char name[32];
        snprintf(name, sizeof name, "stop %d, request %d", stop, kind);
        expect_frequencies(context, name, expected->limits, seen->limits, 2);
        expect_frequencies(context, name, expected->sequences, seen->sequences, SEQUENCES);
        expect_frequencies(context, name, expected->trajectories, seen->trajectories, TRAJECTORIES);
        free(expected);
    }
    free(samples);
    free(requests);
    free_host_model(&host);
    segue_insertion_destroy(model);
}

/* This one needs no reference: the model's own likelihoods say how often each sequence comes, and
 * what they leave of 1 is the share that reaches the limit. */
static void check_against_likelihoods(segue_context *context, segue_insertion_stop stop, int count)
{
    enum { LONGEST = 3, MOST = 40 };
    segue_insertion_model *model = noisy_model(context, small_config(SEGUE_ORDER_LEARNED, stop), 1);
    int32_t ids[MOST][LONGEST];
    segue_insertion_example examples[MOST];
    for (int i = 0; i < MOST; i++)
        examples[i] = (segue_insertion_example){.target = numbered_sequence(i, ids[i])};
    double *scores =
        scores_of(context, model, examples, MOST, (segue_insertion_scoring_params){.exact = true});
    double weights[MOST + 1] = {[MOST] = 1}, seen[MOST + 1] = {0};
    for (int i = 0; i < MOST; i++)
        weights[MOST] -= weights[i] = exp(scores[i]);
    sample *samples = generate(context, model, NULL, count,
                               (segue_insertion_sampling_params){.max_length = LONGEST});
    for (int i = 0; i < count; i++)
        seen[samples[i].reached_limit ? MOST : number_of_sequence(tokens_of(&samples[i]))]++;
    expect_frequencies(context, "free samples", weights, seen, MOST + 1);
    expect_frequencies(context, "the limit", (double[]){weights[MOST], 1 - weights[MOST]},
                       (double[]){seen[MOST], count - seen[MOST]}, 2);
    free(samples);
    free(scores);
    segue_insertion_destroy(model);
}

DEVICE_TEST(samples, are_as_frequent_as_their_likelihoods)
{
    FOR_STOPS (stop)
        check_against_likelihoods(context, stop, 1500);
}

FIRST_DEVICE_TEST(slow_samples, are_as_frequent_as_their_likelihoods)
{
    FOR_STOPS (stop)
        check_against_likelihoods(context, stop, 10000);
}

FIRST_DEVICE_TEST(slow_samples, follow_prompts_temperature_and_top_p)
{
    const segue_insertion_request requests[] = {
        {.prompt = NO_TOKENS}, {.prompt = TOKENS(2)}, {.prompt = TOKENS(0, 1, 2)}};
    FOR_STOPS (stop) {
        check_frequencies(context, stop, requests, 3, 1000,
                          (segue_insertion_sampling_params){.choice.temperature = stop ? 0.6F : 2,
                                                            .max_length = 3});
        check_frequencies(context, stop, requests, 3, 1000,
                          (segue_insertion_sampling_params){.choice.top_p = 0.8F, .seed = 1});
    }
}

static void check_infilling(segue_context *context, segue_insertion_stop stop, int each,
                            segue_insertion_sampling_params params)
{
    const segue_insertion_request requests[] = {{TOKENS(1, 2), TOKENS(0, GAP, 2)},
                                                {NO_TOKENS, TOKENS(GAP, 1, 1, GAP, GAP)},
                                                {TOKENS(0), TOKENS(2, GAP)},
                                                {NO_TOKENS, TOKENS(GAP, 0, GAP, 1, 2)},
                                                {TOKENS(2), TOKENS(1, 0)},
                                                {NO_TOKENS, TOKENS(1, 0, GAP, 2, 2)},
                                                {TOKENS(1), NO_TOKENS}};
    check_frequencies(context, stop, requests, sizeof requests / sizeof *requests, each, params);
}

DEVICE_TEST(infilling, follows_the_renormalised_process)
{
    check_infilling(context, SEGUE_STOP_BY_CLASSIFIER, 300,
                    (segue_insertion_sampling_params){{0.8F, .top_p = 0.9F}, .min_insertions = 1});
}

FIRST_DEVICE_TEST(slow_infilling, follows_the_renormalised_process)
{
    FOR_STOPS (stop)
        check_infilling(
            context, stop, 1000,
            (segue_insertion_sampling_params){.min_insertions = (int64_t)2 * stop, .seed = stop});
}

enum { LONG = 24, LONG_PROMPT = 9, REQUESTS = 40 };

typedef struct random_requests {
    int32_t prompts[REQUESTS][LONG_PROMPT], patterns[REQUESTS][LONG];
    segue_insertion_request list[REQUESTS];
} random_requests;

static void draw_requests(random_requests *drawn, uint64_t random)
{
    for (int i = 0; i < REQUESTS; i++) {
        segue_insertion_request *request = &drawn->list[i];
        request->prompt =
            random_tokens(drawn->prompts[i], random_between(&random, 0, LONG_PROMPT), &random);
        request->pattern = random_tokens(drawn->patterns[i],
                                         i % 4 ? random_between(&random, 1, LONG) : 0, &random);
        for (int at = 0; at < request->pattern.length; at++)
            drawn->patterns[i][at] = random_chance(&random, 0.3) ? GAP : drawn->patterns[i][at];
    }
}

static segue_insertion_model *long_model(segue_context *context, segue_insertion_stop stop)
{
    segue_insertion_config config = small_config(SEGUE_ORDER_UNIFORM, stop);
    config.max_length = LONG;
    config.max_prompt = LONG_PROMPT;
    return noisy_model(context, config, 2);
}

/* The fixed tokens are the pattern's, the others lie in its gaps, and each step inserted one. */
static bool fits(const sample *got, segue_tokens pattern, int64_t min_insertions)
{
    int at = 0, insertions = 0;
    uint32_t steps = 0;
    bool has_gap = false;
    for (int64_t i = 0; i < pattern.length || i == 0; i++) {
        if (pattern.length == 0 || pattern.ids[i] == GAP) {
            has_gap = true;
            for (; at < got->length && got->steps[at] > 0; at++, insertions++)
                steps |= 1U << (got->steps[at] - 1);
        } else if (at == got->length || got->steps[at] != 0 ||
                   got->tokens[at++] != pattern.ids[i]) {
            return false;
        }
    }
    return at == got->length && steps == (1U << insertions) - 1 &&
           (got->reached_limit ? has_gap && got->length == LONG
                               : !has_gap || insertions >= min_insertions);
}

DEVICE_TEST(infilling, keeps_fragments_whole_and_in_order_whatever_else_is_in_the_batch)
{
    segue_insertion_model *model = long_model(context, SEGUE_STOP_BY_POLICY);
    segue_insertion_sampling_params params = {.min_insertions = 3, .seed = 7};
    random_requests first, second;
    draw_requests(&first, 1);
    draw_requests(&second, 2);
    for (int i = 0; i < REQUESTS; i += 3)
        second.list[i] = first.list[i];
    sample *all = generate(context, model, first.list, REQUESTS, params);
    sample *some = generate(context, model, second.list, REQUESTS / 2, params);
    params.seed++;
    sample *other = generate(context, model, first.list, 1, params);
    for (int i = 0; i < REQUESTS; i++)
        cr_expect(fits(&all[i], first.list[i].pattern, params.min_insertions), "%s: sample %d",
                  device_id(context), i);
    for (int i = 0; i < REQUESTS / 2; i += 3)
        cr_expect(same_samples(&all[i], &some[i]), "%s: sample %d", device_id(context), i);
    cr_expect_not(same_samples(all, other));
    free(all);
    free(some);
    free(other);
    segue_insertion_destroy(model);
}

static void keep_sample(void *user, const sample *possible, double probability)
{
    cr_expect_eq(probability, 1);
    *(sample *)user = *possible;
}

static void check_greedy(segue_context *context, segue_insertion_stop stop, int count)
{
    segue_insertion_model *model = long_model(context, stop);
    host_model host = copy_to_host(context, model);
    const segue_insertion_sampling_params params = {.choice.greedy = true, .min_insertions = 2};
    random_requests requests;
    draw_requests(&requests, 3);
    sample *samples = generate(context, model, requests.list, count, params);
    for (int i = 0; i < count; i++) {
        sample expected = {0};
        enumerate_samples(&host, requests.list[i], params, keep_sample, &expected);
        cr_expect(same_samples(&samples[i], &expected), "%s: sample %d", device_id(context), i);
    }
    free(samples);
    free_host_model(&host);
    segue_insertion_destroy(model);
}

DEVICE_TEST(samples, that_are_greedy_take_the_likeliest_move_and_token)
{
    FOR_STOPS (stop)
        check_greedy(context, stop, 12);
}

/* A binding holds the rows of only a few requests, so the rest wait their turn. */
LIMITED_DEVICE_TEST(slow_samples, at_the_floor_in_many_turns, FLOOR_LIMITS, .binding_bytes = 32768)
{
    FOR_STOPS (stop)
        check_greedy(context, stop, REQUESTS);
}

/* A model that is fresh, with the same weights, must give the same samples. */
static void expect_as_if_fresh(segue_context *context, segue_insertion_model *used,
                               const segue_insertion_request *requests,
                               segue_insertion_sampling_params params, const char *after)
{
    enum { COUNT = 6 };
    segue_insertion_model *fresh = new_model(context, *segue_insertion_describe(used), 0);
    host_model host = copy_to_host(context, used);
    copy_to_device(context, &host, fresh);
    sample *got = generate(context, used, requests, COUNT, params);
    sample *expected = generate(context, fresh, requests, COUNT, params);
    for (int i = 0; i < COUNT; i++)
        cr_expect(same_samples(&got[i], &expected[i]), "%s: sample %d, after a change of %s",
                  device_id(context), i, after);
    free(got);
    free(expected);
    free_host_model(&host);
    segue_insertion_destroy(fresh);
}

static bool count_down(void *left, const segue_insertion_sample *given)
{
    (void)given;
    return --*(int *)left > 0;
}

static bool generate_too(void *model, const segue_insertion_sample *given)
{
    (void)given;
    int left = 1;
    cr_expect_eq(segue_insertion_generate(
                     model, NULL, 6,
                     &(segue_insertion_sampling_params){.receive = count_down, .user = &left}),
                 SEGUE_OK);
    return true;
}

PRECISION_TEST(samples, owe_nothing_to_the_graphs_that_earlier_calls_left)
{
    segue_insertion_model *model =
        noisy_model(context, small_config(SEGUE_ORDER_UNIFORM, SEGUE_STOP_BY_POLICY), 1);
    OK(segue_insertion_generate(
        model, NULL, 2,
        &(segue_insertion_sampling_params){.receive = generate_too, .user = model}));
    segue_insertion_sampling_params params = {.precision = precision};
    expect_as_if_fresh(context, model, NULL, params, "caller");
    train_on_toy(context, model, TOY_COUNT,
                 (segue_insertion_training_params){
                     {.steps = 3, .learning_rate = 0.1}, .batch = 4, .precision = precision});
    expect_as_if_fresh(context, model, NULL, params, "weights");
    params.choice.temperature = 9;
    expect_as_if_fresh(context, model, NULL, params, "temperature");
    params.choice.top_p = 0.5F;
    expect_as_if_fresh(context, model, NULL, params, "top_p");
    params.choice.greedy = true;
    expect_as_if_fresh(context, model, NULL, params, "greed");
    params = (segue_insertion_sampling_params){.min_insertions = 2, .precision = precision};
    const segue_insertion_request requests[6] = {{.pattern = TOKENS(1, GAP)},
                                                 {.pattern = TOKENS(0)}};
    expect_as_if_fresh(context, model, requests, params, "patterns");
    params.max_length = 3;
    expect_as_if_fresh(context, model, NULL, params, "limit");
    segue_insertion_destroy(model);
}

DEVICE_TEST(samples, stop_coming_when_asked)
{
    segue_insertion_model *model = long_model(context, SEGUE_STOP_BY_POLICY);
    int left = 5;
    segue_insertion_sampling_params params = {.receive = count_down, .user = &left};
    OK(segue_insertion_generate(model, NULL, 0, &params));
    OK(segue_insertion_generate(model, NULL, INT64_MAX, &params));
    cr_expect_eq(left, 0);
    segue_insertion_destroy(model);
}
