/* A model's exact likelihoods and its ELBO, against enumeration of the float64 model's orders. */
#include "../allocate.h"
#include "samples.h"

#include <math.h>

static const double TOLERANCE = 3e-5; /* relative */

static void expect_score(segue_context *context, const char *name, int index, double got,
                         double expected, double margin)
{
    cr_expect(fabs(got - expected) <= margin + TOLERANCE * (1 + fabs(expected)),
              "%s: %s of example %d is %.8g, not %.8g", device_id(context), name, index, got,
              expected);
}

static void add_overflow(void *mass, const sample *possible, double probability)
{
    *(double *)mass += possible->reached_limit ? probability : 0;
}

static void check_every_sequence(segue_context *context, segue_insertion_config config,
                                 segue_tokens prompt)
{
    enum { LONGEST = 3, MOST = 40 };
    config.max_length = LONGEST;
    segue_insertion_model *model = noisy_model(context, config, 1);
    host_model host = copy_to_host(context, model);
    int32_t ids[MOST][LONGEST];
    segue_insertion_example examples[MOST];
    const int count = sequences_up_to(LONGEST);
    for (int i = 0; i < count; i++)
        examples[i] = (segue_insertion_example){prompt, numbered_sequence(i, ids[i])};
    double *scores =
        scores_of(context, model, examples, count, (segue_insertion_scoring_params){.exact = true});
    double total = 0, overflow = 0;
    for (int i = 0; i < count; i++) {
        expect_score(context, "the likelihood", i, scores[i],
                     enumerate_example(&host, examples[i]).log_likelihood, 0);
        total += exp(scores[i]);
    }
    enumerate_samples(&host, (segue_insertion_request){.prompt = prompt},
                      (segue_insertion_sampling_params){0}, add_overflow, &overflow);
    cr_expect(overflow > 0.05 && total > 0.05 && fabs(total + overflow - 1) < 1e-5,
              "%s: the likelihoods sum to %.8g, and %.8g overflows", device_id(context), total,
              overflow);
    free(scores);
    free_host_model(&host);
    segue_insertion_destroy(model);
}

DEVICE_TEST(likelihoods, match_enumeration_and_sum_to_1_with_the_overflow)
{
    FOR_STOPS (stop) {
        check_every_sequence(context, small_config(SEGUE_ORDER_LEARNED, stop), NO_TOKENS);
        check_every_sequence(context, small_config(SEGUE_ORDER_UNIFORM, stop), TOKENS(2, 0));
    }
}

static void check_elbo(segue_context *context, segue_insertion_config config,
                       const segue_insertion_example *examples, int count,
                       segue_insertion_scoring_params params)
{
    segue_insertion_model *model = noisy_model(context, config, 2);
    host_model host = copy_to_host(context, model);
    double *elbos = scores_of(context, model, examples, count, params);
    int clear_gaps = 0;
    params.exact = true;
    double *likelihoods = scores_of(context, model, examples, count, params);
    for (int i = 0; i < count; i++) {
        const enumerated expected = enumerate_example(&host, examples[i]);
        const double rounding = params.precision == SEGUE_MIXED ? 0.05 : 0;
        const double noise = params.draws ? expected.deviation / sqrt((double)params.draws) : 0;
        const double margin = rounding + 5 * noise;
        expect_score(context, "the likelihood", i, likelihoods[i], expected.log_likelihood,
                     rounding);
        expect_score(context, ORDER_NAMES[config.order], i, elbos[i], expected.elbo, margin);
        const bool is_clear = expected.log_likelihood - expected.elbo > margin + 1e-3;
        cr_expect_lt(elbos[i], likelihoods[i] + (is_clear ? 0 : margin + 1e-3), "%s: example %d",
                     device_id(context), i);
        clear_gaps += is_clear;
    }
    cr_expect_gt(clear_gaps, 0, "too few draws to tell the ELBO from the likelihood");
    free(elbos);
    free(likelihoods);
    free_host_model(&host);
    segue_insertion_destroy(model);
}

static void check_mixed_examples(segue_context *context, segue_insertion_order order,
                                 segue_insertion_stop stop, int64_t draws,
                                 segue_precision precision)
{
    const segue_insertion_example examples[] = {
        {TOKENS(1), TOKENS(0, 2, 2, 1)}, {NO_TOKENS, NO_TOKENS},
        {TOKENS(2, 0, 1), TOKENS(1, 0)}, {TOKENS(0, 0), NO_TOKENS},
        {NO_TOKENS, TOKENS(2, 1, 0)},    {TOKENS(1, 2), TOKENS(2)}};
    check_elbo(context, small_config(order, stop), examples, sizeof examples / sizeof *examples,
               (segue_insertion_scoring_params){.draws = draws, .precision = precision});
}

PRECISION_TEST(elbo, matches_enumeration_and_is_below_the_likelihood)
{
    FOR_ORDERS (order)
        check_mixed_examples(context, order, order % 2, 100, precision);
}

DEVICE_TEST(elbo, of_short_examples_has_no_noise_by_default)
{
    FOR_ORDERS (order)
        check_mixed_examples(context, order, order % 2, 0, SEGUE_FP32);
}

DEVICE_TEST(elbo, of_longer_examples_among_short_ones_is_over_8_orders)
{
    segue_insertion_config config = small_config(SEGUE_ORDER_LEARNED, SEGUE_STOP_BY_POLICY);
    config.max_length = 9;
    segue_insertion_model *model = noisy_model(context, config, 2);
    const segue_insertion_example examples[] = {{NO_TOKENS, TOKENS(0, 2, 2, 1, 0, 1, 1, 2)},
                                                {NO_TOKENS, TOKENS(0, 2, 2, 1, 0, 1, 1, 2, 0)}};
    double *usual = scores_of(context, model, examples, 2, (segue_insertion_scoring_params){0});
    double *drawn =
        scores_of(context, model, examples, 2, (segue_insertion_scoring_params){.draws = 8});
    cr_expect_gt(fabs(usual[0] - drawn[0]), 1e-3);
    expect_score(context, "the ELBO", 1, usual[1], drawn[1], 0);
    free(usual);
    free(drawn);
    segue_insertion_destroy(model);
}

