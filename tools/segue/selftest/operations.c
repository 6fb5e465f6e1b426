/* The operations of segue/nn.h, each with the formula of one element of its result. */
#include "arrays.h"
#include "graphs.h"

#include <math.h>
#include <segue/pretrained.h>

enum { DEPTH = 45, DEEP = 4096, NARROW = 8, HEAD_WIDTH = 16, HEADS = WIDTH / HEAD_WIDTH, TAPS = 3 };
enum { FEW_RANKS = 3, MANY_RANKS = 20 };
enum { CHANNELS = 3, PATCH = 4, ACROSS = 3, IMAGE_WIDTH = ACROSS * PATCH, IMAGE_ROWS = 1 + ACROSS };

enum { PATCH_VALUES = CHANNELS * PATCH * PATCH };

/* Of the first input. */
#define X(row, column) inputs[0][(row)*WIDTH + (column)]

static double dot(const double *left, const double *right, int count, int right_step)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += left[i] * right[i * right_step];
    return sum;
}

static segue_value *build_linear(const struct network *at)
{
    segue_linear_params params = {.bias = at->inputs[2], .activation = SEGUE_GELU};
    return segue_nn_linear(at->graph, at->inputs[0], at->inputs[1], &params);
}

static double linear(double *const *inputs, int row, int column)
{
    double sum = dot(inputs[0] + row * DEPTH, inputs[1] + column, DEPTH, WIDTH) + inputs[2][column];
    return sum * erfc(-sum * M_SQRT1_2) / 2;
}

/* So deep that it is split into parts. */
static segue_value *build_deep(const struct network *at)
{
    return segue_nn_linear(at->graph, at->inputs[0], at->inputs[1], NULL);
}

static double deep(double *const *inputs, int row, int column)
{
    return dot(inputs[0] + row * DEEP, inputs[1] + column, DEEP, NARROW);
}

static segue_value *build_attention(const struct network *at)
{
    segue_attention_params params = {
        .heads = HEADS, .causal = true, .sequences = network_sequences(at)};
    return segue_nn_attention(at->graph, at->inputs[0], &params);
}

static double attention(double *const *inputs, int row, int column)
{
    int head = column - column % HEAD_WIDTH;
    double sum = 0, total = 0;
    for (int other = sequence_begin(row); other <= row; other++) {
        double weight =
            exp(dot(&X(3 * row, head), &X(3 * other + 1, head), HEAD_WIDTH, 1) / sqrt(HEAD_WIDTH));
        total += weight;
        sum += weight * X(3 * other + 2, column);
    }
    return sum / total;
}

static segue_value *build_convolution(const struct network *at)
{
    segue_convolution_params params = {.sequences = network_sequences(at)};
    return segue_nn_convolution(at->graph, at->inputs[0], at->inputs[1], &params);
}

static double convolution(double *const *inputs, int row, int column)
{
    double sum = 0;
    for (int tap = 0, other = row - TAPS / 2; tap < TAPS; tap++, other++)
        if (other >= sequence_begin(row) && other < sequence_end(row))
            sum += dot(&X(other, 0), inputs[1] + tap * WIDTH * NARROW + column, WIDTH, NARROW);
    return sum;
}

/* In mixed precision, these two have kernels of their own for when a product follows. */

static segue_value *build_swiglu(const struct network *at)
{
    return segue_nn_linear(at->graph, segue_nn_swiglu(at->graph, at->inputs[0]), at->inputs[1],
                           NULL);
}

static double swiglu(double *const *inputs, int row, int column)
{
    double gated[WIDTH];
    for (int i = 0; i < WIDTH; i++)
        gated[i] = X(2 * row, i) / (1 + exp(-X(2 * row, i))) * X(2 * row + 1, i);
    return dot(gated, inputs[1] + column, WIDTH, NARROW);
}

static segue_value *add_positions(const struct network *at)
{
    segue_sequences sequences = network_sequences(at);
    return segue_nn_positions(at->graph, SEGUE_SHAPE(ROWS), &sequences);
}

static double angle(int row, int pair, int width)
{
    return (row - sequence_begin(row)) / pow(10000, 2.0 * pair / width);
}

static segue_value *build_rotary(const struct network *at)
{
    segue_value *turned = segue_nn_rotary(at->graph, at->inputs[0], add_positions(at), NULL);
    return segue_nn_linear(at->graph, turned, at->inputs[1], NULL);
}

static double rotary(double *const *inputs, int row, int column)
{
    double turned[WIDTH];
    for (int i = 0, j = WIDTH / 2; j < WIDTH; i++, j++) {
        double turn = angle(row, i, WIDTH);
        turned[i] = X(row, i) * cos(turn) - X(row, j) * sin(turn);
        turned[j] = X(row, i) * sin(turn) + X(row, j) * cos(turn);
    }
    return dot(turned, inputs[1] + column, WIDTH, NARROW);
}

