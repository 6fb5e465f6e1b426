/* What only C can ask of a model. tests/tool compares the models' results with float64. */
#include "../devices.h"
#include "../io/files.h"
#include "src/core/sizes.h"
#include "src/io/safetensors.h"
#include "src/nn/pretrained/patches.h"

#include <math.h>
#include <string.h>

TestSuite(models, .init = make_folder, .fini = remove_folder);

enum { WIDTH = 24, BATCH = 3, LENGTH = 7, ROWS = BATCH * LENGTH, STATES = ROWS * WIDTH };

#define SIZES "\"hidden_size\": 24, \"num_hidden_layers\": 2, \"num_attention_heads\": 3"
#define GPT2                                                                                       \
    "{\"model_type\": \"gpt2\", \"n_inner\": 40, \"vocab_size\": 19, \"n_positions\": 7, " SIZES "}"
#define VIT                                                                                        \
    "{\"model_type\": \"vit\", \"intermediate_size\": 40, \"num_channels\": 2, "                   \
    "\"image_size\": [9, 10], \"patch_size\": [4, 3], " SIZES "}"

/* A described model, whose parameters the graphs draw. The context frees the tensors. */
typedef struct setup {
    segue_context *context;
    segue_pretrained model;
    segue_weights *weights;
    segue_graph *graph;
} setup;

static void new_graph(setup *at)
{
    segue_graph_destroy(at->graph);
    require_ok(
        at->context,
        segue_graph_create(at->context, &(segue_graph_params){.weights = at->weights}, &at->graph));
}

static setup begin(segue_context *context, const char *config)
{
    setup at = {.context = context};
    write_file("config.json", config, strlen(config));
    segue_error error;
    cr_assert(!segue_pretrained_describe(path_of("").text, &at.model, &error), "%s", error.message);
    require_ok(context, segue_weights_create(context, 1, &at.weights));
    new_graph(&at);
    return at;
}

static void end(setup *at)
{
    segue_graph_destroy(at->graph);
    segue_weights_destroy(at->weights);
}

static segue_tensor *tensor(setup *at, segue_dtype dtype, segue_shape shape, const void *data)
{
    segue_tensor *made;
    require_ok(at->context, segue_tensor_create(at->context, dtype, shape, data, &made));
    return made;
}

static segue_value *ids(setup *at, segue_shape shape, const int32_t *data)
{
    return segue_graph_input(at->graph, tensor(at, SEGUE_INT32, shape, data));
}

static segue_tensor *keep(setup *at, segue_value *value, bool gradient)
{
    require_ok(at->context, segue_graph_status(at->graph));
    segue_tensor *kept = tensor(at, SEGUE_FLOAT32, segue_value_shape(value), NULL);
    require_ok(at->context, (gradient ? segue_graph_output_gradient
                                      : segue_graph_output)(at->graph, value, kept));
    return kept;
}

static void read_into(setup *at, const segue_tensor *from, float *to)
{
    require_ok(at->context, segue_tensor_read(from, to, segue_tensor_bytes(from)));
}

static void fill_waves(float *values, size_t count, float pace)
{
    for (size_t i = 0; i < count; i++)
        values[i] = sinf(pace * (float)(i * i % 1009));
}

DEVICE_TEST(models, a_packed_batch_by_layers_matches_a_padded_one_whole)
{
    setup at = begin(context, GPT2);
    const int32_t lengths[BATCH] = {4, 0, LENGTH};
    int32_t padded[ROWS] = {0}, packed[ROWS] = {0}, origins[ROWS], used = 0;
    for (int row = 0; row < ROWS; row++)
        if (row % LENGTH < lengths[row / LENGTH]) {
            packed[used] = padded[row] = row * 5 % 19;
            origins[used++] = row;
        }
    segue_pretrained_inputs inputs = {.tokens = ids(&at, SEGUE_SHAPE(BATCH, LENGTH), padded),
                                      .sequences.lengths = ids(&at, SEGUE_SHAPE(BATCH), lengths)};
    segue_tensor *whole = keep(&at, segue_pretrained_forward(at.graph, &at.model, &inputs), false);
    inputs.tokens = ids(&at, SEGUE_SHAPE(ROWS), packed);
    segue_value *x = segue_pretrained_embed(at.graph, &at.model, &inputs);
    for (int64_t layer = 0; layer < at.model.layers; layer++)
        x = segue_pretrained_layers(at.graph, &at.model, x, layer, 1, &inputs.sequences);
    segue_tensor *by_layers = keep(&at, segue_pretrained_final_norm(at.graph, &at.model, x), false);
    require_ok(context, segue_graph_run(at.graph));

    float expected[STATES], found[STATES];
    read_into(&at, whole, expected);
    read_into(&at, by_layers, found);
    cr_expect_gt(fabsf(expected[0] - expected[WIDTH]), 1e-3f);
    for (int i = 0; i < used * WIDTH; i++)
        cr_assert_float_eq(found[i], expected[origins[i / WIDTH] * WIDTH + i % WIDTH], 1e-5);
    end(&at);
}

