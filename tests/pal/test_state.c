#include "problem.h"

#include <stdio.h>
#include <string.h>

static void *save(segue_context *context, const segue_pal_state *state, size_t *bytes)
{
    require_ok(context, segue_pal_state_save(state, NULL, 0, bytes));
    void *data = allocate(*bytes, 1);
    require_ok(context, segue_pal_state_save(state, data, *bytes, bytes));
    return data;
}

static segue_pal_state *save_and_restore(segue_context *context, segue_pal_state *state,
                                         int64_t depth)
{
    size_t bytes;
    void *data = save(context, state, &bytes);
    segue_pal_state_destroy(state);
    require_ok(context, segue_pal_state_restore(context, data, bytes, depth, &state));
    free(data);
    return state;
}

/* Frees the problem. */
static void expect_pieces_equal_one_call(segue_context *context, problem p, int longest_piece)
{
    float *expected = apply(context, &p), *found = allocate(sample_count(&p), sizeof *found);
    segue_pal_state *state = create_state(context, &p, p.mode == SEGUE_PAL_RELAY ? 0 : p.T);
    for (int first = 0, end; first < p.T; first = end) {
        end = (int)fmin(first + (int)random_between(&p.seed, 0, longest_piece), p.T);
        push_times(context, state, &p, first, end, found);
        if (random_chance(&p.seed, 0.3))
            state = save_and_restore(context, state, 0);
    }
    expect_same_bits(found, expected, sample_count(&p));
    segue_pal_state_destroy(state);
    free(expected);
    free(found);
    problem_free(&p);
}

DEVICE_TEST(state, pieces_equal_one_call)
{
    FOR_MODES(mode)
    {
        expect_pieces_equal_one_call(
            context, PROBLEM(.B = 2, .T = 40, .H = WAVEFORMS, .L = 6, .mode = mode), 2);
        expect_pieces_equal_one_call(context,
                                     PROBLEM(.B = 3, .T = 3000, .H = WAVEFORMS, .L = 11,
                                             .mode = mode, .lengths = (int32_t[]){3000, 0, 1234}),
                                     900);
    }
}

DEVICE_TEST(checked, state)
{
    expect_pieces_equal_one_call(
        context, PROBLEM(.B = 2, .T = 12, .H = 2, .L = 3, .lengths = (int32_t[]){12, 5}), 5);
}

DEVICE_TEST(state, packed_pushes_and_resets)
{
    problem p =
        PROBLEM(.B = 3, .T = 20, .H = 4, .L = 5, .lengths = (int32_t[]){9, 0, 17}, .packed = true);
    segue_pal pal = upload(context, &p);
    segue_pal_state *state = create_state(context, &p, 0);
    segue_tensor *output = output_like(context, pal.signal);
    require_ok(context, segue_pal_state_push(state, pal.signal, pal.lengths, NULL));
    require_ok(context, segue_pal_state_reset(state, 1, 2));
    size_t depths[2];
    require_ok(context, segue_pal_state_read(state, 0, DAMPED, NULL, 0, &depths[0]));
    require_ok(context, segue_pal_state_read(state, 2, DAMPED, NULL, 0, &depths[1]));
    cr_expect(depths[0] == 9 && depths[1] == 0);
    require_ok(context, segue_pal_state_reset(state, 0, 1));
    require_ok(context, segue_pal_state_push(state, pal.signal, pal.lengths, output));
    float *found = read_floats(context, output), *expected = apply(context, &p);
    expect_same_bits(found, expected, sample_count(&p));
    free(found);
    free(expected);
    segue_pal_state_destroy(state);
    problem_free(&p);
}

DEVICE_TEST(state, one_sample_is_one_launch_and_can_be_recorded)
{
    problem p = PROBLEM(.B = 1, .T = 30, .H = 5, .L = 5);
    float *expected = apply(context, &p), found[5];
    segue_pal_state *state = create_state(context, &p, 0);
    segue_tensor *sample = floats(context, SEGUE_SHAPE(1, 1, 5), NULL);
    segue_tensor *output = output_like(context, sample);
    segue_recording *step;
    require_ok(context, segue_recording_begin(context));
    require_ok(context, segue_pal_state_push(state, sample, NULL, output));
    require_ok(context, segue_recording_end(context, &step));
    uint64_t dispatches = segue_context_usage(context).dispatches;
    for (int t = 0; t < p.T; ++t) {
        int first = sample_index(&p, 0, t, 0);
        require_ok(context, segue_tensor_write(sample, p.signal + first, sizeof found));
        require_ok(context, segue_recording_replay(step));
        require_ok(context, segue_tensor_read(output, found, sizeof found));
        expect_same_bits(found, expected + first, p.H);
    }
    cr_expect_eq(segue_context_usage(context).dispatches - dispatches, (uint64_t)p.T);
    segue_pal_state_destroy(state);
    free(expected);
    problem_free(&p);
}

/* The edges are -1, -0.5, 0, 0.5 and 1, and the masses 1 to 10. The fixture holds this state after
 * five samples, in density mode. */
