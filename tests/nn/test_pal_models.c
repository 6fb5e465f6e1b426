/* How a PAL-Transformer behaves: in time, a token at a time, and in training. */
#include "harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { B = 2, T = 12, W = 16, BLOCKS = 2, MOST_ROWS = 3 * T };

static const segue_pal_transformer_params SMALL = {.block.hidden = 21,
                                                   .pal = {.heads = 3, .levels = 5}};

/* A graph over B sequences of `length` rows. */
typedef struct model {
    segue_context *context;
    segue_graph *graph;
    int length;
    segue_tensor *x, *positions, *y;
} model;

static model make_model(segue_context *context, segue_weights *weights, int length,
                        segue_pal_transformer_params params, const segue_tensor *source)
{
    model made = {
        context,
        make_graph(context, (segue_graph_params){.weights = weights}),
        length,
        make_tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(B, length, W), NULL),
        make_tensor(context, SEGUE_INT32, SEGUE_SHAPE(B, length), NULL),
        make_tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(B, length, W), NULL),
    };
    if (params.pal.memory && !params.no_positions)
        params.positions = segue_graph_input(made.graph, made.positions);
    if (source)
        params.source = segue_graph_input(made.graph, source);
    segue_value *x = segue_graph_input(made.graph, made.x);
    segue_graph_output(made.graph, segue_pal_transformer(made.graph, "m", x, BLOCKS, &params),
                       made.y);
    require_ok(context, segue_graph_status(made.graph));
    return made;
}

typedef struct rows {
    float at[B][MOST_ROWS][W];
} rows;

static rows draw_rows(uint64_t seed)
{
    rows drawn;
    for (int i = 0; i < B * MOST_ROWS * W; i++)
        drawn.at[i / W / MOST_ROWS][i / W % MOST_ROWS][i % W] = (float)random_normal(&seed);
    return drawn;
}

/* Takes the rows of x from `first` on to those of y, and returns the number of launches. */
static uint64_t run_model(const model *run, const rows *x, int first, rows *y)
{
    float packed[B * MOST_ROWS][W];
    int32_t positions[B * MOST_ROWS];
    int length = run->length;
    for (int row = 0; row < B * length; row++) {
        positions[row] = first + row % length;
        memcpy(packed[row], x->at[row / length][positions[row]], sizeof *packed);
    }
    require_ok(run->context, segue_tensor_write(run->x, packed, segue_tensor_bytes(run->x)));
    require_ok(run->context,
               segue_tensor_write(run->positions, positions, segue_tensor_bytes(run->positions)));
    uint64_t before = segue_context_usage(run->context).dispatches;
    require_ok(run->context, segue_graph_run(run->graph));
    require_ok(run->context, segue_tensor_read(run->y, packed, segue_tensor_bytes(run->y)));
    for (int row = 0; row < B * length; row++)
        memcpy(y->at[row / length][positions[row]], packed[row], sizeof *packed);
    return segue_context_usage(run->context).dispatches - before;
}

static rows run_whole(segue_context *context, segue_weights *weights, const rows *x, int length,
                      segue_pal_transformer_params params, const segue_tensor *source)
{
    rows y = {0};
    model whole = make_model(context, weights, length, params, source);
    run_model(&whole, x, 0, &y);
    segue_graph_destroy(whole.graph);
    return y;
}

static bool rows_agree(const rows *a, int row, const rows *b, int other_row)
{
    bool agree = true;
    for (int i = 0; i < B * W; i++)
        agree &= fabsf(a->at[i / W][row][i % W] - b->at[i / W][other_row][i % W]) < 2e-5F;
    return agree;
}

DEVICE_TEST(pal_models, are_causal_and_remember)
{
    enum { CHANGED = 5 };
    segue_weights *weights = make_weights(context, 1);
    rows x = draw_rows(1), y = run_whole(context, weights, &x, T, SMALL, NULL);
    for (int column = 0; column < W; column++)
        x.at[0][CHANGED][column] *= -1;
    rows other = run_whole(context, weights, &x, T, SMALL, NULL);
    for (int row = 0; row <= CHANGED + 1; row++)
        cr_expect_eq(rows_agree(&y, row, &other, row), row < CHANGED, "row %d", row);
    cr_expect_arr_eq(y.at[1], other.at[1], sizeof y.at[1]);
    segue_weights_destroy(weights);
}

