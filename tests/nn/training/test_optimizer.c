/* The optimizer alone, on given gradients, beside AdamW in float64. It needs no tensor cores to
 * scale the loss. */
#include "src/nn/training/optimizer.h"
#include "tests/nn/training/toy.h"

#include <math.h>

enum { MATRIX, BIAS, SCALAR, CUBE, EMPTY, IDLE, COUNT, MOST_ELEMENTS = 37 * 501 };

static const char *const NAMES[COUNT] = {"matrix", "bias", "scalar", "cube", "empty", "idle"};
static const segue_shape SHAPES[COUNT] = {{2, {37, 501}}, {1, {5}},    {0, {0}},
                                          {3, {2, 3, 3}}, {2, {0, 3}}, {2, {4, 4}}};

/* What two plans train. */
static const bool CHOSEN[2][COUNT] = {{true, true, true, true, true}, {[BIAS] = true, true, true}};

typedef struct number {
    double value, mean, square, weighted_sum, gradient;
} number;

typedef struct rig {
    segue_context *context;
    nn_optimizer optimizer;
    nn_plan plans[2];
    segue_tensor *loss;
    uint64_t random;
    float floats[MOST_ELEMENTS];

    segue_trainer_params meant; /* with true zeros */
    number numbers[COUNT][MOST_ELEMENTS];
    int updates[COUNT];
    double scale, norm, rate;
} rig;

static size_t size_of(int parameter)
{
    return (size_t)segue_shape_elements(SHAPES[parameter]);
}

static rig *open_rig(segue_context *context, segue_trainer_params given, segue_trainer_params meant,
                     segue_graph_params graph_params)
{
    rig *r = calloc(1, sizeof *r);
    cr_assert(r);
    r->context = context;
    r->meant = meant;
    r->scale = graph_params.precision == SEGUE_MIXED ? graph_params.loss_scale : 1;
    r->optimizer.graph_params = graph_params;
    OK(segue_settings_resolve(&given, &r->optimizer.settings, NULL));
    OK(segue_tensor_create(context, SEGUE_FLOAT32, SEGUE_SHAPE(1), NULL, &r->loss));
    OK(segue_weights_create(context, 0, &r->optimizer.weights));
    for (int p = 0; p < COUNT; p++) {
        for (size_t i = 0; i < size_of(p); i++)
            r->numbers[p][i].value = r->floats[i] = toy_draw(&r->random);
        OK(segue_weights_write(r->optimizer.weights, NAMES[p], SHAPES[p], r->floats));
    }
    segue_work work = segue_work_begin(context);
    segue_optimizer_open(&work, &r->optimizer);
    for (int plan = 0; plan < 2; plan++)
        segue_optimizer_plan(&work, &r->optimizer, CHOSEN[plan], &r->plans[plan]);
    OK(segue_work_end(&work));
    return r;
}

static void close_rig(rig *r)
{
    segue_plan_destroy(&r->plans[0]);
    segue_plan_destroy(&r->plans[1]);
    segue_optimizer_close(&r->optimizer);
    segue_weights_destroy(r->optimizer.weights);
    free(r);
}

static void write_gradient(rig *r, int parameter)
{
    segue_context *context = r->context;
    for (size_t i = 0; i < size_of(parameter); i++)
        r->floats[i] = (float)(r->numbers[parameter][i].gradient * r->scale);
    segue_span span;
    OK(segue_weights_span(r->optimizer.weights, (size_t)parameter, NN_GRADIENTS, &span));
    segue_work work = segue_work_begin(context);
    segue_work_write(&work, span, r->floats);
    OK(segue_work_end(&work));
}

/* Those that the plan leaves out get NaN, which it must not read. */
static void draw_gradients(rig *r, int plan, double size)
{
    for (int p = 0; p < COUNT; p++) {
        for (size_t i = 0; i < size_of(p); i++)
            r->numbers[p][i].gradient = CHOSEN[plan][p] ? size * toy_draw(&r->random) : NAN;
        write_gradient(r, p);
    }
}

static void device_step(rig *r, int plan, float loss)
{
    segue_context *context = r->context;
    OK(segue_tensor_write(r->loss, &loss, sizeof loss));
    segue_work work = segue_work_begin(context);
    segue_optimizer_step(&work, &r->optimizer, &r->plans[plan], segue_tensor_span(r->loss));
    OK(segue_work_end(&work));
}

