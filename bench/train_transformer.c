/* Segue's side of compare_training.py, which describes the model:
 *
 *     train_transformer DEVICE fp32|mixed FOLDER STEPS...
 *
 * FOLDER has a raw float32 file for each parameter, and `tokens`, raw int32 of [steps,2,B,T]: each
 * step's inputs and targets. Each STEPS is a run from those weights, and gets a line of JSON. */
#include <segue/segue.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 8, LENGTH = 32, VOCABULARY = 16, WIDTH = 64, BLOCKS = 2, HEADS = 2 };

static _Noreturn void fail(const char *what, const char *detail)
{
    fprintf(stderr, "%s%s\n", what, detail);
    exit(EXIT_FAILURE);
}

static void check(const segue_context *context, segue_status status)
{
    if (status != SEGUE_OK)
        fail(segue_context_error(context), "");
}

/* The file's first words, to be freed. */
static void *read_words(const char *folder, const char *name, size_t count)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "rb");
    void *words = calloc(count, 4);
    if (!file || !words || fread(words, 4, count, file) != count)
        fail("cannot read ", path);
    fclose(file);
    return words;
}

static segue_value *loss_of(segue_graph *graph, segue_tensor *inputs, segue_tensor *targets)
{
    segue_initial zero = {0, 0};
    segue_value *table =
        segue_graph_parameter(graph, "table", SEGUE_SHAPE(VOCABULARY, WIDTH), zero);
    segue_value *x = segue_nn_embed(graph, table, segue_graph_input(graph, inputs));
    x = segue_nn_add(graph, x,
                     segue_graph_parameter(graph, "positions", SEGUE_SHAPE(LENGTH, WIDTH), zero));
    x = segue_transformer_stack(graph, "block", x, BLOCKS,
                                &(segue_block_params){.heads = HEADS, .causal = true});
    x = segue_layer_dense(graph, "head", segue_layer_norm(graph, "norm", x, NULL), VOCABULARY,
                          NULL);
    x = segue_nn_cross_entropy(graph, x, segue_graph_input(graph, targets));
    return segue_nn_reduce(graph, x, SEGUE_MEAN, SEGUE_ALL_AXES);
}

static void load(const segue_context *context, segue_weights *weights, const char *folder)
{
    for (size_t index = 0; index < segue_weights_count(weights); index++) {
        const char *name = segue_weights_name(weights, index);
        segue_shape shape;
        segue_weights_find(weights, name, &shape);
        float *values = read_words(folder, name, (size_t)segue_shape_elements(shape));
        check(context, segue_weights_write(weights, name, shape, values));
        free(values);
    }
}

static void train(segue_context *context, segue_precision precision, const char *folder,
                  int64_t steps)
{
    int32_t(*tokens)[2][BATCH][LENGTH] =
        read_words(folder, "tokens", (size_t)steps * 2 * BATCH * LENGTH);
    segue_tensor *inputs, *targets;
    segue_shape rows = SEGUE_SHAPE(BATCH, LENGTH);
    check(context, segue_tensor_create(context, SEGUE_INT32, rows, NULL, &inputs));
    check(context, segue_tensor_create(context, SEGUE_INT32, rows, NULL, &targets));
    segue_weights *weights;
    segue_graph *graph;
    segue_trainer *trainer;
    check(context, segue_weights_create(context, 0, &weights));
    segue_graph_params graph_params = {.weights = weights, .precision = precision};
    check(context, segue_graph_create(context, &graph_params, &graph));
    segue_trainer_params params = {.steps = steps, .learning_rate = 3e-3, .weight_decay = 0.1};
    check(context, segue_trainer_create(weights, &params, &trainer));
    check(context, segue_trainer_add_graph(trainer, graph, loss_of(graph, inputs, targets)));
    load(context, weights, folder);

    segue_training_progress progress = {0};
    fputs("{\"losses\": [", stdout);
    for (int64_t step = 0; step < steps; step++) {
        check(context, segue_tensor_write(inputs, tokens[step][0], sizeof tokens[step][0]));
        check(context, segue_tensor_write(targets, tokens[step][1], sizeof tokens[step][1]));
        check(context, segue_trainer_step(trainer, NULL));
        check(context, segue_trainer_progress(trainer, &progress));
        printf("%s%.9g", step ? ", " : "", progress.loss);
    }
    printf("], \"precision\": \"%s\", \"skipped\": %lld}\n",
           segue_graph_precision(graph) == SEGUE_MIXED ? "mixed" : "fp32",
           (long long)progress.skipped);
    segue_trainer_destroy(trainer);
    segue_graph_destroy(graph);
    segue_weights_destroy(weights);
    free(tokens);
}

int main(int argc, char **argv)
{
    if (argc < 5)
        fail("usage: train_transformer DEVICE fp32|mixed FOLDER STEPS...", "");
    segue_context *context;
    segue_error error;
    if (segue_context_create(&(segue_context_params){.device = argv[1]}, &context, &error))
        fail(error.message, "");
    for (int run = 4; run < argc; run++)
        train(context, strcmp(argv[2], "mixed") == 0 ? SEGUE_MIXED : SEGUE_FP32, argv[3],
              strtoll(argv[run], NULL, 10));
    segue_context_destroy(context);
    return EXIT_SUCCESS;
}
