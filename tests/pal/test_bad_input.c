#include "problem.h"

static problem small_problem(void)
{
    return PROBLEM(.B = 2, .T = 6, .H = 3, .L = 4);
}

/* Through the scan, its gradients and a state alike. */
static void expect_fault(segue_context *context, const problem *p, const char *cause)
{
    segue_pal pal = upload(context, p);
    segue_tensor *output = floats(context, segue_tensor_shape(pal.signal), NULL);
    segue_pal_gradients gradients = gradients_like(context, &pal);
    require_ok(context, segue_pal_backward(context, &pal, pal.signal, &gradients));
    expect_failure(context, segue_wait(context), SEGUE_BAD_VALUE, cause);
    require_ok(context, segue_pal_apply(context, &pal, output));
    expect_failure(context, segue_wait(context), SEGUE_BAD_VALUE, cause);

    segue_pal_state *state;
    segue_pal_state_params params = {pal.edges, pal.measure, p->mode, .sequences = p->B};
    segue_status status = segue_pal_state_create(context, &params, &state);
    if (status == SEGUE_OK) {
        require_ok(context, segue_pal_state_push(state, pal.signal, pal.lengths, output));
        status = segue_wait(context);
    }
    expect_failure(context, status, SEGUE_BAD_VALUE, cause);
    segue_pal_state_destroy(state);
}