static double dot(const float *a, const float *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)a[i] * b[i];
    return sum;
}

DEVICE_TEST(models, gradients_reach_the_pixels_and_the_class_token)
{
    enum { PIXELS = BATCH * 2 * 9 * 10, VALUES = PIXELS + WIDTH };
    setup at = begin(context, VIT);
    float start[VALUES], direction[VALUES], gradient[VALUES], weighting[STATES];
    fill_waves(start, VALUES, 1);
    fill_waves(direction, VALUES, 2);
    fill_waves(weighting, STATES, 3);
    segue_tensor *pixels = tensor(&at, SEGUE_FLOAT32, SEGUE_SHAPE(BATCH, 2, 9, 10), NULL);
    segue_pretrained_inputs inputs = {.pixels = segue_graph_input(at.graph, pixels)};
    segue_value *x = segue_pretrained_forward(at.graph, &at.model, &inputs);
    segue_tensor *hidden = keep(&at, x, false);
    require_ok(context,
               segue_graph_differentiate(
                   at.graph, x, tensor(&at, SEGUE_FLOAT32, segue_value_shape(x), weighting)));
    segue_shape row = SEGUE_SHAPE(1, WIDTH);
    segue_tensor *of_pixels = keep(&at, inputs.pixels, true);
    segue_tensor *of_token = keep(
        &at, segue_graph_parameter(at.graph, "vit.class_token", row, (segue_initial){0}), true);

    const float step = 0.01f;
    double sums[3];
    for (int turn = 0; turn < 3; turn++) {
        float moved[VALUES], states[STATES];
        for (int i = 0; i < VALUES; i++)
            moved[i] = start[i] + (float)(turn - 1) * step * direction[i];
        require_ok(context, segue_tensor_write(pixels, moved, PIXELS * sizeof *moved));
        require_ok(context,
                   segue_weights_write(at.weights, "vit.class_token", row, moved + PIXELS));
        require_ok(context, segue_graph_run(at.graph));
        read_into(&at, hidden, states);
        sums[turn] = dot(states, weighting, STATES);
        if (turn == 1) {
            read_into(&at, of_pixels, gradient);
            read_into(&at, of_token, gradient + PIXELS);
        }
    }
    double slope = (sums[2] - sums[0]) / (2 * step), tolerance = 2e-3 * fabs(slope);
    cr_expect_float_eq(dot(gradient, direction, VALUES), slope, tolerance);
    cr_expect_gt(fabs(dot(gradient, direction, PIXELS)), 10 * tolerance);
    cr_expect_gt(fabs(dot(gradient + PIXELS, direction + PIXELS, WIDTH)), 10 * tolerance);
    end(&at);
}

LIMITED_DEVICE_TEST(models, patches_span_many_bindings, FLOOR_LIMITS, TINY_BINDINGS)
{
    enum {
        IMAGES = 5,
        CHANNELS = 3,
        HIGH = 15,
        WIDE = 17,
        PIXELS = IMAGES * CHANNELS * HIGH * WIDE
    };
    setup at = begin(context, VIT);
    static float pixels[PIXELS], patches[PIXELS];
    fill_waves(pixels, PIXELS, 1);
    segue_value *images = segue_graph_input(
        at.graph, tensor(&at, SEGUE_FLOAT32, SEGUE_SHAPE(IMAGES, CHANNELS, HIGH, WIDE), pixels));
    segue_tensor *cut = keep(&at, segue_nn_patches(at.graph, images, (int64_t[]){7, 8}), false);
    require_ok(context, segue_graph_run(at.graph));
    read_into(&at, cut, patches);
    const float *next = patches;
    for (int patch = 0; patch < IMAGES * 4; patch++)
        for (int plane = patch / 4 * CHANNELS; plane < (patch / 4 + 1) * CHANNELS; plane++)
            for (int row = patch / 2 % 2 * 7; row < (patch / 2 % 2 + 1) * 7; row++, next += 8)
                cr_assert_arr_eq(next, &pixels[(plane * HIGH + row) * WIDE + patch % 2 * 8],
                                 8 * sizeof *next);
    end(&at);
}

static void expect_refusal(setup *at, segue_value *result, segue_status status, const char *cause)
{
    cr_expect_null(result);
    expect_failure(at->context, segue_graph_status(at->graph), status, cause);
    new_graph(at);
}

static segue_value *forward(setup *at, segue_pretrained_inputs inputs)
{
    return segue_pretrained_forward(at->graph, &at->model, &inputs);
}

static segue_value *zeros(setup *at, segue_shape shape)
{
    return segue_graph_input(at->graph, tensor(at, SEGUE_FLOAT32, shape, NULL));
}

