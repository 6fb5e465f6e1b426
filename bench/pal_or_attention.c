/* Trains a PAL-Transformer or an attention model of the same size on length 256, and tests it on
 * longer sequences. docs/results.md describes the tasks.
 *
 *     pal_or_attention DEVICE range|retrieval pal|attention STEPS SEED [LONGEST] */
#include <math.h>
#include <segue/segue.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LENGTH = 256, LONGEST = 16384, BATCH = 8, TEST_SEQUENCES = 64 };
enum { WIDTH = 64, HIDDEN = 64, BLOCKS = 1, ATTENTION_HEADS = 4, PAL_HEADS = 59, LEVELS = 16 };
enum { SPIKES = 8, TOKENS = 16, CODE_WIDTH = 32 };
static const double LEARNING_RATE = 0.01;

/* The arrays of a batch, which have a number for each position. The running range has only the
 * first two, as floats. */
enum { INPUT, TARGET, PLACE, ASKED, ARRAYS };

typedef union word {
    float real;
    int32_t integer;
} word;

typedef struct experiment {
    segue_context *context;
    segue_weights *weights;
    bool is_range, is_pal;
    uint64_t random;
} experiment;

typedef struct batch {
    experiment *run;
    int sequences, length;
    segue_graph *graph;
    segue_value *values[ARRAYS];
    segue_tensor *tensors[ARRAYS];
    word arrays[ARRAYS][LONGEST];
} batch;

static _Noreturn void fail(const char *message)
{
    fprintf(stderr, "%s\n", message);
    exit(EXIT_FAILURE);
}

static void check(const experiment *run, segue_status status)
{
    if (status != SEGUE_OK)
        fail(segue_context_error(run->context));
}

static double uniform(experiment *run, double low, double high)
{
    run->random = run->random * 6364136223846793005U + 1442695040888963407U;
    return low + (high - low) * (double)(run->random >> 11) * 0x1p-53;
}

static int32_t below(experiment *run, int count)
{
    return (int32_t)uniform(run, 0, count);
}

/* Faint noise about a level, and a spike once in `spike_gap` positions on average. */
static void draw_range(batch *data, int first, int spike_gap)
{
    experiment *run = data->run;
    double level = uniform(run, -1, 1), height = uniform(run, 0.2, 2);
    float low = INFINITY, high = -INFINITY;
    for (int row = first; row < first + data->length; row++) {
        double size = below(run, spike_gap) == 0 ? height : height / 20;
        float x = (float)(level + uniform(run, -size, size));
        low = fminf(low, x);
        high = fmaxf(high, x);
        data->arrays[INPUT][row].real = x;
        data->arrays[TARGET][row].real = high - low;
    }
}

/* Each position holds a token, and asks for the token at a place up to its own. Scattered places
 * ascend in random strides from a random start, so that training sees those of long sequences. */
static void draw_retrieval(batch *data, int first, bool scattered)
{
    experiment *run = data->run;
    int stride = scattered ? (LONGEST / LENGTH) >> below(run, 7) : 1;
    int place = scattered ? below(run, LONGEST - stride * (LENGTH - 1)) : 0;
    for (int row = first; row < first + data->length; row++) {
        int asked = first + below(run, row - first + 1);
        data->arrays[INPUT][row].integer = below(run, TOKENS);
        data->arrays[PLACE][row].integer = place;
        data->arrays[ASKED][row] = data->arrays[PLACE][asked];
        data->arrays[TARGET][row] = data->arrays[INPUT][asked];
        place += 1 + below(run, stride);
    }
}

static void draw(batch *data, int spike_gap, bool scattered)
{
    for (int first = 0; first < data->sequences * data->length; first += data->length)
        if (data->run->is_range)
            draw_range(data, first, spike_gap);
        else
            draw_retrieval(data, first, scattered);
    for (int array = 0; array < ARRAYS && data->tensors[array]; array++)
        check(data->run, segue_tensor_write(data->tensors[array], data->arrays[array],
                                            segue_tensor_bytes(data->tensors[array])));
}

