/* With samples on the edges, both modes equal a grid of relays that are switched one by one. */
#include "arrays.h"
#include "checks.h"
#include "device.h"
#include "random.h"

#include <math.h>
#include <segue/pal.h>
#include <stdlib.h>

enum { LENGTH = 3000, LEVELS = 24 };

struct example {
    float edges[LEVELS + 1], measure[LEVELS][LEVELS], signal[LENGTH], weights[LENGTH];
    double output[LENGTH], measure_gradient[LEVELS * LEVELS];
    segue_pal pal;
};

static const segue_shape SAMPLES = {3, {1, LENGTH, 1}}, CELLS = {3, {1, LEVELS, LEVELS}};

static void switch_relay(struct example *example, int i, int j)
{
    bool on = false;
    for (int t = 0; t < LENGTH; t++) {
        float sample = example->signal[t];
        on = sample >= example->edges[i + 1] || (on && sample > example->edges[j]);
        example->output[t] += on ? example->measure[i][j] : 0;
        example->measure_gradient[i * LEVELS + j] += on ? example->weights[t] : 0;
    }
}

/* The signal's swings shrink, so that early extrema matter to the end. */
static struct example *draw_example(struct trial *trial)
{
    struct example *example = allocate(1, sizeof *example);
    uint64_t *seed = &trial->seed;
    for (int i = 0; i <= LEVELS; i++)
        example->edges[i] = (float)(i + random_uniform(seed) / 2);
    for (int t = 0; t < LENGTH; t++) {
        double swing = (random_uniform(seed) - 0.5) * (1 - (double)t / LENGTH);
        example->signal[t] = example->edges[lround(LEVELS * (0.5 + swing))];
        example->weights[t] = (float)random_normal(seed);
    }
    for (int i = 0; i < LEVELS; i++) {
        for (int j = 0; j <= i; j++) {
            example->measure[i][j] = (float)random_normal(seed);
            switch_relay(example, i, j);
        }
    }
    segue_context *context = trial->context;
    example->pal = (segue_pal){
        .signal = new_tensor(context, SEGUE_FLOAT32, SAMPLES, example->signal),
        .edges = new_tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(1, LEVELS + 1), example->edges),
        .measure = new_tensor(context, SEGUE_FLOAT32, CELLS, example->measure),
        .mode = *(const segue_pal_mode *)trial->subject,
    };
    return example;
}

static void check_forward(struct trial *trial)
{
    struct example *example = draw_example(trial);
    segue_tensor *output = new_tensor(trial->context, SEGUE_FLOAT32, SAMPLES, NULL);
    check(trial->context, segue_pal_apply(trial->context, &example->pal, output));
    compare_tensor(trial, "output", output, example->output, 1e-4, 0);
    free(example);
}

static void check_backward(struct trial *trial)
{
    segue_context *context = trial->context;
    struct example *example = draw_example(trial);
    segue_tensor *weights = new_tensor(context, SEGUE_FLOAT32, SAMPLES, example->weights);
    segue_pal_gradients gradients = {.measure = new_tensor(context, SEGUE_FLOAT32, CELLS, NULL)};
    check(context, segue_pal_backward(context, &example->pal, weights, &gradients));
    compare_tensor(trial, "measure", gradients.measure, example->measure_gradient, 2e-3, 0);
    free(example);
}

static void check_state(struct trial *trial)
{
    enum { PUSH = LENGTH / 3 };
    segue_context *context = trial->context;
    struct example *example = draw_example(trial);
    const segue_pal *pal = &example->pal;
    segue_pal_state_params params = {pal->edges, pal->measure, pal->mode, .sequences = 1};
    segue_pal_state *state;
    check(context, segue_pal_state_create(context, &params, &state));
    segue_shape shape = SEGUE_SHAPE(1, PUSH, 1);
    segue_tensor *output = new_tensor(context, SEGUE_FLOAT32, shape, NULL);
    for (int t = 0; t < LENGTH; t += PUSH) {
        segue_tensor *signal = new_tensor(context, SEGUE_FLOAT32, shape, example->signal + t);
        check(context, segue_pal_state_push(state, signal, NULL, output));
        compare_tensor(trial, "output", output, example->output + t, 1e-4, 0);
    }
    segue_pal_state_destroy(state);
    free(example);
}

void add_pal_checks(struct check_list *list)
{
    static const segue_pal_mode MODES[] = {SEGUE_PAL_DENSITY, SEGUE_PAL_RELAY};
    static const char *const NAMES[] = {"pal density", "pal relay"};
    for (size_t i = 0; i < COUNT_OF(MODES); i++) {
        add_check(list, (struct check){NAMES[i], "forward", check_forward, &MODES[i]});
        add_check(list, (struct check){NAMES[i], "backward", check_backward, &MODES[i]});
        add_check(list, (struct check){NAMES[i], "state", check_state, &MODES[i]});
    }
}