static problem known_problem(segue_pal_mode mode)
{
    problem p = PROBLEM(.B = 1, .T = 7, .H = 1, .L = 4, .mode = mode);
    memcpy(p.signal, (float[]){3, -0.75F, 0.25F, 0.75F, -0.25F, 0.125F, 0.875F}, sizeof(float[7]));
    memcpy(p.edges, (float[]){-1, -0.5F, 0, 0.5F, 1}, sizeof(float[5]));
    memcpy(p.measure, (float[]){1, 0, 0, 0, 2, 3, 0, 0, 4, 5, 6, 0, 7, 8, 9, 10},
           sizeof(float[16]));
    return p;
}

DEVICE_TEST(state, stacks_can_be_read)
{
    const float expected[][5] = {{1, -0.75F, 0.75F, -0.25F, 0.125F}, {1, -0.5F, 0.5F, 0}};
    FOR_MODES(mode)
    {
        problem p = known_problem(mode);
        segue_pal_state *state = create_state(context, &p, 0);
        float outputs[7], extrema[5] = {0};
        size_t depth;
        push_times(context, state, &p, 0, 6, outputs);
        require_ok(context, segue_pal_state_read(state, 0, 0, extrema, 2, &depth));
        cr_expect(depth == (mode == SEGUE_PAL_RELAY ? 4 : 5) && extrema[2] == 0);
        require_ok(context, segue_pal_state_read(state, 0, 0, extrema, 5, &depth));
        expect_same_bits(extrema, expected[mode], 5);
        segue_pal_state_destroy(state);
        problem_free(&p);
    }
}

DEVICE_TEST(state, version_1_is_restored_and_damage_is_refused)
{
    uint8_t data[256] = {0};
    FILE *file = fopen(FIXTURES "/state_v1.bin", "rb");
    cr_assert(file);
    size_t bytes = fread(data, 1, sizeof data, file);
    fclose(file);
    problem p = known_problem(SEGUE_PAL_DENSITY);
    float *expected = apply(context, &p), found[7];
    segue_pal_state *state;
    require_ok(context, segue_pal_state_restore(context, data, bytes, 0, &state));
    cr_expect_eq(segue_pal_state_describe(state).depth, 16);
    push_times(context, state, &p, 5, 7, found);
    expect_same_bits(found + 5, expected + 5, 2);
    segue_pal_state_destroy(state);

    for (size_t i = 0; i < bytes; ++i) {
        cr_expect_eq(segue_pal_state_restore(context, data, i, 0, &state), SEGUE_BAD_FILE);
        data[i] ^= 16;
        cr_expect_eq(segue_pal_state_restore(context, data, bytes, 0, &state), SEGUE_BAD_FILE);
        data[i] ^= 16;
    }
    expect_failure(context, segue_pal_state_restore(context, data, bytes, 3, &state),
                   SEGUE_BAD_ARGUMENT, "depth is 3, but a saved stack has 4 entries");
    data[8] = 2;
    expect_failure(context, segue_pal_state_restore(context, data, bytes, 0, &state),
                   SEGUE_BAD_FILE, "format version 2");
    cr_expect_null(state);
    free(expected);
    problem_free(&p);
}

DEVICE_TEST(state, a_full_stack_refuses_and_a_restored_one_can_be_deeper)
{
    problem p = PROBLEM(.B = 1, .T = 20, .H = 2, .L = 4, .waveform = SINE);
    segue_pal pal = upload(context, &p);
    segue_pal_state *state = create_state(context, &p, 10);
    size_t size;
    require_ok(context, segue_pal_state_push(state, pal.signal, NULL, NULL));
    expect_failure(context, segue_wait(context), SEGUE_BAD_VALUE,
                   "signal[0, 10, 1] would take its stack past the state's depth");
    require_ok(context, segue_pal_state_push(state, pal.signal, NULL, NULL));
    expect_failure(context, segue_wait(context), SEGUE_BAD_VALUE, "signal[0, 0, 1] is refused");
    require_ok(context, segue_pal_state_read(state, 0, 0, NULL, 0, &size));
    expect_failure(context, segue_pal_state_read(state, 0, 1, NULL, 0, &size), SEGUE_BAD_VALUE,
                   "sequence 0 and head 1");
    expect_failure(context, segue_pal_state_save(state, NULL, 0, &size), SEGUE_BAD_VALUE,
                   "depth of 10");

    float *expected = apply(context, &p), found[40];
    require_ok(context, segue_pal_state_reset(state, 0, 1));
    push_times(context, state, &p, 0, 10, found);
    state = save_and_restore(context, state, 20);
    push_times(context, state, &p, 10, 20, found);
    expect_same_bits(found, expected, sample_count(&p));
    segue_pal_state_destroy(state);
    free(expected);
    problem_free(&p);
}

/* One sample wipes more entries than lavapipe would let a loop visit. */
DEVICE_TEST(slow, a_deep_wipe)
{
    problem p = PROBLEM(.B = 1, .T = 150000, .H = 1, .L = 3, .waveform = DAMPED);
    p.signal[p.T - 2] = 0.94F;
    expect_pieces_equal_one_call(context, p, p.T);
}