static segue_value *build_sinusoids(const struct network *at)
{
    return segue_nn_add(at->graph, at->inputs[0],
                        segue_nn_sinusoids(at->graph, add_positions(at), WIDTH, 0));
}

static double sinusoids(double *const *inputs, int row, int column)
{
    return X(row, column) + (column % 2 ? cos : sin)(angle(row, column / 2, WIDTH));
}

static segue_value *build_norm(const struct network *at)
{
    return segue_nn_norm(at->graph, at->inputs[0], &(segue_norm_params){.scale = at->inputs[1]});
}

static double norm(double *const *inputs, int row, int column)
{
    double mean = 0, square = dot(&X(row, 0), &X(row, 0), WIDTH, 1) / WIDTH;
    for (int i = 0; i < WIDTH; i++)
        mean += X(row, i) / WIDTH;
    return (X(row, column) - mean) / sqrt(square - mean * mean + 1e-5) * inputs[1][column];
}

static segue_value *build_running(const struct network *at)
{
    return segue_nn_running_log_sum(at->graph, at->inputs[0], false);
}

static double running(double *const *inputs, int row, int column)
{
    double sum = 0;
    for (int i = 0; i <= column; i++)
        sum += exp(X(row, i));
    return log(sum);
}

static segue_value *build_softmax(const struct network *at)
{
    return segue_nn_softmax(at->graph, at->inputs[0]);
}

static double softmax(double *const *inputs, int row, int column)
{
    return exp(X(row, column) - running(inputs, row, WIDTH - 1));
}

/* Some are chosen more than once. */
static int choice(int row)
{
    return row * 7 % WIDTH;
}

static segue_value *add_choices(const struct network *at)
{
    int32_t choices[ROWS];
    for (int row = 0; row < ROWS; row++)
        choices[row] = choice(row);
    return network_integers(at, SEGUE_SHAPE(ROWS), choices);
}

static segue_value *build_cross_entropy(const struct network *at)
{
    segue_value *losses = segue_nn_cross_entropy(at->graph, at->inputs[0], add_choices(at));
    return segue_nn_reshape(at->graph, losses, SEGUE_SHAPE(ROWS, 1));
}

static double cross_entropy(double *const *inputs, int row, int column)
{
    (void)column;
    return -log(softmax(inputs, row, choice(row)));
}

static segue_value *build_embed(const struct network *at)
{
    return segue_nn_embed(at->graph, at->inputs[0], add_choices(at));
}

static double embed(double *const *inputs, int row, int column)
{
    return X(choice(row), column);
}

/* A few ranks are selected, and many are sorted. */
static segue_value *build_top_k(const struct network *at)
{
    segue_value *x = at->inputs[0];
    segue_value *columns = segue_nn_join(at->graph, segue_nn_top_k(at->graph, x, FEW_RANKS),
                                         segue_nn_top_k(at->graph, x, MANY_RANKS), -1);
    return segue_nn_pick(at->graph, x, columns);
}

static double top_k(double *const *inputs, int row, int column)
{
    double last = INFINITY;
    for (int rank = column < FEW_RANKS ? column : column - FEW_RANKS; rank >= 0; rank--) {
        double next = -INFINITY;
        for (int i = 0; i < WIDTH; i++)
            next = X(row, i) < last && X(row, i) > next ? X(row, i) : next;
        last = next;
    }
    return last;
}

static segue_value *build_elements(const struct network *at)
{
    segue_value *x = segue_nn_activate(at->graph, at->inputs[0], SEGUE_TANH);
    x = segue_nn_divide(at->graph, x, segue_nn_exp(at->graph, at->inputs[1]));
    return segue_nn_subtract(at->graph, x, segue_nn_reduce(at->graph, at->inputs[0], SEGUE_MAX, 0));
}

static double elements(double *const *inputs, int row, int column)
{
    double largest = -INFINITY;
    for (int other = 0; other < ROWS; other++)
        largest = X(other, column) > largest ? X(other, column) : largest;
    return tanh(X(row, column)) / exp(inputs[1][column]) - largest;
}

static segue_value *build_accumulate(const struct network *at)
{
    segue_sequences sequences = network_sequences(at);
    return segue_nn_accumulate(at->graph, at->inputs[0], &sequences, false);
}

static double accumulate(double *const *inputs, int row, int column)
{
    double sum = 0;
    for (int other = sequence_begin(row); other <= row; other++)
        sum += X(other, column);
    return sum;
}

static segue_value *build_pool(const struct network *at)
{
    segue_sequences sequences = network_sequences(at);
    return segue_nn_pool(at->graph, at->inputs[0], &sequences);
}

static double pool(double *const *inputs, int sequence, int column)
{
    int last = (sequence == 0 ? FIRST_LENGTH : ROWS) - 1;
    return sequence == 1 ? 0 : accumulate(inputs, last, column) / (last + 1 - sequence_begin(last));
}

