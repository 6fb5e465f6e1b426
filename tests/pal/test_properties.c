/* What makes an operator a Preisach operator, and what can be built from one. */
#include "problem.h"

#include <string.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* The outputs of the problem's one head for another signal, to be freed. */
static float *respond(segue_context *context, problem p, float *signal, int length)
{
    p.T = length;
    p.signal = signal;
    return apply(context, &p);
}

static problem one_head(segue_pal_mode mode, int length, int levels)
{
    return PROBLEM(.B = 1, .T = length, .H = 1, .L = levels, .mode = mode, .seed = 5);
}

DEVICE_TEST(properties, relay_mode_is_a_grid_of_relays)
{
    enum { T = 900 };
    for (waveform form = 0; form < WAVEFORMS; ++form) {
        problem p =
            PROBLEM(.B = 1, .T = T, .H = 1, .L = 12, .mode = SEGUE_PAL_RELAY, .waveform = form);
        for (int i = 0; i < p.L * p.L; ++i)
            p.measure[i] = roundf(100 * p.measure[i]);
        p.signal[T / 2] = form % 2 ? INFINITY : -INFINITY;
        head h = head_of(&p, 0);
        double signal[T], expected[T];
        for (int t = 0; t < T; ++t)
            signal[t] = p.signal[t];
        switch_relays(h, 1, signal, T, expected);
        float *found = apply(context, &p);
        for (int t = 0; t < T; ++t)
            cr_assert_eq(found[t], expected[t], "waveform %d at %d", form, t);
        free(found);
        free(h.edges);
        free(h.measure);
        problem_free(&p);
    }
}

DEVICE_TEST(properties, the_modes_agree_on_the_edges)
{
    problem p = one_head(SEGUE_PAL_RELAY, 300, 7);
    for (int t = 0; t < p.T; ++t)
        p.signal[t] = p.edges[random_between(&p.seed, 0, p.L)];
    float *relay = apply(context, &p);
    p.mode = SEGUE_PAL_DENSITY;
    float *density = apply(context, &p);
    for (int t = 0; t < p.T; ++t)
        cr_assert_float_eq(density[t], relay[t], 1e-5);
    free(relay);
    free(density);
    problem_free(&p);
}

DEVICE_TEST(properties, a_larger_swing_wipes_smaller_ones)
{
    float busy[] = {0.9F, -0.8F, 0.5F, -0.4F, 0.3F, -0.1F, 0.7F, -0.6F, 0.2F};
    float plain[] = {0.9F, -0.8F, 0.7F, -0.6F, 0.2F};
    FOR_MODES(mode)
    {
        problem p = one_head(mode, 0, 32);
        float *first = respond(context, p, busy, COUNT(busy));
        float *second = respond(context, p, plain, COUNT(plain));
        expect_same_bits(first + 6, second + 2, 3);
        free(first);
        free(second);
        problem_free(&p);
    }
}

DEVICE_TEST(properties, minor_loops_close_and_are_congruent)
{
    /* The loop from index 3 on is reached from above in one history and from below in the other. */
    float signal[][9] = {{0.9F, -0.3F, 0.4F, -0.3F, 0.1F, 0.4F, 0.0F, -0.3F, 0.4F},
                         {0.4F, -0.9F, 0.4F, -0.3F, 0.1F, 0.4F, 0.0F, -0.3F, 0.4F}};
    FOR_MODES(mode)
    {
        problem p = one_head(mode, 0, 32);
        float *upper = respond(context, p, signal[0], 9),
              *lower = respond(context, p, signal[1], 9);
        cr_expect_gt(upper[3] - lower[3], 1);
        for (int t = 4; t < 9; ++t)
            cr_expect_float_eq(upper[t] - upper[3], lower[t] - lower[3], 1e-4);
        expect_same_bits(upper + 7, upper + 3, 1);
        expect_same_bits(upper + 8, upper + 5, 1);
        free(upper);
        free(lower);
        problem_free(&p);
    }
}

DEVICE_TEST(properties, the_output_returns_with_the_input)
{
    FOR_MODES(mode)
    {
        problem p = one_head(mode, 3000, 32);
        for (int t = 0; t < p.T; ++t)
            p.signal[t] = 0.55F * sinf(5 * p.signal[t]);
        memcpy(p.signal, (float[]){0.9F, -0.7F, 0.6F}, sizeof(float[3]));
        p.signal[p.T - 1] = 0.6F;
        float *output = apply(context, &p);
        expect_same_bits(output + p.T - 1, output + 2, 1);
        free(output);
        problem_free(&p);
    }
}

