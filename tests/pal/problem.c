#include "problem.h"

#include <string.h>

int sample_count(const problem *p)
{
    return p->B * p->T * p->H;
}

int length_of(const problem *p, int b)
{
    return p->lengths ? p->lengths[b] : p->T;
}

int sample_index(const problem *p, int b, int t, int h)
{
    int first = p->packed ? 0 : b * p->T;
    for (int earlier = 0; p->packed && earlier < b; ++earlier)
        first += p->lengths[earlier];
    return (first + t) * p->H + h;
}

static waveform waveform_of(const problem *p, int h)
{
    return (p->waveform + h) % WAVEFORMS;
}

static void draw_signal(problem *p, int b, int h, uint64_t *random)
{
    int length = length_of(p, b), first = sample_index(p, b, 0, h);
    double walk = 0, envelope = 0.95, phase = random_uniform(random);
    for (int t = 0; t < length; ++t) {
        double normal = random_normal(random), side = t % 2 ? -1 : 1;
        walk = 0.999 * walk + 0.03 * normal;
        envelope = random_chance(random, 5.0 / length) ? random_uniform(random)
                                                       : envelope * (1 - 2.0 / (length + 2));
        const double values[WAVEFORMS] = {
            [NOISE] = 0.5 * normal,
            [WALK] = walk,
            [SINE] = (0.9 + 0.2 * sin(0.0017 * t)) * sin(0.037 * t + phase) + 0.001 * normal,
            [DAMPED] = side * 0.95 * (length - t) / length,
            [BURSTS] = side * envelope,
            [RAMP] = 1.8 * t / length - 0.91,
            [TIED] = normal > 0 ? p->edges[h * (p->L + 1) + random_between(random, 0, p->L)]
                                : 0.4 * (double)random_between(random, -1, 1),
        };
        double value = values[waveform_of(p, h)];
        /* The low bits keep random samples apart, since at a tie there is no gradient. */
        if (waveform_of(p, h) < DAMPED)
            value = round(value * 128) / 128 + ldexp(t + 1, -22);
        p->signal[first + t * p->H] = (float)value;
        p->output_gradient[first + t * p->H] = (float)random_normal(random);
    }
}

static float *unset_floats(int count)
{
    float *values = allocate(count, sizeof *values);
    for (int i = 0; i < count; ++i)
        values[i] = NAN;
    return values;
}

problem generate(problem p)
{
    uint64_t random = p.seed;
    p.signal = unset_floats(sample_count(&p));
    p.output_gradient = unset_floats(sample_count(&p));
    p.edges = unset_floats(p.H * (p.L + 1));
    p.measure = unset_floats(p.H * p.L * p.L);
    for (int h = 0; h < p.H; ++h) {
        for (int i = 0; i <= p.L; ++i) {
            double jitter = i == 0 || i == p.L ? 0 : 0.6 * random_uniform(&random) - 0.3;
            p.edges[h * (p.L + 1) + i] = (float)(2 * (i + jitter) / p.L - 1);
        }
        for (int i = 0; i < p.L; ++i)
            for (int j = 0; j <= i; ++j)
                p.measure[(h * p.L + i) * p.L + j] = (float)(0.5 + random_normal(&random));
        for (int b = 0; b < p.B; ++b)
            draw_signal(&p, b, h, &random);
    }
    return p;
}

void problem_free(problem *p)
{
    free(p->signal);
    free(p->edges);
    free(p->measure);
    free(p->output_gradient);
}

static double *widen(const float *values, int count, int stride)
{
    double *wide = allocate(count, sizeof *wide);
    for (int i = 0; i < count; ++i)
        wide[i] = values[(ptrdiff_t)i * stride];
    return wide;
}

head head_of(const problem *p, int h)
{
    return (head){p->L, p->mode == SEGUE_PAL_RELAY,
                  widen(p->edges + (ptrdiff_t)h * (p->L + 1), p->L + 1, 1),
                  widen(p->measure + (ptrdiff_t)h * p->L * p->L, p->L * p->L, 1)};
}

segue_pal upload(segue_context *context, const problem *p)
{
    segue_shape shape =
        p->packed ? SEGUE_SHAPE((int64_t)p->B * p->T, p->H) : SEGUE_SHAPE(p->B, p->T, p->H);
    return (segue_pal){
        .signal = floats(context, shape, p->signal),
        .edges = floats(context, SEGUE_SHAPE(p->H, p->L + 1), p->edges),
        .measure = floats(context, SEGUE_SHAPE(p->H, p->L, p->L), p->measure),
        .mode = p->mode,
        .lengths = p->lengths ? integers(context, SEGUE_SHAPE(p->B), p->lengths) : NULL,
    };
}

segue_tensor *output_like(segue_context *context, const segue_tensor *tensor)
{
    segue_shape shape = segue_tensor_shape(tensor);
    float *rubbish = unset_floats((int)segue_shape_elements(shape));
    segue_tensor *made = floats(context, shape, rubbish);
    free(rubbish);
    return made;
}

segue_pal_gradients gradients_like(segue_context *context, const segue_pal *pal)
{
    return (segue_pal_gradients){output_like(context, pal->signal),
                                 output_like(context, pal->edges),
                                 output_like(context, pal->measure)};
}

float *apply(segue_context *context, const problem *p)
{
    segue_pal pal = upload(context, p);
    segue_tensor *output = output_like(context, pal.signal);
    require_ok(context, segue_pal_apply(context, &pal, output));
    return read_floats(context, output);
}

segue_pal_state *create_state(segue_context *context, const problem *p, int64_t depth)
{
    segue_pal pal = upload(context, p);
    segue_pal_state_params params = {pal.edges, pal.measure, p->mode, p->B, depth};
    segue_pal_state *state;
    require_ok(context, segue_pal_state_create(context, &params, &state));
    return state;
}