static void reference_step(rig *r, int plan, int64_t step)
{
    const segue_trainer_params *s = &r->meant;
    double after = (double)(step - s->warm_up_steps) / (double)(s->steps - s->warm_up_steps);
    r->rate = s->learning_rate *
              (step < s->warm_up_steps
                   ? (double)(step + 1) / (double)s->warm_up_steps
                   : s->final_share + (1 - s->final_share) * (1 + cos(M_PI * after)) / 2);
    r->norm = 0;
    for (int p = 0; p < COUNT; p++)
        for (size_t i = 0; CHOSEN[plan][p] && i < size_of(p); i++)
            r->norm = hypot(r->norm, r->numbers[p][i].gradient);
    double clipped = s->clip > 0 ? fmin(s->clip / (r->norm + 1e-6), 1) : 1;
    for (int p = 0; p < COUNT; p++) {
        r->updates[p] += CHOSEN[plan][p];
        double mean_mass = 1 - pow(s->beta1, r->updates[p]);
        double square_mass = 1 - pow(s->beta2, r->updates[p]);
        for (size_t i = 0; CHOSEN[plan][p] && i < size_of(p); i++) {
            number *n = &r->numbers[p][i];
            double g = n->gradient * clipped;
            n->value *= SHAPES[p].rank > 1 ? 1 - r->rate * s->weight_decay : 1;
            n->mean = s->beta1 * n->mean + (1 - s->beta1) * g;
            n->square = s->beta2 * n->square + (1 - s->beta2) * g * g;
            n->value -=
                r->rate * n->mean / mean_mass / (sqrt(n->square / square_mass) + s->epsilon);
            n->weighted_sum =
                s->average_decay * n->weighted_sum + (1 - s->average_decay) * n->value;
        }
    }
}

typedef union state {
    uint32_t words[TRAIN_WORDS];
    float floats[TRAIN_WORDS];
} state;

/* Leaves faults to the next wait. */
static state read_state(const rig *r)
{
    state found;
    segue_work work = segue_work_begin(r->context);
    segue_work_read(&work, &found,
                    segue_span_slice(segue_tensor_span(r->optimizer.state), 0, sizeof found));
    require_ok(r->context, segue_work_end(&work));
    return found;
}

static void expect_weights(rig *r, bool of_average)
{
    segue_context *context = r->context;
    for (int p = 0; p < COUNT; p++) {
        OK(segue_weights_read(of_average ? r->optimizer.average : r->optimizer.weights, NAMES[p],
                              r->floats, size_of(p) * sizeof(float)));
        double mass = 1 - pow(r->meant.average_decay, r->updates[p]);
        for (size_t i = 0; i < size_of(p); i++) {
            const number *n = &r->numbers[p][i];
            double expected = of_average && r->updates[p] ? n->weighted_sum / mass : n->value;
            if (!(fabs(r->floats[i] - expected) <= (r->updates[p] ? 2e-6 : 0)))
                cr_assert_fail("%s: %s[%zu] is %.9g, not %.9g", device_id(context), NAMES[p], i,
                               r->floats[i], expected);
        }
    }
}

static void take_good_step(rig *r, int plan, int64_t step, double size, float loss)
{
    draw_gradients(r, plan, size);
    device_step(r, plan, loss);
    reference_step(r, plan, step);
    state found = read_state(r);
    cr_assert_eq(found.words[STATE_RUN], step + 1);
    cr_assert_float_eq(found.floats[TRAIN_RATE], r->rate, 2e-6 * r->rate);
    cr_assert_float_eq(found.floats[TRAIN_NORM], r->norm, 1e-5 * r->norm);
    cr_assert_eq(found.floats[TRAIN_LOSS], loss);
}

static const segue_trainer_params DEFAULTS = {40, 1e-3, 2, 0.1, 0.9, 0.999, 1e-8, 0.01, .clip = 1};
static const segue_trainer_params CHOICES = {12,   0.05, 3, 0.2, 0.8, 0.95,
                                             1e-3, 0.3,  2, 0.7, 3,   NULL};
static const segue_graph_params FP32 = {0}, MIXED = {.precision = SEGUE_MIXED, .loss_scale = 64};

/* Sizes on both sides of the clip, and the two plans in turn. */
static void follow_reference(segue_context *context, segue_trainer_params given,
                             segue_trainer_params meant)
{
    rig *r = open_rig(context, given, meant, FP32);
    double weighted_loss = 0, mass = 0;
    for (int step = 0; step < meant.steps; step++) {
        float loss = toy_draw(&r->random);
        take_good_step(r, step % 3 == 1, step, step % 2 ? 4 : 0x1p-8, loss);
        weighted_loss = 0.95 * weighted_loss + loss;
        mass = 0.95 * mass + 1;
    }
    cr_expect_float_eq(read_state(r).floats[TRAIN_SMOOTH_LOSS], weighted_loss / mass, 1e-6);
    expect_weights(r, false);
    if (meant.average_decay > 0)
        expect_weights(r, true);
    close_rig(r);
}

DEVICE_TEST(optimizer, has_the_defaults_that_it_states)
{
    follow_reference(context, (segue_trainer_params){.steps = DEFAULTS.steps}, DEFAULTS);
}

DEVICE_TEST(optimizer, follows_its_settings)
{
    follow_reference(context, CHOICES, CHOICES);
}