static batch *new_batch(experiment *run, int sequences, int length)
{
    batch *data = calloc(1, sizeof *data);
    if (!data)
        fail("out of memory");
    data->run = run;
    data->sequences = sequences;
    data->length = length;
    check(run, segue_graph_create(run->context, &(segue_graph_params){.weights = run->weights},
                                  &data->graph));
    for (int array = 0; array < (run->is_range ? PLACE : ARRAYS); array++) {
        check(run, segue_tensor_create(run->context, run->is_range ? SEGUE_FLOAT32 : SEGUE_INT32,
                                       run->is_range ? SEGUE_SHAPE(sequences, length, 1)
                                                     : SEGUE_SHAPE(sequences, length),
                                       NULL, &data->tensors[array]));
        data->values[array] = segue_graph_input(data->graph, data->tensors[array]);
    }
    return data;
}

static void free_batch(batch *data)
{
    segue_graph_destroy(data->graph);
    for (int array = 0; array < ARRAYS; array++)
        segue_tensor_destroy(data->tensors[array]);
    free(data);
}

static segue_value *embed(const batch *data)
{
    segue_graph *graph = data->graph;
    segue_value *const *values = data->values;
    if (data->run->is_range) {
        /* Without a bias from the start, the first norm would leave only the input's sign. */
        segue_graph_parameter(graph, "input.bias", SEGUE_SHAPE(WIDTH), (segue_initial){0, 3});
        return segue_layer_dense(graph, "input", values[INPUT], WIDTH, NULL);
    }
    segue_value *table = segue_graph_parameter(graph, "tokens", SEGUE_SHAPE(TOKENS, WIDTH),
                                               (segue_initial){0, 0.5F});
    segue_value *codes =
        segue_nn_join(graph, segue_nn_sinusoids(graph, values[PLACE], CODE_WIDTH, 0),
                      segue_nn_sinusoids(graph, values[ASKED], CODE_WIDTH, 0), -1);
    return segue_layer_dense(
        graph, "input", codes, WIDTH,
        &(segue_dense_params){.residual = segue_nn_embed(graph, table, values[INPUT])});
}

/* The two models differ only in their mixer. */
static segue_value *predict(const batch *data)
{
    segue_graph *graph = data->graph;
    segue_value *x = embed(data);
    segue_block_params attention = {.heads = ATTENTION_HEADS, .causal = true, .hidden = HIDDEN};
    segue_pal_transformer_params pal = {.block.hidden = HIDDEN,
                                        .pal = {.heads = PAL_HEADS, .levels = LEVELS},
                                        .no_positions = true};
    x = data->run->is_pal ? segue_pal_transformer(graph, "blocks", x, BLOCKS, &pal)
                          : segue_transformer_stack(graph, "blocks", x, BLOCKS, &attention);
    x = segue_layer_norm(graph, "norm", x, NULL);
    return segue_layer_dense(graph, "head", x, data->run->is_range ? 1 : TOKENS, NULL);
}

static segue_value *loss_of(const batch *data)
{
    segue_graph *graph = data->graph;
    segue_value *losses, *y = predict(data);
    if (data->run->is_range) {
        segue_value *miss = segue_nn_subtract(graph, y, data->values[TARGET]);
        losses = segue_nn_multiply(graph, miss, miss);
    } else {
        losses = segue_nn_cross_entropy(graph, y, data->values[TARGET]);
    }
    return segue_nn_reduce(graph, losses, SEGUE_MEAN, SEGUE_ALL_AXES);
}

static segue_status fill(void *user, int64_t step, segue_graph **graph, segue_error *error)
{
    (void)step, (void)graph, (void)error;
    draw(user, LENGTH / SPIKES, true);
    return SEGUE_OK;
}

