#include "model.h"

#include "../allocate.h"
#include "../nn/layers.h"

#include <math.h>
#include <string.h>

segue_insertion_config small_config(segue_insertion_order order, segue_insertion_stop stop)
{
    return (segue_insertion_config){V,
                                    .max_length = 4,
                                    .max_prompt = 3,
                                    .decoder = {2, MAX_WIDTH, 2, 24},
                                    .posterior = {1, 8, 1, 12},
                                    order,
                                    stop};
}

segue_insertion_model *new_model(segue_context *context, segue_insertion_config config,
                                 uint64_t seed)
{
    segue_insertion_model *model;
    OK(segue_insertion_create(context, &config, seed, &model));
    return model;
}

segue_insertion_model *noisy_model(segue_context *context, segue_insertion_config config,
                                   uint64_t seed)
{
    segue_insertion_model *model = new_model(context, config, seed);
    host_model host = copy_to_host(context, model);
    for (size_t array = 0; array < host.weights.count; array++) {
        const segue_shape shape = host.weights.shapes[array];
        const double deviation = shape.size[shape.rank - 1] == 1 ? 0.3 : 0.1;
        for (size_t i = 0; i < count_of(shape); i++)
            host.weights.arrays[array][i] += deviation * random_normal(&seed);
    }
    copy_to_device(context, &host, model);
    free_host_model(&host);
    return model;
}

host_model copy_to_host(segue_context *context, segue_insertion_model *model)
{
    segue_weights *weights = segue_insertion_weights(model);
    host_model host = {*segue_insertion_describe(model),
                       .weights.count = segue_weights_count(weights)};
    cr_assert_leq(host.weights.count, MAX_ARRAYS);
    for (size_t array = 0; array < host.weights.count; array++) {
        const char *name = host.weights.names[array] = segue_weights_name(weights, array);
        segue_weights_find(weights, name, &host.weights.shapes[array]);
        const size_t count = count_of(host.weights.shapes[array]);
        float *values = allocate(count, sizeof *values);
        OK(segue_weights_read(weights, name, values, count * sizeof *values));
        host.weights.arrays[array] = allocate(count, sizeof(double));
        for (size_t i = 0; i < count; i++)
            host.weights.arrays[array][i] = values[i];
        free(values);
    }
    return host;
}

void copy_to_device(segue_context *context, const host_model *host, segue_insertion_model *model)
{
    for (size_t array = 0; array < host->weights.count; array++) {
        const segue_shape shape = host->weights.shapes[array];
        float *values = allocate(count_of(shape), sizeof *values);
        for (size_t i = 0; i < count_of(shape); i++)
            values[i] = (float)host->weights.arrays[array][i];
        OK(segue_weights_write(segue_insertion_weights(model), host->weights.names[array], shape,
                               values));
        free(values);
    }
}

void free_host_model(host_model *host)
{
    for (size_t array = 0; array < host->weights.count; array++)
        free(host->weights.arrays[array]);
}

/* A pass of the decoder or the posterior over one sequence. */
typedef struct pass {
    const host_model *host;
    const char *name;
    segue_insertion_network sizes;
    size_t rows;
    char scope[40]; /* of the layers that are being read */
    double x[MAX_ROWS * MAX_WIDTH];
} pass;

static const double *find(const pass *at, const char *part)
{
    char name[80];
    snprintf(name, sizeof name, "%s.%s", at->scope, part);
    const double *values = parameter_values(&at->host->weights, name);
    if (!values)
        cr_assert_fail("the model has no %s", name);
    return values;
}

static void add_tallies(pass *at, const int64_t *ids)
{
    enum { MARKS = 16 };
    const double *marks = find(at, "marks");
    double sums[MAX_ROWS][2][MARKS] = {0};
    for (size_t row = 0; row < at->rows; row++)
        for (size_t k = 0; k < MARKS; k++) {
            const size_t mirror = at->rows - 1 - row;
            sums[row][0][k] = (row ? sums[row - 1][0][k] : 0) + 8 * marks[ids[row] * MARKS + k];
            sums[mirror][1][k] =
                (row ? sums[mirror + 1][1][k] : 0) + 8 * marks[ids[mirror] * MARKS + k];
        }
    apply_linear(&(reference_linear){at->rows, (size_t)2 * MARKS, at->sizes.width,
                                     find(at, "tallies.weight"), find(at, "tallies.bias"), at->x,
                                     .activation = SEGUE_TANH},
                 (const double *)sums, at->x);
}

