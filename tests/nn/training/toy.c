#include "tests/nn/training/toy.h"

#include <math.h>

float toy_draw(uint64_t *random)
{
    *random = *random * 6364136223846793005U + 1442695040888963407U;
    return (float)(*random >> 48) / 32768 - 1;
}

static void add_parameter(const toy_model *toy, const char *name, segue_shape shape,
                          uint64_t random)
{
    float values[TOY_MOST_FLOATS];
    for (int i = 0; i < TOY_MOST_FLOATS; i++)
        values[i] = toy_draw(&random);
    require_ok(toy->context, segue_weights_write(toy->weights, name, shape, values));
}

static segue_value *parameter(const toy_model *toy, segue_graph *graph, const char *name)
{
    segue_shape shape;
    cr_assert(segue_weights_find(toy->weights, name, &shape));
    return segue_graph_parameter(graph, name, shape, (segue_initial){0, 0});
}

segue_graph *toy_graph(const toy_model *toy, segue_graph_params params, int bucket,
                       segue_value **loss)
{
    segue_graph *graph;
    require_ok(toy->context, segue_graph_create(toy->context, &params, &graph));
    segue_value *table = parameter(toy, graph, "table"), *head = parameter(toy, graph, "head");
    segue_linear_params linear = {.bias = parameter(toy, graph, "bias")};
    segue_value *x = segue_nn_embed(graph, table, segue_graph_input(graph, toy->tokens[bucket]));
    x = segue_nn_linear(graph, segue_nn_dropout(graph, x, toy->recipe.dropout, NULL), head,
                        &linear);
    x = segue_nn_cross_entropy(graph, x, segue_graph_input(graph, toy->targets[bucket]));
    x = segue_nn_reduce(graph, x, SEGUE_MEAN, SEGUE_ALL_AXES);
    *loss = segue_nn_multiply(graph, x, segue_graph_input(graph, toy->loss_factor));
    return graph;
}

toy_model *toy_open(segue_context *context, toy_recipe recipe)
{
    toy_model *made = malloc(sizeof *made);
    cr_assert(made);
    *made = (toy_model){.context = context, .recipe = recipe};
    int classes = TOY_TOKENS + recipe.more_classes;
    OK(segue_weights_create(context, 0, &made->weights));
    add_parameter(made, "table", SEGUE_SHAPE(TOY_TOKENS, TOY_WIDTH), 1);
    add_parameter(made, "head", SEGUE_SHAPE(TOY_WIDTH, classes), 2);
    add_parameter(made, "bias", SEGUE_SHAPE(classes), 3);
    OK(segue_weights_write(made->weights, "idle", SEGUE_SHAPE(1, 1), &(float){1 + recipe.idle}));
    if (recipe.extra)
        add_parameter(made, recipe.extra, SEGUE_SHAPE(2), 4);
    if (recipe.table_rate_factor != 0)
        OK(segue_weights_scale_rate(made->weights, "table", recipe.table_rate_factor));
    if (recipe.frozen)
        OK(segue_weights_freeze(made->weights, recipe.frozen, true));

    OK(segue_tensor_create(context, SEGUE_FLOAT32, SEGUE_SHAPE(1), NULL, &made->loss_factor));
    OK(segue_trainer_create(made->weights, &recipe.params, &made->trainer));
    recipe.graph_params.weights = made->weights;
    recipe.graph_params.training = true;
    for (int bucket = 0; bucket <= recipe.two_graphs; bucket++) {
        segue_shape rows = SEGUE_SHAPE(TOY_ROWS << bucket);
        OK(segue_tensor_create(context, SEGUE_INT32, rows, NULL, &made->tokens[bucket]));
        OK(segue_tensor_create(context, SEGUE_INT32, rows, NULL, &made->targets[bucket]));
        segue_value *loss;
        made->graphs[bucket] = toy_graph(made, recipe.graph_params, bucket, &loss);
        OK(segue_trainer_add_graph(made->trainer, made->graphs[bucket], loss));
    }
    return made;
}

void toy_close(toy_model *toy)
{
    segue_trainer_destroy(toy->trainer);
    segue_graph_destroy(toy->graphs[0]);
    segue_graph_destroy(toy->graphs[1]);
    segue_weights_destroy(toy->weights);
    free(toy);
}

segue_status toy_fill(void *user, int64_t step, segue_graph **graph, segue_error *error)
{
    (void)error;
    const toy_model *toy = user;
    segue_context *context = toy->context;
    int bucket = toy->recipe.two_graphs && step % 2;
    int32_t tokens[2 * TOY_ROWS], targets[2 * TOY_ROWS];
    uint64_t random = (uint64_t)step;
    for (int row = 0; row < 2 * TOY_ROWS; row++) {
        tokens[row] = (int32_t)((1 + toy_draw(&random)) / 2 * TOY_TOKENS);
        targets[row] = (tokens[row] + 1) % TOY_TOKENS;
    }
    if (step > 0 && step == toy->bad_token_step)
        tokens[3] = TOY_TOKENS;
    float factor = step > 0 && step == toy->bad_loss_step ? NAN : 1;
    size_t bytes = segue_tensor_bytes(toy->tokens[bucket]);
    OK(segue_tensor_write(toy->tokens[bucket], tokens, bytes));
    OK(segue_tensor_write(toy->targets[bucket], targets, bytes));
    OK(segue_tensor_write(toy->loss_factor, &factor, sizeof factor));
    *graph = toy->graphs[bucket];
    return SEGUE_OK;
}

segue_status toy_run(toy_model *toy, int64_t until, const char *checkpoint)
{
    segue_training_loop loop = {toy_fill, .user = toy, .until = until, .checkpoint = checkpoint};
    return segue_trainer_run(toy->trainer, &loop, NULL);
}

segue_training_progress toy_progress(const toy_model *toy)
{
    segue_training_progress progress;
    require_ok(toy->context, segue_trainer_progress(toy->trainer, &progress));
    return progress;
}

toy_values toy_read(segue_weights *weights)
{
    toy_values values = {{0}};
    for (size_t index = 0, done = 0; index < segue_weights_count(weights); index++) {
        const char *name = segue_weights_name(weights, index);
        segue_shape shape;
        segue_weights_find(weights, name, &shape);
        size_t count = (size_t)segue_shape_elements(shape);
        cr_assert_leq(done + count, TOY_MOST_FLOATS);
        cr_assert_eq(segue_weights_read(weights, name, &values.of[done], count * sizeof(float)),
                     SEGUE_OK);
        done += count;
    }
    return values;
}

bool toy_values_equal(toy_values first, toy_values second)
{
    for (int i = 0; i < TOY_MOST_FLOATS; i++)
        if (first.of[i] != second.of[i])
            return false;
    return true;
}