/* Less the half of each measure that is never read. */
static int64_t count_parameters(const experiment *run)
{
    int64_t count = run->is_pal ? -BLOCKS * PAL_HEADS * (LEVELS * (LEVELS - 1) / 2) : 0;
    for (size_t index = 0; index < segue_weights_count(run->weights); index++) {
        segue_shape shape;
        segue_weights_find(run->weights, segue_weights_name(run->weights, index), &shape);
        count += segue_shape_elements(shape);
    }
    return count;
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void train(experiment *run, int64_t steps)
{
    batch *data = new_batch(run, BATCH, LENGTH);
    segue_trainer *trainer;
    segue_trainer_params params = {steps, LEARNING_RATE, .final_share = 0.01, .beta2 = 0.99};
    check(run, segue_trainer_create(run->weights, &params, &trainer));
    check(run, segue_trainer_add_graph(trainer, data->graph, loss_of(data)));
    /* The first step builds the kernels, and is not timed. */
    segue_training_loop loop = {fill, .user = data, .until = 1};
    segue_training_progress progress;
    check(run, segue_trainer_run(trainer, &loop, NULL));
    double begun = seconds_now();
    loop.until = 0;
    check(run, segue_trainer_run(trainer, &loop, &progress));
    printf("%lld parameters, %lld steps in %.1f s on %s, loss %.3g\n",
           (long long)count_parameters(run), (long long)steps, seconds_now() - begun,
           segue_context_device(run->context)->name, (double)progress.smooth_loss);
    segue_trainer_destroy(trainer);
    free_batch(data);
}

/* The RMS error over the targets' standard deviation, or the share of tokens that are right. Every
 * model meets the same sequences. */
static double score(experiment *run, int length, int spike_gap)
{
    static word answers[LONGEST];
    batch *data = new_batch(run, LONGEST / length, length);
    segue_value *y = predict(data);
    y = run->is_range ? y : segue_nn_top_k(data->graph, y, 1);
    segue_tensor *output;
    check(run, segue_graph_status(data->graph));
    check(run, segue_tensor_create(run->context, segue_value_dtype(y), segue_value_shape(y), NULL,
                                   &output));
    check(run, segue_graph_output(data->graph, y, output));
    double right = 0, misses = 0, sum = 0, squares = 0, count = (double)TEST_SEQUENCES * length;
    run->random = 0;
    for (int done = 0; done < TEST_SEQUENCES; done += data->sequences) {
        draw(data, spike_gap, false);
        check(run, segue_graph_run(data->graph));
        check(run, segue_tensor_read(output, answers, sizeof answers));
        for (int row = 0; row < LONGEST; row++) {
            word target = data->arrays[TARGET][row];
            right += answers[row].integer == target.integer;
            misses += pow(answers[row].real - target.real, 2);
            sum += target.real;
            squares += pow(target.real, 2);
        }
    }
    segue_tensor_destroy(output);
    free_batch(data);
    return run->is_range ? sqrt(misses / (squares - sum * sum / count)) : right / count;
}

static void test(experiment *run, const char *title, long longest, bool spikes_thin_out)
{
    printf("%s:", title);
    for (int length = LENGTH; length <= longest && length <= LONGEST; length *= 4)
        printf("  %d: %.1f%%", length,
               100 * score(run, length, (spikes_thin_out ? length : LENGTH) / SPIKES));
    putchar('\n');
}

static bool is_first_of(const char *given, const char *first, const char *second)
{
    if (strcmp(given, first) != 0 && strcmp(given, second) != 0)
        fail("the task is range or retrieval, and the model is pal or attention");
    return strcmp(given, first) == 0;
}

int main(int argc, char **argv)
{
    if (argc != 6 && argc != 7)
        fail("usage: pal_or_attention DEVICE range|retrieval pal|attention STEPS SEED [LONGEST]");
    uint64_t seed = strtoull(argv[5], NULL, 10);
    long longest = argc > 6 ? strtol(argv[6], NULL, 10) : LONGEST;
    experiment run = {.is_range = is_first_of(argv[2], "range", "retrieval"),
                      .is_pal = is_first_of(argv[3], "pal", "attention"),
                      .random = seed + 1};
    segue_error error;
    if (segue_context_create(&(segue_context_params){.device = argv[1]}, &run.context, &error))
        fail(error.message);
    check(&run, segue_weights_create(run.context, seed, &run.weights));
    printf("%s, %s, seed %s: ", argv[2], argv[3], argv[5]);
    train(&run, strtoll(argv[4], NULL, 10));
    test(&run, run.is_range ? "error, as many spikes a position" : "accuracy", longest, false);
    if (run.is_range)
        test(&run, "error, as many spikes a sequence", longest, true);
    segue_weights_destroy(run.weights);
    segue_context_destroy(run.context);
    return EXIT_SUCCESS;
}
