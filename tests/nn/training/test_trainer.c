/* Steps and the loop, through the public API. */
#include "tests/core/spy.h"
#include "tests/nn/training/toy.h"

#include <math.h>
#include <stdio.h>

enum { TABLE_FLOATS = TOY_TOKENS * TOY_WIDTH };

static const toy_recipe USUAL = {.params = {.steps = 60, .learning_rate = 0.1}};

static void take_step(toy_model *toy, int64_t step)
{
    segue_graph *graph;
    require_ok(toy->context, toy_fill(toy, step, &graph, NULL));
    require_ok(toy->context, segue_trainer_step(toy->trainer, graph));
}

DEVICE_TEST(trainer, learns_alike_by_steps_and_by_the_loop)
{
    toy_recipe recipe = USUAL;
    recipe.dropout = 0.1f;
    recipe.two_graphs = true;
    toy_model *by_steps = toy_open(context, recipe), *by_loop = toy_open(context, recipe);
    take_step(by_steps, 0);
    float first_loss = toy_progress(by_steps).loss;
    for (int step = 1; step < recipe.params.steps; step++)
        take_step(by_steps, step);
    FAILS(segue_trainer_step(by_steps->trainer, NULL), SEGUE_BAD_ARGUMENT, "all 60 steps");
    OK(toy_run(by_loop, 0, NULL));
    cr_expect_lt(toy_progress(by_loop).loss, first_loss / 20);
    cr_expect(toy_values_equal(toy_read(by_steps->weights), toy_read(by_loop->weights)));
    toy_close(by_steps);
    toy_close(by_loop);
}

DEVICE_TEST(trainer, drops_by_the_seed_and_the_step)
{
    float losses[2][2];
    for (int seed = 0; seed < 2; seed++) {
        toy_model *toy = toy_open(context, (toy_recipe){.params.learning_rate = 1e-30,
                                                        .graph_params.seed = (uint64_t)seed << 32,
                                                        .dropout = 0.5f});
        for (int step = 0; step < 2; step++) {
            take_step(toy, 0);
            losses[seed][step] = toy_progress(toy).loss;
        }
        toy_close(toy);
    }
    cr_expect_neq(losses[0][0], losses[0][1]);
    cr_expect_neq(losses[0][0], losses[1][0]);
}

DEVICE_TEST(trainer, leaves_frozen_and_unused_parameters_alone)
{
    toy_recipe recipe = USUAL;
    recipe.frozen = "table";
    toy_model *toy = toy_open(context, recipe);
    toy_values before = toy_read(toy->weights);
    OK(toy_run(toy, 5, NULL));
    toy_values after = toy_read(toy->weights);
    for (int i = 0; i < TOY_MOST_FLOATS; i++) {
        bool is_trained = i >= TABLE_FLOATS && i < 2 * TABLE_FLOATS + TOY_TOKENS;
        cr_expect_eq(before.of[i] != after.of[i], is_trained, "%d", i);
    }
    toy_close(toy);
}

DEVICE_TEST(trainer, moves_parameters_at_their_own_rates)
{
    toy_recipe recipe = USUAL;
    recipe.table_rate_factor = 8;
    toy_model *plain = toy_open(context, USUAL), *scaled = toy_open(context, recipe);
    toy_values before = toy_read(plain->weights);
    OK(toy_run(plain, 1, NULL));
    OK(toy_run(scaled, 1, NULL));
    toy_values usual = toy_read(plain->weights), found = toy_read(scaled->weights);
    cr_expect_not(toy_values_equal(usual, found));
    for (int i = 0; i < TOY_MOST_FLOATS; i++)
        cr_expect_float_eq(found.of[i] - before.of[i],
                           (usual.of[i] - before.of[i]) * (i < TABLE_FLOATS ? 8 : 1), 2e-6, "%d",
                           i);
    FAILS(segue_weights_scale_rate(plain->weights, "table", 0), SEGUE_BAD_ARGUMENT, "factor is 0");
    FAILS(segue_weights_scale_rate(plain->weights, "chair", 2), SEGUE_BAD_ARGUMENT, "chair");
    toy_close(plain);
    toy_close(scaled);
}

