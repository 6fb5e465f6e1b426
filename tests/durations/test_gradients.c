#include "call.h"

#include <math.h>
#include <string.h>

/* Like the counts of one segment and some noise, with NaN wherever it must not be read. */
static float *incoming_gradient(const problem *p, double noise)
{
    float *incoming = random_floats((size_t)(p->K + 1) * p->C, 2);
    double *column = allocate(p->K + 1, sizeof *column);
    for (int c = 0; c < p->C; ++c) {
        reference_column(p, c, column);
        for (int k = 0; k <= p->K; ++k) {
            float *entry = &incoming[k * p->C + c];
            *entry = (float)(exp(column[k]) * (1 + *entry / 2) + noise * *entry);
            if (isinf(column[k]))
                *entry = NAN;
        }
    }
    free(column);
    return incoming;
}

static void expect_gradient(segue_context *context, const problem *p, const float *incoming,
                            const segue_tensor *tensor, int parameter, int rows)
{
    if (!tensor)
        return;
    float *got = read_floats(context, tensor);
    for (int i = 0; i < rows * p->C; ++i) {
        double expected = reference_gradient(p, i % p->C, parameter + i / p->C, incoming);
        cr_expect(fabs(got[i] - expected) <= 1e-4 * (1 + fabs(expected)),
                  "%s: family %d, parameter %d, label %d: %.9g; expected %.9g", device_id(context),
                  p->family, parameter + i / p->C, i % p->C, got[i], expected);
    }
    free(got);
}

/* Full of NaN, to show that it is overwritten. */
static segue_tensor *gradient_for(segue_context *context, const segue_tensor *parameter)
{
    if (!parameter)
        return NULL;
    float *values = allocate(segue_tensor_bytes(parameter), 1);
    memset(values, 0xff, segue_tensor_bytes(parameter));
    segue_tensor *gradient = floats(context, segue_tensor_shape(parameter), values);
    free(values);
    return gradient;
}

static void expect_gradients(segue_context *context, problem p, double noise)
{
    float *incoming = incoming_gradient(&p, noise);
    tables given = make_tables(context, &p, incoming);
    segue_durations durations = upload(context, &p);
    segue_durations_gradients gradients = {gradient_for(context, durations.log_mean),
                                           gradient_for(context, durations.log_shape),
                                           gradient_for(context, durations.table)};
    require_ok(context, segue_durations_backward(context, &durations, given.duration,
                                                 p.without_tail ? NULL : given.tail, &gradients));
    expect_gradient(context, &p, incoming, gradients.log_mean, LOG_MEAN, 1);
    expect_gradient(context, &p, incoming, gradients.log_shape, LOG_SHAPE, 1);
    expect_gradient(context, &p, incoming, gradients.table, 0, p.K);
    free(incoming);
}

static void expect_every_family(segue_context *context, problem p)
{
    float *table = random_floats((size_t)p.K * p.C, 3);
    if (p.K > 1)
        table[0] = table[p.K * p.C - 1] = -INFINITY;
    FOR_FAMILIES(family)
    {
        p.family = family;
        p.table = family == SEGUE_DURATIONS_TABLE ? table : NULL;
        expect_gradients(context, p, 1);
    }
    free(table);
}

static const label SHORT[] = {{1, 0.5, 0, 0}, {2, -1, 3, 0}, {0, 2, 0, 4},  {1.5, 1, 2, 11},
                              {5, 3, 0, 0},   {-2, 0, 7, 7}, {1, 1, 11, 0}, {2.2, 4, 0, 0}};

DEVICE_TEST(checked, gradients_with_bounds)
{
    expect_every_family(context, (problem){.K = 11, LABELS(SHORT)});
}

DEVICE_TEST(gradients, without_a_tail)
{
    expect_every_family(context, (problem){.K = 11, LABELS(SHORT), .without_tail = true});
}

DEVICE_TEST(gradients, extreme_parameters)
{
    const double values[] = {-99, -8, 0.3, 8, 99};
    label labels[25];
    for (int c = 0; c < 25; ++c)
        labels[c] = (label){.log_mean = values[c / 5], .log_shape = values[c % 5]};
    expect_every_family(context, (problem){.K = 1, LABELS(labels)});
    expect_every_family(context, (problem){.K = 30, LABELS(labels)});
}

LIMITED_DEVICE_TEST(gradients, long_means_at_the_floor, FLOOR_LIMITS)
{
    const label labels[] = {{7, 2, 0, 0},  {8.3, 6, 0, 0}, {9.5, 12, 0, 0},
                            {9, -3, 0, 0}, {11, 5, 0, 0},  {8, 10, 2900, 3100}};
    for (int family = 0; family <= SEGUE_DURATIONS_POISSON; ++family)
        expect_gradients(context, (problem){family, SEGUE_SEMICRF_MAX_DURATIONS, LABELS(labels)},
                         0);
}
