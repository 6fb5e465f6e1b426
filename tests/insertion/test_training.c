#include "../io/files.h"
#include "toy.h"

#include <math.h>
#include <string.h>

TestSuite(checkpoints, .init = make_folder, .fini = remove_folder);

PRECISION_TEST(training, learns_a_few_examples)
{
    enum { FEW = 6 };
    segue_insertion_model *model =
        new_model(context, small_config(SEGUE_ORDER_LEARNED, SEGUE_STOP_BY_POLICY), 1);
    train_on_toy(context, model, FEW,
                 (segue_insertion_training_params){
                     {.steps = 60, .learning_rate = 0.02}, .batch = 12, .precision = precision});
    cr_expect_eq(count_reversed(context, model, FEW, precision), FEW, "%s", device_id(context));
    segue_insertion_destroy(model);
}

FIRST_DEVICE_TEST(slow_training, learns_to_reverse_in_each_order)
{
    FOR_ORDERS (order) {
        segue_insertion_model *model = new_model(context, small_config(order, 1 - order % 2), 1);
        train_on_toy(context, model, TOY_COUNT,
                     (segue_insertion_training_params){{.steps = 250, .learning_rate = 0.02},
                                                       .batch = order ? 48 : 24});
        const int right = count_reversed(context, model, TOY_COUNT, SEGUE_FP32);
        cr_expect_geq(right, TOY_COUNT - 4, "%s: %s: %d are right", device_id(context),
                      ORDER_NAMES[order], right);
        segue_insertion_destroy(model);
    }
}

/* Most steps then take a graph with less padding. */
FIRST_DEVICE_TEST(slow_training, learns_beside_a_rare_long_example)
{
    enum { FEW = 6, COUNT = 300 };
    const int32_t zeros[MAX_TOKENS] = {0};
    toy_data data;
    fill_toy_data(&data);
    segue_insertion_example examples[COUNT] = {{TOKENS(2, 2, 2), {zeros, MAX_TOKENS}}};
    for (int i = 1; i < COUNT; i++)
        examples[i] = data.examples[i % FEW];
    segue_insertion_config config = small_config(SEGUE_ORDER_LEARNED, SEGUE_STOP_BY_POLICY);
    config.max_length = MAX_TOKENS;
    segue_insertion_model *model = new_model(context, config, 1);
    segue_insertion_trainer *trainer = new_trainer(
        context, model, examples, COUNT,
        (segue_insertion_training_params){{.steps = 60, .learning_rate = 0.02}, .batch = 12});
    OK(segue_insertion_train(trainer, NULL, NULL));
    cr_expect_gt(segue_insertion_examples_seen(trainer), 2 * COUNT);
    cr_expect_eq(count_reversed(context, model, FEW, SEGUE_FP32), FEW, "%s", device_id(context));
    segue_insertion_trainer_destroy(trainer);
    segue_insertion_destroy(model);
}

LIMITED_DEVICE_TEST(training, names_the_vocabulary_if_the_logits_do_not_fit,
                    .binding_bytes = 1 << 20)
{
    const int32_t zeros[MAX_TOKENS] = {0};
    segue_insertion_config config = small_config(SEGUE_ORDER_UNIFORM, SEGUE_STOP_BY_POLICY);
    config.max_length = MAX_TOKENS;
    config.vocabulary = 4096;
    segue_insertion_model *model = new_model(context, config, 1);
    segue_insertion_trainer *trainer;
    FAILS(segue_insertion_trainer_create(
              model, &(segue_insertion_example){.target = {zeros, MAX_TOKENS}}, 1, NULL, &trainer),
          SEGUE_PAST_LIMIT, "a vocabulary of 4096");
    segue_insertion_destroy(model);
}

/* The sums over the examples, for each token or stop. */
static enumerated enumerate_all(host_model *host, const segue_insertion_example *examples,
                                int count)
{
    enumerated total = {0};
    double tokens = 0;
    for (int i = 0; i < count; i++) {
        const enumerated one = enumerate_example(host, examples[i]);
        total.log_likelihood += one.log_likelihood;
        total.elbo += one.elbo;
        tokens += (double)examples[i].target.length + 1;
    }
    return (enumerated){total.log_likelihood / tokens, .elbo = total.elbo / tokens};
}

