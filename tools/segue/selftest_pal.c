/* With samples on the edges, both modes equal a grid of relays that are switched one by one. */
#include "device.h"
#include "pal/pal.h"
#include "random.h"
#include "report.h"
#include "selftest.h"

#include <math.h>
#include <stdlib.h>

enum { LENGTH = 3000, LEVELS = 24 };

struct example {
    float edges[LEVELS + 1], measure[LEVELS][LEVELS], signal[LENGTH], weights[LENGTH];
    double output[LENGTH], measure_gradient[LEVELS][LEVELS];
};

static void switch_relay(struct example *example, int i, int j)
{
    bool on = false;
    for (int t = 0; t < LENGTH; t++) {
        float sample = example->signal[t];
        on = sample >= example->edges[i + 1] || (on && sample > example->edges[j]);
        example->output[t] += on ? example->measure[i][j] : 0;
        example->measure_gradient[i][j] += on ? example->weights[t] : 0;
    }
}

/* The signal's swings shrink, so that early extrema matter to the end. */
static void draw(struct example *example, uint64_t *seed)
{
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
}

static double error_of(segue_context *context, const segue_tensor *tensor, const void *answers,
                       double tolerance)
{
    const double *expected = answers;
    float *found = download(context, tensor);
    double worst = 0;
    for (int64_t i = 0; i < segue_shape_elements(segue_tensor_shape(tensor)); i++)
        worst = worse(worst, found[i], expected[i], tolerance);
    free(found);
    return worst;
}

void check_pal(segue_context *context, uint64_t seed, json_t *checks)
{
    static const char *const NAMES[PAL_MODES] = {
        [SEGUE_PAL_DENSITY] = "pal density", [SEGUE_PAL_RELAY] = "pal relay"};
    struct example *example = allocate(1, sizeof *example);
    draw(example, &seed);
    segue_shape samples = SEGUE_SHAPE(1, LENGTH, 1), cells = SEGUE_SHAPE(1, LEVELS, LEVELS);
    segue_pal pal = {
        .signal = new_tensor(context, SEGUE_FLOAT32, samples, example->signal),
        .edges = new_tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(1, LEVELS + 1), example->edges),
        .measure = new_tensor(context, SEGUE_FLOAT32, cells, example->measure),
    };
    segue_tensor *weights = new_tensor(context, SEGUE_FLOAT32, samples, example->weights);
    segue_tensor *output = new_tensor(context, SEGUE_FLOAT32, samples, NULL);
    segue_pal_gradients gradients = {.measure = new_tensor(context, SEGUE_FLOAT32, cells, NULL)};
    for (pal.mode = 0; pal.mode <= SEGUE_PAL_RELAY; pal.mode++) {
        check(context, segue_pal_apply(context, &pal, output));
        check(context, segue_pal_backward(context, &pal, weights, &gradients));
        add_check(checks, NAMES[pal.mode], "forward",
                  error_of(context, output, example->output, 1e-4));
        add_check(checks, NAMES[pal.mode], "backward",
                  error_of(context, gradients.measure, example->measure_gradient, 2e-3));
    }
    free(example);
}