DEVICE_TEST(pal_models, are_rate_independent_without_positions)
{
    segue_weights *weights = make_weights(context, 1);
    rows x = draw_rows(2), slow = {0};
    int origin[MOST_ROWS], length = 0;
    for (int row = 0; row < T; row++)
        for (int copy = 0; copy <= row % 3; copy++, length++) {
            origin[length] = row;
            for (int sequence = 0; sequence < B; sequence++)
                memcpy(slow.at[sequence][length], x.at[sequence][row], sizeof x.at[0][0]);
        }
    segue_pal_transformer_params params = SMALL;
    for (int no_positions = 0; no_positions < 2; no_positions++) {
        params.no_positions = no_positions;
        rows y = run_whole(context, weights, &x, T, params, NULL);
        rows slow_y = run_whole(context, weights, &slow, length, params, NULL);
        for (int row = 0; row < length; row++)
            cr_expect_eq(rows_agree(&slow_y, row, &y, origin[row]), no_positions || row < 2,
                         "row %d", row);
    }
    segue_weights_destroy(weights);
}

static segue_pal_memory *make_memory(segue_context *context)
{
    segue_pal_memory *memory;
    require_ok(context, segue_pal_memory_create(context, 0, &memory));
    return memory;
}

static segue_pal_memory *save_and_restore(segue_context *context, const segue_pal_memory *memory)
{
    static const char *const names[BLOCKS] = {"m.0.mix", "m.1.mix"};
    segue_pal_memory *restored = make_memory(context);
    for (int block = 0; block < BLOCKS; block++) {
        segue_pal_state *state = segue_pal_memory_find(memory, names[block]);
        size_t bytes;
        require_ok(context, segue_pal_state_save(state, NULL, 0, &bytes));
        void *saved = malloc(bytes);
        require_ok(context, segue_pal_state_save(state, saved, bytes, &bytes));
        require_ok(context, segue_pal_state_restore(context, saved, bytes, 0, &state));
        require_ok(context, segue_pal_memory_adopt(restored, names[block], state));
        free(saved);
    }
    return restored;
}

/* A prompt, and then single tokens: once from the start, and once more after a reset, in which the
 * tokens go to a restored copy of the memory. */
static void check_streaming(segue_context *context, segue_pal_transformer_params params,
                            const segue_tensor *source)
{
    enum { PROMPT = 4 };
    segue_weights *weights = make_weights(context, 2);
    rows x = draw_rows(3), whole = run_whole(context, weights, &x, MOST_ROWS, params, source);
    segue_pal_memory *memory = params.pal.memory = make_memory(context);
    model prompt = make_model(context, weights, PROMPT, params, source);
    for (int round = 0; round < 2; round++) {
        rows y = {0};
        run_model(&prompt, &x, 0, &y);
        if (round == 1)
            params.pal.memory = save_and_restore(context, memory);
        model step = make_model(context, weights, 1, params, NULL);
        uint64_t launches = run_model(&step, &x, PROMPT, &y);
        for (int row = PROMPT + 1; row < MOST_ROWS; row++)
            cr_expect_eq(run_model(&step, &x, row, &y), launches);
        for (int row = 0; row < MOST_ROWS; row++)
            cr_assert(rows_agree(&y, row, &whole, row), "%s: round %d, row %d", device_id(context),
                      round, row);
        segue_graph_destroy(step.graph);
        require_ok(context, segue_pal_memory_reset(memory, 0, B));
    }
    segue_graph_destroy(prompt.graph);
    segue_pal_memory_destroy(params.pal.memory);
    segue_pal_memory_destroy(memory);
    segue_weights_destroy(weights);
}

DEVICE_TEST(pal_models, stream_as_they_run_whole)
{
    segue_pal_transformer_params params = SMALL;
    check_streaming(context, params, NULL);
    params.pal.directions = 3;
    check_streaming(context, params, normal_tensor(context, SEGUE_SHAPE(B, 5, W), 4));
    params.pal.mode = SEGUE_PAL_RELAY;
    params.no_positions = true;
    check_streaming(context, params, NULL);
}

enum { EXAMPLES = 8, STEPS = 150 };

typedef struct examples {
    segue_tensor *source, *peaks;
    uint64_t random;
} examples;

static segue_status draw_examples(void *user, int64_t step, segue_graph **graph, segue_error *error)
{
    (void)step, (void)graph, (void)error;
    examples *batch = user;
    float source[EXAMPLES][T][W] = {0}, peaks[EXAMPLES];
    for (int example = 0; example < EXAMPLES; example++) {
        int64_t place = random_between(&batch->random, 0, T - 1);
        peaks[example] = (float)random_normal(&batch->random);
        for (int row = 0; row < T; row++) {
            source[example][row][0] = row == place ? peaks[example] : -3;
            source[example][row][1] = 3;
        }
    }
    segue_status status = segue_tensor_write(batch->source, source, sizeof source);
    return status != SEGUE_OK ? status : segue_tensor_write(batch->peaks, peaks, sizeof peaks);
}

/* The decoder is given only zeros, so it can know the source's peak only from the stacks. Guessing
 * gives a loss of 1. */
