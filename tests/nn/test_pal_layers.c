/* MPAL, vPAL and the PAL-Transformer, against the reference. */
#include "harness.h"
#include "preisach.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { B = 2, T = 7, SOURCE_T = 5, W = 16, HEADS = 3, LEVELS = 5, HIDDEN = 21, MOST_BLOCKS = 2 };
enum { ROOM = B * T * HIDDEN };
enum { X, LENGTHS, SOURCE, SOURCE_LENGTHS };

static const int32_t lengths[B] = {7, 4}, source_lengths[B] = {2, 5};

typedef struct layer_case {
    const char *name;
    int blocks; /* 0 for a layer by itself */
    int64_t directions;
    bool has_encoder, post_norm, no_positions;
} layer_case;

static segue_value *build(segue_graph *graph, segue_value *const *inputs, const void *settings)
{
    const layer_case *test = settings;
    segue_pal_heads pal = {HEADS, LEVELS, .directions = test->directions};
    segue_sequences sequences = {.lengths = inputs[LENGTHS]};
    if (test->blocks == 0)
        return segue_layer_pal(graph, "m.0.mix", inputs[X],
                               &(segue_pal_layer_params){pal, .sequences = sequences});
    segue_pal_transformer_params params = {
        {test->post_norm, .sequences = sequences, .hidden = HIDDEN},
        pal,
        .no_positions = test->no_positions};
    if (test->has_encoder) {
        params.source = inputs[SOURCE];
        params.source_sequences.lengths = inputs[SOURCE_LENGTHS];
    }
    return segue_pal_transformer(graph, "m", inputs[X], test->blocks, &params);
}

/* The encoder or the decoder. It finds the parameters by their documented names. */
typedef struct side {
    const test_data *data;
    const layer_case *test;
    const char *name;
    int length;
    const int32_t *lengths;
    int block;
    double x[ROOM], signals[MOST_BLOCKS][ROOM];
} side;

static const double *find(const side *at, const char *layer, const char *kind)
{
    char name[64];
    snprintf(name, sizeof name, "%s.%d.%s.%s", at->name, at->block, layer, kind);
    const double *values = parameter_values(at->data, name);
    cr_assert_not_null(values, "there is no %s", name);
    return values;
}

static void dense(const side *at, const char *layer, reference_linear sizes, const double *x,
                  double *y)
{
    sizes.rows = B * at->length;
    sizes.weight = find(at, layer, "weight");
    sizes.bias = find(at, layer, "bias");
    apply_linear(&sizes, x, y);
}

static void normalise(const side *at, const char *layer, const double *x, double *y)
{
    apply_norm(&(reference_norm){B * at->length, W, find(at, layer, "scale"),
                                 find(at, layer, "shift"), .epsilon = 1e-5},
               x, y);
}

/* One part of a direction; a scalar head has one direction, of one part. */
static double along(const layer_case *test, int direction, int part)
{
    double angle = test->directions ? M_PI * direction / (double)test->directions : 0;
    return part ? sin(angle) : cos(angle);
}

static void turn(const side *at, bool spreads, const double *from, double *to)
{
    int parts = at->test->directions ? 2 : 1, count = (int)fmax((double)at->test->directions, 1);
    memset(to, 0, ROOM * sizeof *to);
    for (int head = 0; head < B * at->length * HEADS; head++)
        for (int direction = 0; direction < count; direction++)
            for (int part = 0; part < parts; part++) {
                int scalar = head * count + direction, component = head * parts + part;
                to[spreads ? scalar : component] +=
                    along(at->test, direction, part) * from[spreads ? component : scalar];
            }
}

static size_t projected(const layer_case *test)
{
    return test->directions ? 2 * HEADS : HEADS;
}

static void project(side *at, const double *x)
{
    double vectors[ROOM];
    dense(at, "mix.in", (reference_linear){.in = W, projected(at->test)}, x, vectors);
    turn(at, true, vectors, at->signals[at->block]);
}