static void embed(pass *at, const int32_t *tokens, int count)
{
    const segue_insertion_config *config = &at->host->config;
    const segue_tokens prompt = at->host->prompt;
    const int64_t W = at->sizes.width, rows = (int64_t)at->rows;
    const double *table = find(at, "tokens"), *places = find(at, "places");
    double e[MAX_ROWS * MAX_WIDTH];
    int64_t ids[MAX_ROWS] = {0};
    for (int64_t row = 0; row < rows; row++) {
        const int64_t id = row < prompt.length    ? prompt.ids[row]
                           : row == prompt.length ? V
                           : row == rows - 1      ? V + 1
                                                  : tokens[row - prompt.length - 1];
        ids[row] = id;
        const int64_t place = row <= prompt.length ? row : config->max_prompt + 1 + count;
        for (int64_t i = 0; i < W; i++)
            at->x[row * W + i] = e[row * W + i] = 8 * (table[id * W + i] + places[place * W + i]);
    }
    const double *neighbours = find(at, "neighbours");
    for (int64_t tap = 0; tap < 3; tap++) {
        double *y = at->x + (tap == 0 ? W : 0);
        apply_linear(
            &(reference_linear){rows - (tap != 1), W, W, neighbours + tap * W * W, .residual = y},
            e + (tap == 2 ? W : 0), y);
    }
    add_tallies(at, ids);
}

static void normalise(const pass *at, const char *scale, double *y)
{
    apply_norm(
        &(reference_norm){at->rows, at->sizes.width, find(at, scale), .epsilon = 1e-5, .rms = true},
        at->x, y);
}

static void add_attention(pass *at)
{
    const size_t W = at->sizes.width, heads = at->sizes.heads, half = W / heads / 2;
    double y[MAX_ROWS * MAX_WIDTH], qkv[MAX_ROWS * 3 * MAX_WIDTH];
    normalise(at, "mix_norm.scale", y);
    apply_linear(&(reference_linear){at->rows, W, 3 * W, .weight = find(at, "mix.qkv.weight")}, y,
                 qkv);
    for (size_t row = 0; row < at->rows; row++)
        for (size_t i = 0; i < half; i++) {
            const double angle = (double)row * pow(10000, -(double)i / (double)half);
            for (size_t head = 0; head < 2 * heads; head++) {
                double *pair = &qkv[row * 3 * W + head * 2 * half + i], first = pair[0];
                pair[0] = first * cos(angle) - pair[half] * sin(angle);
                pair[half] = first * sin(angle) + pair[half] * cos(angle);
            }
        }
    const reference_batch batch = {.shape = SEGUE_SHAPE(at->rows, 3 * W)};
    apply_attention(&(reference_attention){batch, batch, W, .heads = heads}, qkv, qkv, y);
    apply_linear(&(reference_linear){at->rows, W, W, find(at, "mix.out.weight"), .residual = at->x},
                 y, at->x);
}

static void add_perceptron(pass *at)
{
    const size_t W = at->sizes.width, H = at->sizes.hidden;
    double y[MAX_ROWS * 2 * MAX_WIDTH], gates[MAX_ROWS * 4 * MAX_WIDTH];
    normalise(at, "mlp_norm.scale", y);
    apply_linear(&(reference_linear){at->rows, W, 2 * H, .weight = find(at, "mlp.up.weight")}, y,
                 gates);
    for (size_t i = 0; i < at->rows * H; i++) {
        const double *gate = &gates[i + i / H * H];
        y[i] = reference_activation(SEGUE_SILU, gate[0]) * gate[H];
    }
    apply_linear(
        &(reference_linear){at->rows, H, W, find(at, "mlp.down.weight"), .residual = at->x}, y,
        at->x);
}