DEVICE_TEST(bad_input, values)
{
    problem p = small_problem();
    p.edges[2] = 0;
    const struct {
        float *place, value;
        const char *cause;
    } cases[] = {
        {&p.signal[31], NAN, "signal[1, 4, 1] is NaN"},
        {&p.edges[8], p.edges[7], "edges[1, 3] is not above the edge before it"},
        {&p.edges[5], 7, "edges[1, 1] is not above the edge before it"},
        {&p.edges[3], 1e-35F, "edges[0, 3] is less than 1e-30 above"},
        {&p.edges[11], NAN, "edges[2, 1] is not a number from"},
        {&p.edges[0], -INFINITY, "edges[0, 0] is not a number from"},
        {&p.measure[25], NAN, "measure[1, 2, 1] is not a number from"},
        {&p.measure[47], 1e31F, "measure[2, 3, 3] is not a number from"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; ++i) {
        float kept = *cases[i].place;
        *cases[i].place = cases[i].value;
        for (p.mode = 0; p.mode <= SEGUE_PAL_RELAY; ++p.mode)
            expect_fault(context, &p, cases[i].cause);
        *cases[i].place = kept;
    }
    problem_free(&p);
}

DEVICE_TEST(bad_input, lengths)
{
    problem p = small_problem();
    const struct {
        int32_t lengths[2];
        bool packed;
        const char *cause;
    } cases[] = {
        {{3, -1}, false, "lengths[1] is negative"},
        {{7, 1}, false, "lengths[0] is more than T"},
        {{INT32_MIN, 1}, true, "lengths[0] is negative"},
        {{0, INT32_MAX}, true, "lengths[1] is more than N"},
        {{7, 6}, true, "lengths[1] takes the sum of the lengths past N"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; ++i) {
        p.lengths = cases[i].lengths;
        p.packed = cases[i].packed;
        expect_fault(context, &p, cases[i].cause);
    }
    segue_pal pal = upload(context, &p);
    pal.max_length = 6;
    require_ok(context, segue_pal_apply(context, &pal, output_like(context, pal.signal)));
    expect_failure(context, segue_wait(context), SEGUE_BAD_VALUE,
                   "lengths[0] is more than max_length");
    problem_free(&p);
}

DEVICE_TEST(bad_input, an_infinite_gradient_reaches_only_its_head)
{
    problem p = small_problem();
    p.output_gradient[4] = INFINITY;
    segue_pal pal = upload(context, &p);
    segue_pal_gradients gradients = gradients_like(context, &pal);
    segue_tensor *incoming = floats(context, segue_tensor_shape(pal.signal), p.output_gradient);
    require_ok(context, segue_pal_backward(context, &pal, incoming, &gradients));
    float *by_signal = read_floats(context, gradients.signal);
    float *by_mass = read_floats(context, gradients.measure);
    for (int i = 0; i < sample_count(&p); ++i)
        cr_expect_eq(isnan(by_signal[i]) != 0, i % p.H == 1);
    cr_expect(!isnan(by_mass[0]) && isnan(by_mass[16]) && !isnan(by_mass[32]));
    free(by_signal);
    free(by_mass);
    problem_free(&p);
}

DEVICE_TEST(bad_input, arguments)
{
    problem p = small_problem();
    segue_pal good = upload(context, &p);
    segue_tensor *output = output_like(context, good.signal);
    segue_tensor *rows = floats(context, SEGUE_SHAPE(12, 3), NULL);
    const segue_tensor *u = good.signal, *e = good.edges, *m = good.measure;
    const struct {
        segue_pal pal;
        const char *cause;
    } cases[] = {
        {{.edges = e, .measure = m}, "signal is required"},
        {{.signal = u, .measure = m}, "edges is required"},
        {{u, m, m, .mode = 0}, "edges has shape [3, 4, 4]; expected [H, L+1]"},
        {{u, e, e, .mode = 0}, "measure has shape [3, 5]; expected [3, 4, 4]"},
        {{m, e, m, .mode = 0}, "signal has shape [3, 4, 4]; expected [B, T, 3] or [N, 3]"},
        {{u, e, m, .mode = 2}, "mode is 2"},
        {{rows, e, m, .mode = 0}, "lengths is required"},
        {{u, e, m, .lengths = e}, "lengths is float32"},
        {{u, e, m, .max_length = 5}, "max_length is 5"},
        {{output, e, m, .mode = 0}, "output overlaps signal"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; ++i)
        expect_failure(context, segue_pal_apply(context, &cases[i].pal, output), SEGUE_BAD_ARGUMENT,
                       cases[i].cause);
    expect_failure(context, segue_pal_apply(context, NULL, output), SEGUE_BAD_ARGUMENT, "pal is");
    expect_failure(context, segue_pal_backward(context, &good, output, NULL), SEGUE_BAD_ARGUMENT,
                   "gradients is required");
    expect_failure(context,
                   segue_pal_backward(context, &good, u, &(segue_pal_gradients){.edges = rows}),
                   SEGUE_BAD_ARGUMENT, "gradients.edges has shape [12, 3]");
    good.edges = floats(context, SEGUE_SHAPE(3, SEGUE_PAL_MAX_LEVELS + 2), NULL);
    expect_failure(context, segue_pal_apply(context, &good, output), SEGUE_PAST_LIMIT,
                   "L, the number of levels, is 1025");

    segue_pal_state *state;
    size_t size;
    expect_failure(
        context,
        segue_pal_state_create(context, &(segue_pal_state_params){e, m, .depth = 1}, &state),
        SEGUE_BAD_ARGUMENT, "sequences is 0");
    state = create_state(context, &p, 0);
    expect_failure(
        context,
        segue_pal_state_push(state, floats(context, SEGUE_SHAPE(1, 1, 3), NULL), NULL, NULL),
        SEGUE_BAD_ARGUMENT, "the batch has 1 sequences, but the state has 2");
    expect_failure(context, segue_pal_state_reset(state, 1, 2), SEGUE_BAD_ARGUMENT, "count is 2");
    expect_failure(context, segue_pal_state_read(state, 0, 3, NULL, 0, &size), SEGUE_BAD_ARGUMENT,
                   "head is 3; expected 0 to 2");
    expect_failure(context, segue_pal_state_save(state, p.signal, 8, &size), SEGUE_BAD_ARGUMENT,
                   "capacity is 8");
    segue_pal_state_destroy(state);
    problem_free(&p);
}

LIMITED_DEVICE_TEST(bad_input, a_lane_past_the_bindings, SMALL_BINDINGS)
{
    problem p = PROBLEM(.B = 1, .T = 9000, .H = 1, .L = 2);
    segue_pal pal = upload(context, &p);
    expect_failure(context, segue_pal_apply(context, &pal, output_like(context, pal.signal)),
                   SEGUE_PAST_LIMIT, "positions and sequences together is 9001; the limit is 8191");
    problem_free(&p);
}
