/* Outputs and gradients against the reference. */
#include "problem.h"

static const int32_t RAGGED[] = {37, 0, 1, 29, 0};

DEVICE_TEST(scan, every_waveform)
{
    FOR_MODES(mode)
    {
        expect_agreement(context, PROBLEM(.B = 2, .T = 700, .H = WAVEFORMS, .L = 9, .mode = mode));
    }
}

DEVICE_TEST(scan, ragged_batches)
{
    FOR_MODES(mode)
    {
        for (int packed = 0; packed < 2; ++packed)
            expect_agreement(context, PROBLEM(.B = 5, .T = 37, .H = 35, .L = 4, .mode = mode,
                                              .lengths = RAGGED, .packed = packed));
    }
}

DEVICE_TEST(scan, empty_batches)
{
    expect_agreement(context, PROBLEM(.B = 0, .T = 5, .H = 2, .L = 3));
    expect_agreement(context, PROBLEM(.B = 3, .T = 0, .H = 2, .L = 3));
    expect_agreement(context, PROBLEM(.B = 0, .H = 2, .L = 3, .lengths = RAGGED, .packed = true));
    expect_agreement(context, PROBLEM(.B = 1, .T = 4, .H = 2, .L = 3, .lengths = RAGGED + 1));
}

/* Past 74 levels some of the backward pass's bins are not in shared memory. */
DEVICE_TEST(scan, few_and_many_levels)
{
    FOR_MODES(mode)
    {
        expect_agreement(context, PROBLEM(.B = 2, .T = 50, .H = 2, .L = 1, .mode = mode));
        expect_agreement(context, PROBLEM(.B = 1, .T = 200, .H = 1, .L = 131, .mode = mode));
    }
}

/* Lengths around those of a block and a tile, and past what one launch builds of the tree. */
DEVICE_TEST(scan, seams)
{
    const int lengths[] = {1,   2,   30,  31,   32,   254,  255,  256,
                           510, 511, 512, 1023, 1024, 2047, 4097, 40000};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; ++i)
        expect_agreement(context, PROBLEM(.B = 1 + i % 2, .T = lengths[i], .H = 3, .L = 3,
                                          .waveform = DAMPED, .seed = i));
}

/* Paths through more blocks than one launch follows. */
DEVICE_TEST(scan, long_signals)
{
    FOR_MODES(mode)
    {
        expect_agreement(context,
                         PROBLEM(.B = 1, .T = 20000, .H = WAVEFORMS, .L = 3, .mode = mode));
    }
}

DEVICE_TEST(scan, random_shapes)
{
    for (uint64_t seed = 0; seed < 20; ++seed) {
        uint64_t random = seed;
        int32_t lengths[6];
        problem p = {.mode = seed % 2, .lengths = lengths, .packed = seed % 3 == 0, .seed = seed};
        p.B = (int)random_between(&random, 1, 6);
        p.T = (int)random_between(&random, 20, 300);
        p.H = (int)random_between(&random, 1, 12);
        p.L = (int)random_between(&random, 2, 12);
        p.waveform = random_between(&random, 0, WAVEFORMS - 1);
        for (int b = 0; b < p.B; ++b)
            lengths[b] = (int32_t)random_between(&random, b == 0 ? 20 : 0, p.T);
        expect_agreement(context, generate(p));
    }
}

/* The heads take several passes, and the rows several windows. */
LIMITED_DEVICE_TEST(scan, small_bindings, SMALL_BINDINGS)
{
    const int32_t lengths[] = {500, 13, 0, 499};
    for (int packed = 0; packed < 2; ++packed)
        expect_agreement(context, PROBLEM(.B = 4, .T = 500, .H = 19, .L = 4, .lengths = lengths,
                                          .packed = packed));
}

DEVICE_TEST(scan, gradients_scale_exactly)
{
    problem p = PROBLEM(.B = 2, .T = 300, .H = 2, .L = 6);
    float *found[2];
    for (int scaled = 0; scaled < 2; ++scaled) {
        segue_pal pal = upload(context, &p);
        segue_pal_gradients gradients = {.signal = output_like(context, pal.signal)};
        segue_tensor *incoming = floats(context, segue_tensor_shape(pal.signal), p.output_gradient);
        require_ok(context, segue_pal_backward(context, &pal, incoming, &gradients));
        found[scaled] = read_floats(context, gradients.signal);
        for (int i = 0; i < sample_count(&p); ++i)
            p.output_gradient[i] *= 0x1p-60F;
        for (int i = 0; i < p.H * p.L * p.L; ++i)
            p.measure[i] *= 0x1p60F;
    }
    expect_same_bits(found[1], found[0], sample_count(&p));
    free(found[0]);
    free(found[1]);
    problem_free(&p);
}