static void run_network(pass *at, const int32_t *tokens, int count)
{
    at->rows = at->host->prompt.length + count + 2;
    snprintf(at->scope, sizeof at->scope, "%s", at->name);
    embed(at, tokens, count);
    for (int layer = 0; layer < at->sizes.layers; layer++) {
        snprintf(at->scope, sizeof at->scope, "%s.layers.%d", at->name, layer);
        add_attention(at);
        add_perceptron(at);
    }
    snprintf(at->scope, sizeof at->scope, "%s", at->name);
    normalise(at, "norm.scale", at->x);
}

/* From the begin token on. */
static void read_out(const pass *at, const char *weight, const double *bias, size_t width,
                     double *y)
{
    const size_t first = at->host->prompt.length, W = at->sizes.width;
    apply_linear(&(reference_linear){at->rows - first, W, width, find(at, weight), .bias = bias},
                 at->x + first * W, y);
}

reading decode_tokens(host_model *host, const int32_t *tokens, int count)
{
    pass at = {host, "decoder", .sizes = host->config.decoder};
    run_network(&at, tokens, count);
    read_out(&at, "location.weight", NULL, 1, host->location);
    read_out(&at, "content.weight", find(&at, "content.bias"), content_width(V, host->config.stop),
             host->content);
    return (reading){host->location, host->content, count, V, host->config.stop};
}

static reading decode_prefix(void *host, draw at)
{
    int32_t tokens[MAX_TOKENS];
    partial_sequence(at, tokens);
    return decode_tokens(host, tokens, at.steps);
}

enumerated enumerate_example(host_model *host, segue_insertion_example example)
{
    double scores[MAX_ROWS];
    int32_t order[MAX_TOKENS];
    const draw sequence = {example.target.ids, order, (int)example.target.length,
                           .kind = host->config.order, .scores = scores + 1};
    host->prompt = example.prompt;
    if (sequence.kind == SEGUE_ORDER_LEFT_TO_RIGHT && sequence.length > MAX_ENUMERATED) {
        for (int i = 0; i < sequence.length; i++)
            order[i] = i;
        return (enumerated){NAN, .elbo = follow_order(sequence, decode_prefix, host)};
    }
    if (sequence.kind == SEGUE_ORDER_LEARNED) {
        pass at = {host, "posterior", .sizes = host->config.posterior};
        run_network(&at, sequence.tokens, sequence.length);
        read_out(&at, "score.weight", NULL, 1, scores);
        for (size_t row = 0; row < at.rows; row++)
            scores[row] *= 4;
    }
    return enumerate_orders(sequence, decode_prefix, host);
}

int sequences_up_to(int longest)
{
    return (int)(lround(pow(V, longest + 1)) - 1) / (V - 1);
}

int number_of_sequence(segue_tokens tokens)
{
    int number = 0;
    while (tokens.length-- > 0)
        number = number * V + tokens.ids[tokens.length] + 1;
    return number;
}

segue_tokens numbered_sequence(int number, int32_t *ids)
{
    int64_t length = 0;
    for (; number-- > 0; number /= V)
        ids[length++] = number % V;
    return (segue_tokens){ids, length};
}

segue_tokens random_tokens(int32_t *ids, int64_t length, uint64_t *random)
{
    for (int64_t i = 0; i < length; i++)
        ids[i] = (int32_t)random_between(random, 0, V - 1);
    return (segue_tokens){ids, length};
}

bool same_tokens(segue_tokens a, segue_tokens b)
{
    return a.length == b.length &&
           (a.length == 0 || memcmp(a.ids, b.ids, a.length * sizeof *a.ids) == 0);
}

double *scores_of(segue_context *context, segue_insertion_model *model,
                  const segue_insertion_example *examples, int64_t count,
                  segue_insertion_scoring_params params)
{
    double *scores = allocate(count, sizeof *scores);
    for (int64_t i = 0; i < count; i++)
        scores[i] = NAN;
    OK(segue_insertion_score(model, examples, count, &params, scores));
    return scores;
}