/* A decoder that is frozen keeps its taste in orders, which only the posterior can come to suit. */
FIRST_DEVICE_TEST(slow_training, a_learned_order_closes_most_of_the_gap_to_the_likelihood)
{
    const segue_insertion_example examples[] = {{TOKENS(1), TOKENS(0, 2, 1, 0)},
                                                {NO_TOKENS, TOKENS(2, 1, 0)},
                                                {TOKENS(2, 0), TOKENS(1, 0)}};
    segue_insertion_model *model =
        noisy_model(context, small_config(SEGUE_ORDER_LEARNED, SEGUE_STOP_BY_POLICY), 2);
    OK(segue_weights_freeze(segue_insertion_weights(model), "decoder", true));
    segue_insertion_trainer *trainer = new_trainer(
        context, model, examples, 3,
        (segue_insertion_training_params){
            {.steps = 100, .learning_rate = 0.02}, .batch = 32, .uniform_share = SEGUE_NONE});
    OK(segue_insertion_train(trainer, NULL, NULL));
    host_model host = copy_to_host(context, model);
    const enumerated learned = enumerate_all(&host, examples, 3);
    host.config.order = SEGUE_ORDER_UNIFORM;
    const enumerated uniform = enumerate_all(&host, examples, 3);
    cr_expect_lt(learned.log_likelihood - learned.elbo, (uniform.log_likelihood - uniform.elbo) / 2,
                 "%s: the ELBO went from %g to %g, below %g", device_id(context), uniform.elbo,
                 learned.elbo, learned.log_likelihood);
    free_host_model(&host);
    segue_insertion_trainer_destroy(trainer);
    segue_insertion_destroy(model);
}

enum { GRADIENT_STEPS = 16 };

/* With no memory and a huge epsilon, a step of Adam subtracts the gradient. Each is then undone.
 * Returns the mean change, and the mean loss. */
static host_model mean_step(segue_context *context, segue_insertion_model *model,
                            const host_model *start, const segue_insertion_example *examples,
                            int count, double *loss)
{
    const segue_trainer_params plain = {
        GRADIENT_STEPS,    .learning_rate = 1e4, .epsilon = 1e4,      .warm_up_steps = SEGUE_NONE,
        .final_share = 1,  .beta1 = SEGUE_NONE,  .beta2 = SEGUE_NONE, .weight_decay = SEGUE_NONE,
        .clip = SEGUE_NONE};
    segue_insertion_trainer *trainer =
        new_trainer(context, model, examples, count,
                    (segue_insertion_training_params){plain, .batch = 500, .draws = 3,
                                                      .uniform_share = SEGUE_NONE});
    host_model mean = copy_to_host(context, model);
    for (size_t array = 0; array < mean.weights.count; array++)
        memset(mean.weights.arrays[array], 0,
               count_of(mean.weights.shapes[array]) * sizeof(double));
    for (int step = 1; step <= GRADIENT_STEPS; step++) {
        segue_training_progress progress;
        OK(segue_insertion_train(trainer, &(segue_training_loop){.until = step}, &progress));
        *loss += progress.loss / GRADIENT_STEPS;
        host_model moved = copy_to_host(context, model);
        for (size_t array = 0; array < mean.weights.count; array++)
            for (size_t i = 0; i < count_of(mean.weights.shapes[array]); i++)
                mean.weights.arrays[array][i] +=
                    (moved.weights.arrays[array][i] - start->weights.arrays[array][i]) /
                    GRADIENT_STEPS;
        free_host_model(&moved);
        copy_to_device(context, start, model);
    }
    segue_insertion_trainer_destroy(trainer);
    return mean;
}

/* Over a network's parameters, the step is close to the enumerated ELBO's gradient. */
static void expect_gradient(segue_context *context, host_model *host, const host_model *step,
                            const char *network, const segue_insertion_example *examples, int count)
{
    const double middle = enumerate_all(host, examples, count).elbo, nudge = 1e-7;
    double squares = 0, squared_errors = 0;
    for (size_t array = 0; array < host->weights.count; array++) {
        if (strncmp(host->weights.names[array], network, strlen(network)) != 0)
            continue;
        for (size_t i = 0; i < count_of(host->weights.shapes[array]); i++) {
            double *weight = &host->weights.arrays[array][i], kept = *weight;
            *weight += nudge;
            const double slope = (enumerate_all(host, examples, count).elbo - middle) / nudge;
            *weight = kept;
            squares += slope * slope;
            squared_errors += pow(step->weights.arrays[array][i] - slope, 2);
        }
    }
    cr_expect_lt(sqrt(squared_errors), 0.06 * sqrt(squares),
                 "%s: %s: the %s's gradient of %g is off by %g", device_id(context),
                 ORDER_NAMES[host->config.order], network, sqrt(squares), sqrt(squared_errors));
}

FIRST_DEVICE_TEST(slow_training, follows_the_gradient_of_the_enumerated_elbo)
{
    const segue_insertion_example examples[] = {
        {TOKENS(1), TOKENS(0, 2, 1)}, {TOKENS(0, 2, 2), NO_TOKENS}, {NO_TOKENS, TOKENS(1, 0)}};
    FOR_ORDERS (order) {
        segue_insertion_config config = small_config(order, 1 - order % 2);
        config.decoder = config.posterior;
        segue_insertion_model *model = noisy_model(context, config, 3);
        host_model host = copy_to_host(context, model);
        double loss = 0, expected = -enumerate_all(&host, examples, 3).elbo;
        host_model step = mean_step(context, model, &host, examples, 3, &loss);
        cr_expect_lt(fabs(loss / expected - 1), 0.03, "%s: %s: the loss is %g, not %g",
                     device_id(context), ORDER_NAMES[order], loss, expected);
        expect_gradient(context, &host, &step, "decoder", examples, 3);
        if (order == SEGUE_ORDER_LEARNED)
            expect_gradient(context, &host, &step, "posterior", examples, 3);
        free_host_model(&step);
        free_host_model(&host);
        segue_insertion_destroy(model);
    }
}

