/* Parameters to tables, through the Semi-CRF, and back. */
#include "call.h"

#include <math.h>

enum { T = 24, K = 6, C = 2 };

/* log Z by the recursion over where the last segment starts. Transitions score 0. */
static double reference_log_z(const problem *p, const float *emission)
{
    double columns[C][K + 1], total[T + 1] = {1};
    for (int c = 0; c < C; ++c)
        reference_column(p, c, columns[c]);
    for (int end = 1; end <= T; ++end)
        for (int c = 0; c < C; ++c) {
            double emitted = 0;
            for (int n = 1; n <= end; ++n) {
                double length =
                    n <= K ? columns[c][n - 1] : columns[c][K - 1] + (n - K) * columns[c][K];
                emitted += emission[(end - n) * C + c];
                total[end] += total[end - n] * exp(emitted + length);
            }
        }
    return log(total[T]);
}

/* `parameter` points into the problem's labels. */
static double log_z_slope(const problem *p, const float *emission, double *parameter)
{
    const double step = 1.0 / 1024, value = *parameter;
    *parameter = value + step;
    double above = reference_log_z(p, emission);
    *parameter = value - step;
    double below = reference_log_z(p, emission);
    *parameter = value;
    return (above - below) / (2 * step);
}

DEVICE_TEST(training, a_recorded_step_follows_its_parameters)
{
    label labels[C] = {{0, 1, 2, 0}, {0, -0.5, 0, 5}};
    problem p = {SEGUE_DURATIONS_NEGATIVE_BINOMIAL, K, C, .labels = labels};
    float *emission = random_floats(T * C, 4);
    segue_durations durations = upload(context, &p);
    segue_tensor *log_mean = floats(context, SEGUE_SHAPE(C), NULL);
    segue_tensor *log_z = floats(context, SEGUE_SHAPE(1), NULL);
    durations.log_mean = log_mean;
    tables made = make_tables(context, &p, NULL), counts = make_tables(context, &p, NULL);
    segue_semicrf model = {.emission = floats(context, SEGUE_SHAPE(1, T, C), emission),
                           .transition = floats(context, SEGUE_SHAPE(C, C), NULL),
                           .duration = made.duration,
                           .tail = made.tail};
    segue_semicrf_gradients by_table = {.duration = counts.duration, .tail = counts.tail};
    segue_durations_gradients gradients = {.log_mean = floats(context, SEGUE_SHAPE(C), NULL),
                                           .log_shape = floats(context, SEGUE_SHAPE(C), NULL)};

    segue_recording *step;
    require_ok(context, segue_recording_begin(context));
    require_ok(context, segue_durations_table(context, &durations, made.duration, made.tail));
    require_ok(context, segue_semicrf_marginals(context, &model, NULL, log_z, &by_table));
    require_ok(context, segue_durations_backward(context, &durations, counts.duration, counts.tail,
                                                 &gradients));
    require_ok(context, segue_recording_end(context, &step));

    const float means[][C] = {{1, 0.5F}, {2.5F, -1}};
    for (int turn = 0; turn < 2; ++turn) {
        for (int c = 0; c < C; ++c)
            labels[c].log_mean = means[turn][c];
        require_ok(context, segue_tensor_write(log_mean, means[turn], sizeof means[turn]));
        require_ok(context, segue_recording_replay(step));
        float *total = read_floats(context, log_z);
        float *by_mean = read_floats(context, gradients.log_mean);
        float *by_shape = read_floats(context, gradients.log_shape);
        cr_expect_float_eq(*total, reference_log_z(&p, emission), 1e-4);
        for (int c = 0; c < C; ++c) {
            cr_expect_float_eq(by_mean[c], log_z_slope(&p, emission, &labels[c].log_mean), 1e-4);
            cr_expect_float_eq(by_shape[c], log_z_slope(&p, emission, &labels[c].log_shape), 1e-4);
        }
        free(total);
        free(by_mean);
        free(by_shape);
    }
    free(emission);
}