static segue_value *build_compact(const struct network *at)
{
    segue_sequences sequences = network_sequences(at);
    segue_compact_params params = {
        .leaving = network_integers(at, SEGUE_SHAPE(SEQUENCES), (int32_t[SEQUENCES]){1})};
    segue_value *x = segue_nn_compact(at->graph, at->inputs[0], &sequences, &params);
    return segue_nn_slice(at->graph, x, 0, 0, ROWS - FIRST_LENGTH);
}

static double compact(double *const *inputs, int row, int column)
{
    return X(FIRST_LENGTH + row, column);
}

/* An image of one row of patches. */
static segue_value *build_patches(const struct network *at)
{
    segue_pretrained model = {.architecture = "vit",
                              .name = "vit",
                              .width = NARROW,
                              .positions = IMAGE_ROWS,
                              .channels = CHANNELS,
                              .image = {PATCH, IMAGE_WIDTH},
                              .patch = {PATCH, PATCH}};
    return segue_pretrained_embed(at->graph, &model,
                                  &(segue_pretrained_inputs){.pixels = at->inputs[0]});
}

static double patches(double *const *inputs, int row, int column)
{
    double sum = inputs[3][row * NARROW + column];
    if (row == 0)
        return sum + inputs[2][column];
    for (int line = 0; line < CHANNELS * PATCH; line++)
        sum += dot(inputs[0] + line * IMAGE_WIDTH + (row - 1) * PATCH,
                   inputs[1] + line * PATCH * NARROW + column, PATCH, NARROW);
    return sum;
}

static const struct operation PRODUCTS[] = {
    {"linear",
     build_linear,
     linear,
     {INPUT(0.4, ROWS, DEPTH), INPUT(0.4, DEPTH, WIDTH), INPUT(1, WIDTH)}},
    {"deep product", build_deep, deep, {INPUT(1, NARROW, DEEP), INPUT(0.02, DEEP, NARROW)}},
    {"attention", build_attention, attention, {INPUT(1, ROWS, 3 * WIDTH)}},
    {"convolution",
     build_convolution,
     convolution,
     {INPUT(1, ROWS, WIDTH), INPUT(0.1, TAPS, WIDTH, NARROW)}},
    {"swiglu", build_swiglu, swiglu, {INPUT(1, ROWS, 2 * WIDTH), INPUT(0.2, WIDTH, NARROW)}},
    {"rotary", build_rotary, rotary, {INPUT(1, ROWS, WIDTH), INPUT(0.2, WIDTH, NARROW)}},
};

static const struct operation OTHERS[] = {
    {"norm", build_norm, norm, {INPUT(1, ROWS, WIDTH), INPUT(1, WIDTH)}},
    {"sinusoids", build_sinusoids, sinusoids, {INPUT(1, ROWS, WIDTH)}},
    {"softmax", build_softmax, softmax, {INPUT(2, ROWS, WIDTH)}},
    {"cross entropy", build_cross_entropy, cross_entropy, {INPUT(2, ROWS, WIDTH)}},
    {"running sum", build_running, running, {INPUT(1, ROWS, WIDTH)}},
    {"embed", build_embed, embed, {INPUT(1, WIDTH, WIDTH)}},
    {"top k", build_top_k, top_k, {INPUT(1, NARROW, WIDTH)}},
    {"elements", build_elements, elements, {INPUT(1, ROWS, WIDTH), INPUT(1, WIDTH)}},
    {"accumulate", build_accumulate, accumulate, {INPUT(1, ROWS, WIDTH)}},
    {"pool", build_pool, pool, {INPUT(1, ROWS, WIDTH)}},
    {"compact", build_compact, compact, {INPUT(1, ROWS, WIDTH)}},
    {"patches",
     build_patches,
     patches,
     {INPUT(1, 1, CHANNELS, PATCH, IMAGE_WIDTH),
      PARAMETER("vit.patches.weight", 0.2, PATCH_VALUES, NARROW),
      PARAMETER("vit.class_token", 1, 1, NARROW),
      PARAMETER("vit.positions", 1, IMAGE_ROWS, NARROW)}},
};

void add_operation_checks(struct check_list *list)
{
    for (size_t i = 0; i < COUNT_OF(PRODUCTS); i++)
        add_check(list, (struct check){"nn, fp32", PRODUCTS[i].name, check_in_fp32, &PRODUCTS[i]});
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++)
        add_check(list, (struct check){"nn, fp32", OTHERS[i].name, check_in_fp32, &OTHERS[i]});
    for (size_t i = 0; i < COUNT_OF(PRODUCTS); i++)
        add_check(list,
                  (struct check){"nn, mixed", PRODUCTS[i].name, check_in_mixed, &PRODUCTS[i]});
}