DEVICE_TEST(properties, repeats_and_refinements_change_nothing)
{
    enum { T = 200, STRETCH = 5 };
    FOR_MODES(mode)
    {
        problem p = one_head(mode, T, 16);
        float slow[T][STRETCH];
        for (int t = 0; t < T; ++t) {
            float from = p.signal[t > 0 ? t - 1 : 0], to = p.signal[t];
            memcpy(slow[t], (float[]){from, (3 * from + to) / 4, (from + to) / 2, to, to},
                   sizeof slow[t]);
        }
        float *expected = apply(context, &p),
              *found = respond(context, p, (float *)slow, T * STRETCH);
        for (int t = 0; t < T; ++t)
            expect_same_bits(&found[t * STRETCH + STRETCH - 1], &expected[t], 1);
        free(expected);
        free(found);
        problem_free(&p);
    }
}

/* Relays that never turn off count the edges under the maximum. A second head does so for -u. */
DEVICE_TEST(properties, two_heads_give_the_running_range)
{
    enum { L = 64 };
    problem p = PROBLEM(.B = 1, .T = 2000, .H = 2, .L = L, .mode = SEGUE_PAL_RELAY);
    for (int h = 0; h < 2; ++h) {
        for (int i = 0; i <= L; ++i)
            p.edges[h * (L + 1) + i] = 2.0F * (float)i / L - 1;
        for (int i = 0; i < L * L; ++i)
            p.measure[h * L * L + i] = i % L == 0 ? 2.0F / L : 0;
    }
    for (int i = 0; i < sample_count(&p); i += 2) {
        p.signal[i] = 0.99F * sinf(p.signal[i]) * (float)i / (float)sample_count(&p);
        p.signal[i + 1] = -p.signal[i];
    }
    float *output = apply(context, &p), high = -1, low = 1;
    for (int i = 0; i < sample_count(&p); i += 2) {
        high = fmaxf(high, p.signal[i]);
        low = fminf(low, p.signal[i]);
        cr_assert_float_eq(output[i] + output[i + 1] - 2 + 2.0F / L, high - low, 2.001F / L);
    }
    free(output);
    problem_free(&p);
}

/* A spin follows the sign of the field plus its own, once that is as strong as its coercivity. */
DEVICE_TEST(properties, spins_in_random_fields)
{
    enum { L = 40, SPINS = 500 };
    problem p = one_head(SEGUE_PAL_RELAY, 400, L);
    int own_field[SPINS], coercivity[SPINS], spin[SPINS];
    memset(p.measure, 0, sizeof(float[L][L]));
    for (int i = 0; i <= L; ++i)
        p.edges[i] = (float)i - L / 2.0F;
    for (int s = 0; s < SPINS; ++s) {
        own_field[s] = (int)random_between(&p.seed, -12, 12);
        coercivity[s] = (int)random_between(&p.seed, 1, 8);
        spin[s] = -1;
        int centre = L / 2 - own_field[s];
        p.measure[(centre + coercivity[s] - 1) * L + centre - coercivity[s]] += 2;
    }
    for (int t = 0; t < p.T; ++t)
        p.signal[t] = roundf(30 * p.signal[t]) / 2;
    float *output = apply(context, &p);
    for (int t = 0; t < p.T; ++t) {
        int magnetisation = 0;
        for (int s = 0; s < SPINS; ++s) {
            if ((p.signal[t] + (float)own_field[s]) * (float)-spin[s] >= (float)coercivity[s])
                spin[s] = -spin[s];
            magnetisation += spin[s];
        }
        cr_assert_eq(output[t] - SPINS, magnetisation);
    }
    free(output);
    problem_free(&p);
}

/* The symbol at depth d is the d-th base-4 digit of a maximum, which the minima mirror. Twelve
 * digits fill a float. */
DEVICE_TEST(properties, a_stack_of_symbols_in_cantor_code)
{
    enum { DEEPEST = 12 };
    problem p = one_head(SEGUE_PAL_DENSITY, 2, 4);
    segue_pal_state *state = create_state(context, &p, 0);
    float codes[DEEPEST + 1] = {1}, extrema[2 * DEEPEST], outputs[2];
    int symbols[DEEPEST + 1], depth = 0, deepest = 0;
    for (int step = 0; step < 120; ++step) {
        if (depth <= 1 || (depth < DEEPEST && random_chance(&p.seed, 0.65))) {
            symbols[++depth] = (int)random_between(&p.seed, 0, 1);
            codes[depth] = codes[depth - 1] - ldexpf((float)(1 + 2 * symbols[depth]), -2 * depth);
        } else {
            --depth;
        }
        deepest = depth > deepest ? depth : deepest;
        p.signal[0] = codes[depth];
        p.signal[1] = -codes[depth];
        push_times(context, state, &p, 0, 2, outputs);
        size_t entries;
        require_ok(context, segue_pal_state_read(state, 0, 0, extrema, COUNT(extrema), &entries));
        cr_assert_eq(entries, 2 * (size_t)depth);
        for (int d = 1; d <= depth; ++d) {
            float digit = ldexpf((d > 1 ? extrema[2 * d - 4] : 1) - extrema[2 * d - 2], 2 * d);
            cr_assert_eq(digit, 1 + 2 * symbols[d]);
        }
    }
    cr_expect_eq(deepest, DEEPEST);
    segue_pal_state_destroy(state);
    problem_free(&p);
}