static void respond(const side *at, const side *encoder, double *y)
{
    int64_t count = HEADS * (at->test->directions ? at->test->directions : 1);
    reference_signal prefix = {{SEGUE_SHAPE(B, SOURCE_T, count), source_lengths, B},
                               encoder ? encoder->signals[at->block] : NULL};
    reference_signal signal = {{SEGUE_SHAPE(B, at->length, count), at->lengths, B},
                               at->signals[at->block]};
    double outputs[ROOM], vectors[ROOM];
    apply_pal(&(reference_pal){count, LEVELS, find(at, "mix", "gaps"),
                               .measure = find(at, "mix", "measure")},
              prefix, signal, outputs);
    turn(at, false, outputs, vectors);
    dense(at, "mix.out", (reference_linear){.in = projected(at->test), W}, vectors, y);
}

static const double *enter_part(const side *at, const char *norm, double *room)
{
    if (at->test->post_norm)
        return at->x;
    normalise(at, norm, at->x, room);
    return room;
}

static void leave_part(side *at, const char *norm, double *y)
{
    for (int i = 0; i < B * at->length * W; i++)
        at->x[i] = y[i] += at->x[i];
    if (at->test->post_norm)
        normalise(at, norm, y, at->x);
}

static void run_blocks(side *at, const double *x, bool is_encoder, const side *encoder)
{
    for (int i = 0; i < B * at->length * W; i++) {
        int position = i / W % at->length, column = i % W;
        double angle = position / pow(10000, (double)(column - column % 2) / W);
        bool is_placed = !at->test->no_positions && position < at->lengths[i / W / at->length];
        at->x[i] = x[i] + (!is_placed ? 0 : column % 2 ? cos(angle) : sin(angle));
    }
    for (at->block = 0; at->block < at->test->blocks; at->block++) {
        double normal[ROOM], hidden[ROOM], y[ROOM];
        project(at, enter_part(at, "mix_norm", normal));
        if (is_encoder && at->block == at->test->blocks - 1)
            return;
        respond(at, encoder, y);
        leave_part(at, "mix_norm", y);
        dense(at, "mlp.up", (reference_linear){.in = W, HIDDEN, .activation = SEGUE_GELU},
              enter_part(at, "mlp_norm", normal), hidden);
        dense(at, "mlp.down", (reference_linear){.in = HIDDEN, W}, hidden, y);
        leave_part(at, "mlp_norm", y);
    }
}

static void reference(const test_data *data, double *result)
{
    const layer_case *test = data->settings;
    side encoder = {data, test, "m.encoder", SOURCE_T, .lengths = source_lengths};
    side decoder = {data, test, "m", T, .lengths = lengths};
    if (test->blocks == 0) {
        project(&decoder, data->arrays[X]);
        respond(&decoder, NULL, result);
        return;
    }
    if (test->has_encoder)
        run_blocks(&encoder, data->arrays[SOURCE], true, NULL);
    run_blocks(&decoder, data->arrays[X], false, test->has_encoder ? &encoder : NULL);
    memcpy(result, decoder.x, B * T * W * sizeof *result);
}

/* In mixed precision, rounding takes samples across edges, where the gradient jumps. */
static void check(segue_context *context, segue_precision precision, layer_case test)
{
    check_case(context,
               &(test_case){
                   test.name,
                   INPUTS({.shape = SEGUE_SHAPE(B, T, W)}, {SEGUE_SHAPE(B), .integers = lengths},
                          {.shape = SEGUE_SHAPE(B, SOURCE_T, W)},
                          {SEGUE_SHAPE(B), .integers = source_lengths}),
                   build,
                   reference,
                   &test,
                   precision,
                   .forward_only = precision == SEGUE_MIXED,
                   .tolerance = 1e-4,
               });
}

PRECISION_TEST(pal_layers, match_the_reference)
{
    check(context, precision, (layer_case){.name = "MPAL"});
    check(context, precision, (layer_case){"vPAL", .directions = 5});
    check(context, precision, (layer_case){"a PAL-Transformer", .blocks = 2});
    check(context, precision, (layer_case){"an encoder and a decoder", 2, .has_encoder = true});
    check(context, precision,
          (layer_case){"the same of vPAL, post-norm, without positions", 2, 3, true, true, true});
}

DEVICE_TEST(checked, pal_layers)
{
    check(context, SEGUE_FP32, (layer_case){"one block of each", 1, 2, .has_encoder = true});
}