FIRST_DEVICE_TEST(slow_elbo, matches_enumeration_closely)
{
    FOR_ORDERS (order)
        check_mixed_examples(context, order, 1 - order % 2, 1000, SEGUE_FP32);
}

/* From left to right the ELBO has no noise, so any length can be checked. */
static void check_ragged(segue_context *context, int count, int longest, int longest_prompt)
{
    segue_insertion_config config = small_config(SEGUE_ORDER_LEFT_TO_RIGHT, count % 2);
    config.max_length = longest;
    config.max_prompt = longest_prompt;
    segue_insertion_model *model = noisy_model(context, config, 3);
    host_model host = copy_to_host(context, model);
    int32_t(*ids)[2][MAX_TOKENS] = allocate(count, sizeof *ids);
    segue_insertion_example *examples = allocate(count, sizeof *examples);
    uint64_t random = count;
    for (int i = 0; i < count; i++) {
        examples[i].prompt = random_tokens(
            ids[i][0], i ? random_between(&random, 0, longest_prompt) : longest_prompt, &random);
        int64_t length = i ? random_between(&random, 0, longest) >> i % 3 : longest;
        examples[i].target = random_tokens(ids[i][1], length == 6 ? 7 : length, &random);
    }
    double *scores =
        scores_of(context, model, examples, count, (segue_insertion_scoring_params){0});
    for (int i = 0; i < count; i++)
        expect_score(context, "the ELBO", i, scores[i], enumerate_example(&host, examples[i]).elbo,
                     0);
    free(scores);
    free(examples);
    free(ids);
    free_host_model(&host);
    segue_insertion_destroy(model);
}

LIMITED_DEVICE_TEST(slow_elbo, of_ragged_examples_in_many_batches, FLOOR_LIMITS,
                    .binding_bytes = 1 << 17)
{
    check_ragged(context, 9, MAX_TOKENS, 30);
    check_ragged(context, 40, 20, 5);
}

/* Whatever the order, a run of one token passes through the same sequences. */
FIRST_DEVICE_TEST(slow_likelihoods, of_more_sets_than_a_batch_holds)
{
    enum { LENGTH = 12 };
    const int32_t run[LENGTH] = {0};
    segue_insertion_config config = small_config(SEGUE_ORDER_UNIFORM, SEGUE_STOP_BY_CLASSIFIER);
    config.max_length = LENGTH;
    segue_insertion_model *model = noisy_model(context, config, 4);
    host_model host = copy_to_host(context, model);
    const segue_insertion_example examples[] = {{.target = {run, LENGTH}},
                                                {TOKENS(1), TOKENS(2, 0, 1, 1, 0, 2)}};
    double expected = log_move(decode_tokens(&host, run, LENGTH), 0);
    for (int steps = 0; steps < LENGTH; steps++) {
        const reading logits = decode_tokens(&host, run, steps);
        double anywhere = 0;
        for (int slot = 1; slot <= steps + 1; slot++)
            anywhere += exp(log_move(logits, slot) + log_token(logits, slot, 0));
        expected += log(anywhere);
    }
    double *scores =
        scores_of(context, model, examples, 2, (segue_insertion_scoring_params){.exact = true});
    expect_score(context, "the likelihood", 0, scores[0], expected, 0);
    expect_score(context, "the likelihood", 1, scores[1],
                 enumerate_example(&host, examples[1]).log_likelihood, 0);
    free(scores);
    free_host_model(&host);
    segue_insertion_destroy(model);
}

typedef struct watcher {
    int64_t calls, done;
    bool stops;
} watcher;

static bool watch(void *user, int64_t done)
{
    watcher *seen = user;
    cr_expect_geq(done, seen->done);
    seen->done = done;
    seen->calls++;
    return !seen->stops;
}

DEVICE_TEST(elbo, follows_its_seed_reports_progress_and_can_be_stopped)
{
    enum { COUNT = 60 }; /* with 32 draws, more than one batch on a GPU too */
    segue_insertion_model *model =
        noisy_model(context, small_config(SEGUE_ORDER_LEARNED, SEGUE_STOP_BY_POLICY), 5);
    const segue_insertion_example example = {TOKENS(1), TOKENS(0, 2, 1, 1)};
    segue_insertion_example examples[COUNT];
    for (int i = 0; i < COUNT; i++)
        examples[i] = example;
    watcher whole = {0}, stopped = {.stops = true};
    segue_insertion_scoring_params params = {.draws = 32, .report = watch, .user = &whole};
    double *first = scores_of(context, model, examples, COUNT, params);
    cr_expect(whole.calls > 1 && whole.done == COUNT);
    params.user = &stopped;
    free(scores_of(context, model, examples, COUNT, params));
    cr_expect(stopped.calls == 1 && stopped.done < COUNT);

    params.report = NULL;
    double *again = scores_of(context, model, examples, 2, params);
    params.seed++;
    double *other = scores_of(context, model, examples, 1, params);
    expect_score(context, "the repeated ELBO", 1, again[1], first[1], 0);
    cr_expect(fabs(first[0] - first[1]) > 1e-3 && fabs(first[0] - other[0]) > 1e-3);
    OK(segue_insertion_score(model, NULL, 0, NULL, NULL));
    free(first);
    free(again);
    free(other);
    segue_insertion_destroy(model);
}