DEVICE_TEST(optimizer, takes_none_as_zero)
{
    const int none = SEGUE_NONE;
    follow_reference(context,
                     (segue_trainer_params){9, 0.01, none, none, none, none, 0.5, none, none,
                                            .average_decay = none},
                     (segue_trainer_params){9, 0.01, .epsilon = 0.5});
}

LIMITED_DEVICE_TEST(optimizer, runs_at_the_floor_past_a_binding, FLOOR_LIMITS, TINY_BINDINGS)
{
    follow_reference(context, CHOICES, CHOICES);
}

static void take_bad_step(rig *r, double gradient, float loss)
{
    draw_gradients(r, 0, 1);
    r->numbers[MATRIX][MOST_ELEMENTS - 1].gradient = gradient;
    write_gradient(r, MATRIX);
    device_step(r, 0, loss);
}

DEVICE_TEST(optimizer, skips_overflows_and_raises_the_scale_again)
{
    static const struct {
        double gradient, loss, next_scale;
    } steps[] = {{0, 1, 64}, {0, 1, 64},     {INFINITY, 1, 32}, {NAN, 1, 16},
                 {0, 1, 16}, {0, 1, 16},     {0, NAN, 16},      {0, 1, 32},
                 {0, 1, 32}, {-1e20, 1, 16}, {0, 1, 16}};
    rig *r = open_rig(context, CHOICES, CHOICES, MIXED);
    uint32_t skipped = 0;
    for (int step = 0; step < (int)(sizeof steps / sizeof *steps); step++) {
        bool is_good = steps[step].gradient == 0 && steps[step].loss == 1;
        if (is_good)
            take_good_step(r, 0, step, 1, 1);
        else
            take_bad_step(r, steps[step].gradient, (float)steps[step].loss);
        skipped += !is_good;
        r->scale = steps[step].next_scale;
        cr_assert_eq(read_state(r).floats[STATE_LOSS_SCALE], r->scale, "step %d", step);
        cr_assert_eq(read_state(r).words[TRAIN_SKIPPED], skipped);
    }
    expect_weights(r, false);
    expect_weights(r, true);
    close_rig(r);
}

/* After one good step. */
static void expect_end(segue_context *context, segue_graph_params precision, int64_t steps,
                       uint32_t bad_steps, double gradient, float loss, const char *message)
{
    segue_trainer_params params = CHOICES;
    params.steps = steps;
    rig *r = open_rig(context, params, params, precision);
    take_good_step(r, 0, 0, 1, 1);
    for (uint32_t step = 0; step < bad_steps; step++) {
        OK(segue_wait(context));
        take_bad_step(r, gradient, loss);
    }
    FAILS(segue_wait(context), SEGUE_BAD_VALUE, message);
    draw_gradients(r, 0, 1);
    device_step(r, 0, 1);
    cr_expect_eq(read_state(r).words[STATE_RUN], bad_steps);
    expect_weights(r, false);
    close_rig(r);
}

DEVICE_TEST(optimizer, ends_for_good_when_it_diverges)
{
    expect_end(context, FP32, 9, 1, 0, INFINITY, "training step[1] diverged: its loss");
    expect_end(context, FP32, 9, 1, NAN, 1, "training step[1] diverged: its gradients");
    expect_end(context, MIXED, 99, 41, INFINITY, 1, "training step[41] diverged: its gradients");
    expect_end(context, MIXED, 5, 4, 0, NAN, "training step[4] diverged: its loss");
}

static void read_shadow(segue_weights *weights, uint16_t *halves)
{
    segue_span span;
    require_ok(weights->context, segue_weights_span(weights, MATRIX, NN_SHADOW, &span));
    segue_work work = segue_work_begin(weights->context);
    segue_work_read(&work, halves, segue_span_slice(span, 0, MOST_ELEMENTS / 2 * 4));
    require_ok(weights->context, segue_work_end(&work));
}

LIMITED_DEVICE_TEST(checked, the_optimizer_keeps_the_shadows_fresh, FLOOR_LIMITS, TINY_BINDINGS)
{
    rig *r = open_rig(context, CHOICES, CHOICES, MIXED);
    segue_weights *sets[] = {r->optimizer.weights, r->optimizer.average};
    static uint16_t kept[MOST_ELEMENTS], fresh[MOST_ELEMENTS];
    for (int set = 0; set < 2; set++) {
        read_shadow(sets[set], kept);
        cr_expect_eq(segue_optimizer_count_shadows(&r->optimizer), (size_t)set + 1);
        take_good_step(r, 0, set, 1, 1);
        read_shadow(sets[set], kept);
        segue_work work = segue_work_begin(context);
        segue_weights_refresh(&work, &sets[set]->chunks[sets[set]->parameters[MATRIX].chunk]);
        OK(segue_work_end(&work));
        read_shadow(sets[set], fresh);
        cr_expect_arr_eq(kept, fresh, sizeof kept);
    }
    close_rig(r);
}