/* The order is uniform for the first 3 steps, and an epoch takes about as many. */
static const segue_insertion_training_params BRIEF = {
    {.steps = 8}, .batch = 12, .uniform_share = 0.4, .dropout = 0.1F, .seed = 5};

typedef struct run {
    segue_insertion_model *model;
    segue_insertion_trainer *trainer;
} run;

static run start_run(segue_context *context, const toy_data *data,
                     segue_insertion_training_params params, uint64_t seed)
{
    segue_insertion_model *model =
        new_model(context, small_config(SEGUE_ORDER_LEARNED, SEGUE_STOP_BY_POLICY), seed);
    return (run){model, new_trainer(context, model, data->examples, TOY_COUNT, params)};
}

static segue_status run_until(run going, int64_t step, const char *checkpoint)
{
    return segue_insertion_train(
        going.trainer, &(segue_training_loop){.until = step, .checkpoint = checkpoint}, NULL);
}

static void end_run(run ended)
{
    segue_insertion_trainer_destroy(ended.trainer);
    segue_insertion_destroy(ended.model);
}

DEVICE_TEST(checkpoints, resume_to_the_same_bits_in_either_phase)
{
    toy_data data;
    fill_toy_data(&data);
    const path file = path_of(device_id(context));
    run whole = start_run(context, &data, BRIEF, 1), unused = start_run(context, &data, BRIEF, 1);
    OK(run_until(whole, 3, NULL));
    cr_expect(same_weights(context, whole.model, unused.model, "posterior"));
    cr_expect_not(same_weights(context, whole.model, unused.model, "decoder"));
    count_reversed(context, whole.model, 4, SEGUE_FP32); /* using the model disturbs nothing */
    OK(run_until(whole, 0, NULL));
    cr_expect_not(same_weights(context, whole.model, unused.model, "posterior"));
    end_run(unused);

    const int64_t stops[] = {2, 5, 8, 8};
    for (size_t i = 0; i < sizeof stops / sizeof *stops; i++) {
        run part = start_run(context, &data, BRIEF, 1 + i);
        OK(run_until(part, stops[i], file.text));
        const bool is_done = stops[i] == BRIEF.optimizer.steps;
        cr_expect_eq(same_weights(context, part.model, whole.model, ""), is_done, "%s: at step %d",
                     device_id(context), (int)stops[i]);
        cr_expect_eq(segue_insertion_examples_seen(part.trainer) ==
                         segue_insertion_examples_seen(whole.trainer),
                     is_done);
        end_run(part);
    }
    end_run(whole);
}

DEVICE_TEST(checkpoints, of_other_data_or_settings_are_refused)
{
    toy_data data;
    fill_toy_data(&data);
    const path file = path_of(device_id(context));
    run first = start_run(context, &data, BRIEF, 1);
    OK(run_until(first, 1, file.text));
    end_run(first);
    const char *const causes[] = {"dropout", "uniform", "data"};
    for (int i = 0; i < 3; i++) {
        segue_insertion_training_params params = BRIEF;
        params.dropout *= i == 0 ? 2 : 1;
        params.uniform_share *= i == 1 ? 2 : 1;
        data.ids[TOY_COUNT - 1][1][0] -= i == 2;
        run other = start_run(context, &data, params, 1);
        FAILS(run_until(other, 0, file.text), SEGUE_BAD_FILE, causes[i]);
        end_run(other);
    }
}

DEVICE_TEST(training, has_defaults_that_fit_the_data_and_keep_what_is_given)
{
    toy_data data;
    fill_toy_data(&data);
    segue_insertion_config config = {.decoder = {.layers = 1, .width = 80}};
    OK(segue_insertion_suggest(context, data.examples, TOY_COUNT, &config));
    cr_expect(config.vocabulary == V && config.max_length > TOY_LONGEST &&
              config.max_prompt >= TOY_LONGEST);
    cr_expect(config.decoder.layers == 1 && config.decoder.width == 80);
    segue_insertion_model *model = new_model(context, config, 1);
    segue_insertion_trainer *trainer;
    OK(segue_insertion_trainer_create(model, data.examples, TOY_COUNT, NULL, &trainer));
    const segue_insertion_training_params *params = segue_insertion_trainer_describe(trainer);
    cr_expect(params->optimizer.steps > 0 && params->optimizer.learning_rate > 0 &&
              params->batch > 0 && params->draws == 2);
    cr_expect_eq(segue_insertion_examples_seen(trainer), 0);
    segue_insertion_trainer_destroy(trainer);
    segue_insertion_destroy(model);
}