DEVICE_TEST(trainer, heeds_freezing_until_a_graph_is_added)
{
    toy_model *toy = toy_open(context, (toy_recipe){.params.steps = 2});
    segue_value *loss;
    segue_graph *later = toy_graph(toy, (segue_graph_params){.weights = toy->weights}, 0, &loss);
    OK(segue_weights_freeze(toy->weights, "table", true));
    OK(segue_trainer_add_graph(toy->trainer, later, loss));
    OK(toy_fill(toy, 0, &(segue_graph *){NULL}, NULL));

    enum { OF_TABLE = 0, OF_HEAD = TOY_TOKENS * TOY_WIDTH };
    toy_values before = toy_read(toy->weights);
    OK(segue_trainer_step(toy->trainer, later));
    toy_values after = toy_read(toy->weights);
    cr_expect(after.of[OF_TABLE] == before.of[OF_TABLE] && after.of[OF_HEAD] != before.of[OF_HEAD]);
    OK(segue_trainer_step(toy->trainer, toy->graphs[0]));
    cr_expect(toy_read(toy->weights).of[OF_TABLE] != before.of[OF_TABLE]);
    toy_close(toy);
    segue_graph_destroy(later);
}

DEVICE_TEST(trainer, steps_without_waiting_or_allocating)
{
    toy_model *toy = toy_open(context, USUAL);
    take_step(toy, 0);
    spy *seen = spy_on(context);
    segue_usage before = segue_context_usage(context);
    for (int step = 1; step <= 20; step++)
        take_step(toy, step);
    segue_usage after = segue_context_usage(context);
    cr_expect_eq(seen->waits, 0);
    cr_expect_eq(after.allocations, before.allocations);
    cr_expect_eq(after.bytes_in_use, before.bytes_in_use);
    cr_expect_eq(after.kernels_built, before.kernels_built);
    cr_expect_eq(toy_progress(toy).step, 21);
    toy_close(toy);
}

typedef struct judge_graph {
    segue_graph *graph;
    segue_tensor *loss;
} judge_graph;

static judge_graph make_judge(toy_model *toy, segue_weights *weights)
{
    segue_context *context = toy->context;
    segue_value *loss;
    segue_graph_params params = {.weights = weights, .precision = SEGUE_MIXED};
    judge_graph made = {.graph = toy_graph(toy, params, 0, &loss)};
    OK(segue_tensor_create(context, SEGUE_FLOAT32, SEGUE_SHAPE(1), NULL, &made.loss));
    OK(segue_graph_output(made.graph, loss, made.loss));
    return made;
}

static float verdict_of(segue_context *context, judge_graph judge)
{
    float loss;
    OK(segue_graph_run(judge.graph));
    OK(segue_tensor_read(judge.loss, &loss, sizeof loss));
    return loss;
}

/* With tensor cores, these graphs add shadows that the recorded step did not know. */
DEVICE_TEST(trainer, is_followed_by_graphs_that_evaluate)
{
    toy_recipe recipe = USUAL;
    recipe.params.average_decay = 0.9;
    toy_model *toy = toy_open(context, recipe);
    OK(toy_run(toy, 1, NULL));
    segue_weights *average;
    OK(segue_trainer_average(toy->trainer, &average));
    judge_graph judges[] = {make_judge(toy, toy->weights), make_judge(toy, average)};
    float first = verdict_of(context, judges[0]);
    cr_expect_float_eq(verdict_of(context, judges[1]), first, 1e-3);
    OK(toy_run(toy, 20, NULL));
    cr_expect_lt(verdict_of(context, judges[0]), verdict_of(context, judges[1]));
    cr_expect_lt(verdict_of(context, judges[1]), first / 5);
    segue_graph_destroy(judges[0].graph);
    segue_graph_destroy(judges[1].graph);
    toy_close(toy);
}

DEVICE_TEST(trainer, names_the_step_that_failed_and_keeps_the_weights_from_before)
{
    toy_model *good = toy_open(context, USUAL);
    OK(toy_run(good, 7, NULL));
    for (int by_token = 0; by_token < 2; by_token++) {
        toy_model *bad = toy_open(context, USUAL);
        *(by_token ? &bad->bad_token_step : &bad->bad_loss_step) = 7;
        for (int step = 0; step < 12; step++)
            take_step(bad, step);
        for (int again = 0; again < 2; again++)
            FAILS(toy_run(bad, 0, NULL), SEGUE_BAD_VALUE,
                  by_token ? "bad value at step 7: ids[3]" : "diverged at step 7: the loss is not");
        cr_expect(toy_values_equal(toy_read(bad->weights), toy_read(good->weights)));
        toy_close(bad);
    }
    toy_close(good);
}

static bool stop_once_begun(void *user, const segue_training_progress *progress)
{
    (void)user;
    return progress->step == 0;
}

static segue_status fill_three_steps(void *user, int64_t step, segue_graph **graph,
                                     segue_error *error)
{
    if (step < 3)
        return toy_fill(user, step, graph, error);
    snprintf(error->message, sizeof error->message, "the disk is gone");
    return SEGUE_BAD_FILE;
}