DEVICE_TEST(models, bad_arguments_are_named)
{
    typedef segue_pretrained_inputs given;
    const segue_status bad = SEGUE_BAD_ARGUMENT;
    setup at = begin(context, GPT2);
    expect_refusal(&at, forward(&at, (given){0}), bad, "tokens");
    expect_refusal(&at, segue_pretrained_forward(at.graph, &at.model, NULL), bad, "inputs");
    expect_refusal(&at, segue_pretrained_forward(at.graph, NULL, NULL), bad, "model is NULL");
    expect_refusal(&at, forward(&at, (given){.tokens = ids(&at, SEGUE_SHAPE(2, 8), NULL)}),
                   SEGUE_PAST_LIMIT, "8 tokens; the model takes up to 7");
    segue_value *tokens = ids(&at, SEGUE_SHAPE(4), NULL);
    expect_refusal(&at, forward(&at, (given){.tokens = tokens, .token_types = tokens}), bad,
                   "gpt2 takes no token_types");
    segue_value *x = zeros(&at, SEGUE_SHAPE(4, WIDTH));
    expect_refusal(&at, segue_pretrained_layers(at.graph, &at.model, x, 1, 2, NULL), bad,
                   "the model has 2 layers");
    x = zeros(&at, SEGUE_SHAPE(4, 5));
    expect_refusal(&at, segue_pretrained_final_norm(at.graph, &at.model, x), bad, "a width of 24");
    end(&at);

    at = begin(context, VIT);
    expect_refusal(&at, forward(&at, (given){.tokens = ids(&at, SEGUE_SHAPE(4), NULL)}), bad,
                   "pixels alone");
    expect_refusal(&at, forward(&at, (given){.pixels = zeros(&at, SEGUE_SHAPE(1, 2, 10, 9))}), bad,
                   "[1, 2, 9, 10]");
    end(&at);
}

static segue_status fill_with_index(void *user, size_t index, void *values, size_t bytes,
                                    segue_error *error)
{
    (void)user;
    (void)error;
    for (size_t i = 0; i < bytes / sizeof(float); i++)
        ((float *)values)[i] = (float)index;
    return SEGUE_OK;
}

/* The first `count` tensors of a GPT-2 of one layer, whose every size is 1. */
static void write_smallest_model(size_t count)
{
    static const char *const NAMES[] = {
        "wte.weight",
        "wpe.weight",
        "h.0.ln_1.weight",
        "h.0.ln_1.bias",
        "h.0.attn.c_attn.weight",
        "h.0.attn.c_attn.bias",
        "h.0.attn.c_proj.weight",
        "h.0.attn.c_proj.bias",
        "h.0.ln_2.weight",
        "h.0.ln_2.bias",
        "h.0.mlp.c_fc.weight",
        "h.0.mlp.c_fc.bias",
        "h.0.mlp.c_proj.weight",
        "h.0.mlp.c_proj.bias",
        "ln_f.weight",
        "ln_f.bias",
    };
    segue_to_store tensors[COUNT_OF(NAMES)];
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        int64_t width = strstr(NAMES[i], "c_attn") ? 3 : 1;
        bool is_vector = strstr(NAMES[i], "bias") || strstr(NAMES[i], "ln_");
        tensors[i] = (segue_to_store){NAMES[i], SEGUE_FLOAT32,
                                      is_vector ? SEGUE_SHAPE(width) : SEGUE_SHAPE(1, width)};
    }
    segue_safetensors_contents contents = {
        .format = {"test", 1}, .tensors = tensors, .count = count, .fill = fill_with_index};
    cr_assert(!segue_safetensors_write(path_of("model.safetensors").text, &contents, NULL));
}

DEVICE_TEST(models, loads_whole_under_the_given_name_or_not_at_all)
{
    setup at =
        begin(context, "{\"model_type\": \"gpt2\", \"n_embd\": 1, \"n_layer\": 1, \"n_head\": 1,"
                       "\"n_inner\": 1, \"vocab_size\": 1, \"n_positions\": 1}");
    path folder = path_of("");
    write_smallest_model(15);
    expect_failure(context, segue_pretrained_load(at.weights, folder.text, NULL, &at.model),
                   SEGUE_BAD_FILE, "no tensor ln_f.bias");
    write_smallest_model(16);
    expect_failure(context, segue_pretrained_load(at.weights, folder.text, "", &at.model),
                   SEGUE_BAD_ARGUMENT, "name has 0 bytes");
    expect_failure(context, segue_pretrained_load(at.weights, NULL, NULL, &at.model),
                   SEGUE_BAD_ARGUMENT, "folder is NULL");
    cr_expect_eq(segue_weights_count(at.weights), 0);

    require_ok(context, segue_pretrained_load(at.weights, folder.text, "teacher", &at.model));
    cr_assert(forward(&at, (segue_pretrained_inputs){.tokens = ids(&at, SEGUE_SHAPE(1), NULL)}));
    cr_expect_eq(segue_weights_count(at.weights), 16);
    float shift;
    require_ok(context,
               segue_weights_read(at.weights, "teacher.final_norm.shift", &shift, sizeof shift));
    cr_expect_eq(shift, 15);
    end(&at);
}
