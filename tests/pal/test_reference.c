/* The reference against explicit relays and finite differences. */
#include "problem.h"

enum { T = 60, L = 5, FINENESS = 4 };

Test(reference, equals_explicit_relays)
{
    for (uint64_t seed = 0; seed < 20; ++seed) {
        problem p = PROBLEM(.B = 1, .T = T, .H = 1, .L = L, .mode = seed % 2, .seed = seed);
        head h = head_of(&p, 0);
        uint64_t random = seed;
        double signal[T], expected[T], found[T];
        for (int t = 0; t < T; ++t) {
            int cell = (int)random_between(&random, 0, L - 1);
            double part = (double)random_between(&random, 0, FINENESS - 1) / FINENESS;
            signal[t] = h.edges[cell] + part * (h.edges[cell + 1] - h.edges[cell]);
            signal[t] = fabsf(p.signal[t]) > 1 ? p.signal[t] : signal[t];
        }
        switch_relays(h, FINENESS, signal, T, expected);
        reference_scan(h, signal, T, found);
        for (int t = 0; t < T; ++t)
            cr_assert_float_eq(found[t], expected[t], 1e-12);
        free(h.edges);
        free(h.measure);
        problem_free(&p);
    }
}

static double difference(head h, const double *signal, const double *weights, double *varied)
{
    const double step = 1e-7, kept = *varied;
    double above[T], below[T], sum = 0;
    *varied = kept + step;
    reference_scan(h, signal, T, above);
    *varied = kept - step;
    reference_scan(h, signal, T, below);
    *varied = kept;
    for (int t = 0; t < T; ++t)
        sum += weights[t] * (above[t] - below[t]) / (2 * step);
    return sum;
}

static void expect_slopes(const double *reference, const float *device, head h,
                          const double *signal, const double *weights, double *varied, int count)
{
    for (int i = 0; i < count; ++i) {
        double expected = difference(h, signal, weights, &varied[i]);
        cr_assert_float_eq(reference[i], expected, 1e-5);
        cr_assert_float_eq(device[i], expected, 1e-4);
    }
}

DEVICE_TEST(reference, and_device_gradients_match_finite_differences)
{
    for (int i = 0; i < 2 * TIED; ++i) {
        problem p = PROBLEM(.B = 1, .T = T, .H = 1, .L = L, .mode = i % 2, .waveform = i / 2);
        head h = head_of(&p, 0);
        double signal[T], weights[T], by_signal[T] = {0}, by_edge[L + 1] = {0};
        double by_mass[L * L] = {0};
        for (int t = 0; t < T; ++t) {
            signal[t] = p.signal[t];
            weights[t] = p.output_gradient[t];
        }
        reference_backward(h, signal, weights, T, by_signal,
                           (head){.edges = by_edge, .measure = by_mass});
        segue_pal pal = upload(context, &p);
        segue_pal_gradients gradients = gradients_like(context, &pal);
        segue_tensor *incoming = floats(context, SEGUE_SHAPE(1, T, 1), p.output_gradient);
        require_ok(context, segue_pal_backward(context, &pal, incoming, &gradients));
        float *device[] = {read_floats(context, gradients.signal),
                           read_floats(context, gradients.edges),
                           read_floats(context, gradients.measure)};
        expect_slopes(by_signal, device[0], h, signal, weights, signal, T);
        expect_slopes(by_edge, device[1], h, signal, weights, h.edges, L + 1);
        expect_slopes(by_mass, device[2], h, signal, weights, h.measure, L * L);
        for (int k = 0; k < 3; ++k)
            free(device[k]);
        free(h.edges);
        free(h.measure);
        problem_free(&p);
    }
}