DEVICE_TEST(trainer, stops_for_its_callbacks)
{
    toy_model *toy = toy_open(context, USUAL);
    segue_training_progress progress;
    segue_training_loop loop = {fill_three_steps, stop_once_begun, .user = toy};
    OK(segue_trainer_run(toy->trainer, &loop, &progress));
    cr_expect(progress.step == 1 && progress.steps == 60);
    loop.report = NULL;
    FAILS(segue_trainer_run(toy->trainer, &loop, NULL), SEGUE_BAD_FILE, "step 3: the disk is gone");
    loop.fill = toy_fill;
    OK(segue_trainer_run(toy->trainer, &loop, &progress));
    cr_expect(progress.step == 60 && progress.seconds_left == 0);
    toy_close(toy);
}

DEVICE_TEST(trainer, refuses_bad_settings)
{
    const struct {
        segue_trainer_params params;
        const char *cause;
    } cases[] = {
        {{.steps = -1}, "steps is -1; expected 1 to 2147483647"},
        {{.steps = INT64_MAX}, "steps is 9.2"},
        {{.learning_rate = NAN}, "learning_rate is nan"},
        {{.learning_rate = SEGUE_NONE}, "learning_rate is -1"},
        {{.steps = 5, .warm_up_steps = 6}, "warm_up_steps is 6"},
        {{.final_share = 1.5}, "final_share is 1.5; expected 0 to 1, or SEGUE_NONE"},
        {{.beta2 = 1}, "beta2 is 1"},
        {{.weight_decay = -0.1}, "weight_decay is -0.1"},
        {{.clip = INFINITY}, "clip is inf"},
        {{.settings = (segue_note[]){{"data", NULL}, {0}}}, "note data is NULL"},
    };
    segue_weights *weights;
    segue_trainer *trainer;
    OK(segue_weights_create(context, 0, &weights));
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        FAILS(segue_trainer_create(weights, &cases[i].params, &trainer), SEGUE_BAD_ARGUMENT,
              cases[i].cause);
        cr_expect_null(trainer);
    }
    OK(segue_trainer_create(weights, NULL, &trainer));
    FAILS(segue_trainer_run(trainer, NULL, NULL), SEGUE_BAD_ARGUMENT, "has no graph");
    cr_expect_eq(segue_trainer_step(NULL, NULL), SEGUE_BAD_ARGUMENT);
    segue_trainer_destroy(trainer);
    segue_weights_destroy(weights);
}

static void expect_unfit(toy_model *toy, segue_graph_params params, const char *cause)
{
    segue_value *loss;
    segue_graph *graph = toy_graph(toy, params, 0, &loss);
    expect_failure(toy->context, segue_trainer_add_graph(toy->trainer, graph, loss),
                   SEGUE_BAD_ARGUMENT, cause);
    segue_graph_destroy(graph);
}

DEVICE_TEST(trainer, refuses_graphs_that_it_cannot_train)
{
    toy_model *other = toy_open(context, (toy_recipe){.frozen = ""}),
              *toy = toy_open(context, USUAL);
    for (int again = 0; again < 2; again++)
        FAILS(toy_run(other, 0, NULL), SEGUE_BAD_ARGUMENT, "no parameter that is not frozen");
    expect_unfit(toy, (segue_graph_params){.weights = other->weights}, "the trainer's weights");
    expect_unfit(toy, (segue_graph_params){.weights = toy->weights, .seed = 1}, "in seed");

    segue_graph *graph;
    OK(segue_graph_create(context, &(segue_graph_params){.weights = toy->weights}, &graph));
    segue_value *bias =
        segue_graph_parameter(graph, "bias", SEGUE_SHAPE(TOY_TOKENS), (segue_initial){0, 0});
    FAILS(segue_trainer_add_graph(toy->trainer, graph, bias), SEGUE_BAD_ARGUMENT, "one element");
    FAILS(segue_trainer_step(toy->trainer, graph), SEGUE_BAD_ARGUMENT, "not one of the trainer's");
    segue_graph_destroy(graph);
    expect_unfit(toy, (segue_graph_params){.weights = toy->weights}, "too late");

    take_step(toy, 0);
    segue_trainer_destroy(toy->trainer);
    toy->trainer = NULL;
    FAILS(segue_graph_run(toy->graphs[0]), SEGUE_BAD_ARGUMENT, "trainer has been destroyed");
    toy_close(toy);
    toy_close(other);
}