void push_times(segue_context *context, segue_pal_state *state, const problem *p, int first,
                int end, float *outputs)
{
    int32_t *lengths = allocate(p->B, sizeof *lengths);
    problem piece = *p;
    piece.T = end - first;
    piece.lengths = p->lengths ? lengths : NULL;
    piece.signal = allocate(sample_count(&piece), sizeof(float));
    size_t bytes = sizeof(float) * piece.T * p->H;
    for (int b = 0; b < p->B; ++b) {
        lengths[b] = (int32_t)fmax(fmin(length_of(p, b), end) - first, 0);
        memcpy(piece.signal + sample_index(&piece, b, 0, 0),
               p->signal + sample_index(p, b, first, 0), bytes);
    }
    segue_pal pal = upload(context, &piece);
    segue_tensor *output = output_like(context, pal.signal);
    require_ok(context, segue_pal_state_push(state, pal.signal, pal.lengths, output));
    float *found = read_floats(context, output);
    for (int b = 0; b < p->B; ++b)
        memcpy(outputs + sample_index(p, b, first, 0), found + sample_index(&piece, b, 0, 0),
               bytes);
    free(found);
    free(piece.signal);
    free(lengths);
}

/* Within `tolerance` of the largest value expected or of 1, and exactly 0 if all are. */
static void expect_close(const problem *p, int h, const char *name, const float *found, int stride,
                         const double *expected, int count, double tolerance)
{
    double largest = 0;
    for (int i = 0; i < count; ++i)
        largest = fmax(largest, expected[i] == 0 ? 0 : fmax(fabs(expected[i]), 1));
    for (int i = 0; i < count; ++i) {
        float value = found[(ptrdiff_t)i * stride];
        if (!(fabs(value - expected[i]) <= tolerance * largest))
            cr_assert_fail(
                "B %d, T %d, H %d, L %d, mode %d, head %d of waveform %d: %s[%d] is %.9g, "
                "not %.9g; the largest is %g",
                p->B, p->T, p->H, p->L, p->mode, h, waveform_of(p, h), name, i, value, expected[i],
                largest);
    }
}

typedef struct results {
    float *output, *signal, *edges, *measure;
} results;

static void compare_head(const problem *p, int h, results found)
{
    int L = p->L, rows = p->B * p->T;
    head given = head_of(p, h);
    head gradient = {.edges = allocate(L + 1, sizeof(double)),
                     .measure = allocate((size_t)L * L, sizeof(double))};
    double *signal = widen(p->signal + h, rows, p->H), *output = allocate(rows, sizeof *output);
    double *incoming = widen(p->output_gradient + h, rows, p->H);
    double *signal_gradient = allocate(rows, sizeof *signal_gradient);
    for (int b = 0; b < p->B; ++b) {
        int first = sample_index(p, b, 0, 0) / p->H;
        reference_scan(given, signal + first, length_of(p, b), output + first);
        reference_backward(given, signal + first, incoming + first, length_of(p, b),
                           signal_gradient + first, gradient);
    }
    /* Rounding errors add up at random along a stack. */
    bool is_deep = waveform_of(p, h) >= DAMPED;
    double tolerance = 2e-6 * (is_deep ? 1 + sqrt(p->T) / 8 : 1);
    expect_close(p, h, "output", found.output + h, p->H, output, rows, tolerance);
    expect_close(p, h, "gradients.measure", found.measure + (ptrdiff_t)h * L * L, 1,
                 gradient.measure, L * L, 5 * tolerance);
    if (given.relay || waveform_of(p, h) != TIED) {
        expect_close(p, h, "gradients.signal", found.signal + h, p->H, signal_gradient, rows,
                     5 * tolerance);
        expect_close(p, h, "gradients.edges", found.edges + (ptrdiff_t)h * (L + 1), 1,
                     gradient.edges, L + 1, 5 * tolerance);
    } else {
        /* Equal samples that move together do have a gradient. */
        double difference = 0;
        for (int row = 0; row < rows; ++row)
            if (signal[row] == 0.4F)
                difference += found.signal[row * p->H + h] - signal_gradient[row];
        cr_assert_float_eq(difference, 0, 1e-3 * sqrt(rows) + 1e-9);
    }
    double *arrays[] = {given.edges, given.measure, gradient.edges, gradient.measure,
                        signal,      output,        incoming,       signal_gradient};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; ++i)
        free(arrays[i]);
}

void expect_agreement(segue_context *context, problem p)
{
    segue_pal pal = upload(context, &p);
    segue_pal_gradients gradients = gradients_like(context, &pal);
    segue_tensor *incoming = floats(context, segue_tensor_shape(pal.signal), p.output_gradient);
    require_ok(context, segue_pal_backward(context, &pal, incoming, &gradients));
    results found = {apply(context, &p), read_floats(context, gradients.signal),
                     read_floats(context, gradients.edges),
                     read_floats(context, gradients.measure)};
    for (int h = 0; h < p.H; ++h)
        compare_head(&p, h, found);
    free(found.output);
    free(found.signal);
    free(found.edges);
    free(found.measure);
    problem_free(&p);
}

void expect_same_bits(const float *found, const float *expected, int count)
{
    for (int i = 0; i < count; ++i) {
        uint32_t bits[2];
        memcpy(&bits[0], &found[i], sizeof *bits);
        memcpy(&bits[1], &expected[i], sizeof *bits);
        if (bits[0] != bits[1])
            cr_assert_fail("element %d is %.9g, not %.9g", i, found[i], expected[i]);
    }
}