static void learn_peaks(segue_context *context, segue_precision precision, segue_pal_heads pal)
{
    examples batch = {make_tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(EXAMPLES, T, W), NULL),
                      make_tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(EXAMPLES, 1, 1), NULL), 1};
    segue_weights *weights = make_weights(context, 1);
    segue_graph *graph = make_graph(context, (segue_graph_params){weights, .precision = precision});
    segue_pal_transformer_params params = {.block.hidden = 21,
                                           .pal = pal,
                                           .no_positions = true,
                                           .source = segue_graph_input(graph, batch.source)};
    segue_value *x = segue_graph_input(
        graph, make_tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(EXAMPLES, 1, W), NULL));
    x = segue_layer_dense(graph, "head", segue_pal_transformer(graph, "m", x, 1, &params), 1, NULL);
    x = segue_nn_subtract(graph, x, segue_graph_input(graph, batch.peaks));
    x = segue_nn_reduce(graph, segue_nn_multiply(graph, x, x), SEGUE_MEAN, SEGUE_ALL_AXES);
    segue_trainer *trainer;
    segue_training_progress progress;
    require_ok(context,
               segue_trainer_create(weights, &(segue_trainer_params){STEPS, .learning_rate = 0.01},
                                    &trainer));
    require_ok(context, segue_trainer_add_graph(trainer, graph, x));
    require_ok(context,
               segue_trainer_run(trainer, &(segue_training_loop){draw_examples, .user = &batch},
                                 &progress));
    cr_expect_lt(progress.smooth_loss, 0.1, "%s: the loss is %g", device_id(context),
                 progress.smooth_loss);
    segue_trainer_destroy(trainer);
    segue_graph_destroy(graph);
    segue_weights_destroy(weights);
}

PRECISION_TEST(pal_models, learn_a_peak_through_the_stacks)
{
    learn_peaks(context, precision, (segue_pal_heads){.heads = 8});
    learn_peaks(context, precision, (segue_pal_heads){.heads = 4, .directions = 3});
}

/* Of `copies` models of one name, one after another, whose result is differentiated. */
static void expect_refusal(segue_context *context, int64_t sequences, int copies,
                           segue_pal_transformer_params params, segue_status status,
                           const char *cause)
{
    segue_weights *weights = make_weights(context, 1);
    segue_graph *graph = make_graph(context, (segue_graph_params){.weights = weights});
    segue_value *x =
        segue_graph_input(graph, normal_tensor(context, SEGUE_SHAPE(sequences, T, W), 1));
    while (copies--)
        x = segue_pal_transformer(graph, "m", x, 1, &params);
    segue_graph_differentiate(graph, x, NULL);
    expect_failure(context, segue_graph_run(graph), status, cause);
    segue_graph_destroy(graph);
    segue_weights_destroy(weights);
}

DEVICE_TEST(pal_models, bad_arguments)
{
    segue_pal_transformer_params params = {.pal.heads = -1};
    expect_refusal(context, B, 1, params, SEGUE_BAD_ARGUMENT, "pal.heads is -1");
    params.pal = (segue_pal_heads){.levels = SEGUE_PAL_MAX_LEVELS + 1};
    expect_refusal(context, B, 1, params, SEGUE_PAST_LIMIT, "pal.levels is 1025");
    params.pal = (segue_pal_heads){.directions = 1};
    expect_refusal(context, B, 1, params, SEGUE_BAD_ARGUMENT, "pal.directions is 1");
    params.pal = (segue_pal_heads){SEGUE_PAL_MAX_HEADS, .directions = 2};
    expect_refusal(context, B, 1, params, SEGUE_PAST_LIMIT, "pal.heads times pal.directions");

    segue_pal_memory *memory = make_memory(context);
    params.pal = (segue_pal_heads){.memory = memory};
    expect_refusal(context, B, 1, params, SEGUE_BAD_ARGUMENT, "positions is required");
    params.no_positions = true;
    expect_refusal(context, B, 1, params, SEGUE_BAD_ARGUMENT, "no gradient can pass");
    expect_refusal(context, B, 2, params, SEGUE_BAD_ARGUMENT, "pushes to this state already");
    expect_refusal(context, B + 1, 1, params, SEGUE_BAD_ARGUMENT, "the signal has 3 sequences");
    params.pal.levels = 3;
    expect_refusal(context, B, 1, params, SEGUE_BAD_ARGUMENT, "m.0.mix has 16 levels");
    segue_pal_state *state = segue_pal_memory_find(memory, "m.0.mix");
    expect_failure(context, segue_pal_memory_adopt(memory, "m.0.mix", state), SEGUE_BAD_ARGUMENT,
                   "has a state already");
    expect_failure(context, segue_pal_memory_adopt(memory, "other", state), SEGUE_BAD_ARGUMENT,
                   "belongs to m.0.mix");
    segue_pal_memory_destroy(memory);
    expect_failure(context, segue_pal_memory_create(context, -1, &memory), SEGUE_BAD_ARGUMENT,
                   "depth is -1");
}