DEVICE_TEST(scan, replays_give_the_same_bits_without_allocating)
{
    problem p = PROBLEM(.B = 5, .T = 37, .H = 9, .L = 5, .lengths = RAGGED, .packed = true);
    segue_pal pal = upload(context, &p);
    segue_tensor *output = output_like(context, pal.signal);
    segue_pal_gradients gradients = gradients_like(context, &pal);
    segue_recording *recording;
    require_ok(context, segue_recording_begin(context));
    require_ok(context, segue_pal_apply(context, &pal, output));
    require_ok(context, segue_pal_backward(context, &pal, output, &gradients));
    require_ok(context, segue_recording_end(context, &recording));
    require_ok(context, segue_recording_replay(recording));
    const segue_tensor *results[] = {output, gradients.signal, gradients.edges, gradients.measure};
    for (int i = 0; i < 4; ++i) {
        float *first = read_floats(context, results[i]);
        uint64_t allocations = segue_context_usage(context).allocations;
        require_ok(context, segue_recording_replay(recording));
        float *second = read_floats(context, results[i]);
        cr_expect_eq(segue_context_usage(context).allocations, allocations);
        expect_same_bits(second, first, (int)(segue_tensor_bytes(results[i]) / sizeof(float)));
        free(first);
        free(second);
    }
    float *replayed = read_floats(context, output), *direct = apply(context, &p);
    expect_same_bits(replayed, direct, sample_count(&p));
    free(replayed);
    free(direct);
    problem_free(&p);
}

DEVICE_TEST(scan, memory_is_linear_in_the_length)
{
    problem p = PROBLEM(.H = 4, .L = 64);
    segue_pal pal = upload(context, &p);
    segue_tensor *hosted[2];
    for (int i = 0; i < 2; ++i)
        require_ok(context,
                   segue_tensor_create_hosted(context, SEGUE_FLOAT32, SEGUE_SHAPE(1, 1000000, 4),
                                              (segue_host_store){0}, &hosted[i]));
    pal.signal = hosted[0];
    uint64_t forward, backward, dispatches = segue_context_usage(context).dispatches;
    require_ok(context, segue_measure_begin(context));
    require_ok(context, segue_pal_apply(context, &pal, hosted[1]));
    require_ok(context, segue_measure_end(context, &forward));
    require_ok(context, segue_measure_begin(context));
    require_ok(context, segue_pal_backward(context, &pal, hosted[1], &(segue_pal_gradients){0}));
    require_ok(context, segue_measure_end(context, &backward));
    cr_expect(forward > 0 && forward < UINT64_C(17) * 4000000);
    cr_expect(backward > forward && backward < UINT64_C(31) * 4000000);
    cr_expect_eq(segue_context_usage(context).dispatches, dispatches);
    problem_free(&p);
}

LIMITED_DEVICE_TEST(slow, at_the_floor, FLOOR_LIMITS)
{
    FOR_MODES(mode)
    {
        expect_agreement(context,
                         PROBLEM(.B = 5, .T = 1100, .H = WAVEFORMS, .L = 9, .mode = mode,
                                 .lengths = (int32_t[]){1100, 0, 1, 513, 64}, .packed = mode));
    }
}

DEVICE_TEST(slow, most_levels)
{
    expect_agreement(context, PROBLEM(.B = 1, .T = 40, .H = 1, .L = SEGUE_PAL_MAX_LEVELS));
}

/* Three rounds between blocks, and wipes far longer than any loop that lavapipe would finish. */
DEVICE_TEST(slow, very_long_signals)
{
    expect_agreement(context, PROBLEM(.B = 1, .T = 600000, .H = 3, .L = 2, .waveform = DAMPED));
}

/* Small enough for Oclgrind and the Vulkan validation layer. With the state's, they reach every
 * kernel. */
DEVICE_TEST(checked, packed_density)
{
    expect_agreement(context,
                     PROBLEM(.B = 5, .T = 37, .H = 2, .L = 3, .lengths = RAGGED, .packed = true));
}

DEVICE_TEST(checked, relays_across_blocks)
{
    expect_agreement(context, PROBLEM(.B = 1, .T = 530, .H = 1, .L = 3, .mode = SEGUE_PAL_RELAY,
                                      .waveform = SINE, .lengths = (int32_t[]){525}));
}
