#include "reference.h"

#include <criterion/criterion.h>
#include <math.h>

static double bounded(double parameter)
{
    return fmin(fmax((float)parameter, -30), 30);
}

/* log(Gamma(r + k) / Gamma(r) / r^k). For a large r, by Stirling: lgamma would cancel. */
static double log_rising(double r, double k)
{
    if (r < 1e4)
        return lgamma(r + k) - lgamma(r) - k * log(r);
    return (r + k - 0.5) * log1p(k / r) - k + (1 / (r + k) - 1 / r) / 12;
}

static double log_weight(segue_duration_family family, double m, double r, double k)
{
    switch (family) {
    case SEGUE_DURATIONS_GEOMETRIC:
        return -k * log1p(1 / m);
    case SEGUE_DURATIONS_NEGATIVE_BINOMIAL:
        return log_rising(r, k) - lgamma(k + 1) + k * (log(m) - log1p(m / r));
    case SEGUE_DURATIONS_POISSON:
        return k * log(m) - lgamma(k + 1);
    default:
        return 0;
    }
}

static void normalise(double *column, int K)
{
    double top = -INFINITY, total = 0;
    for (int k = 0; k < K; ++k)
        top = fmax(top, column[k]);
    for (int k = 0; k < K; ++k)
        total += exp(column[k] - top);
    total += exp(column[K - 1] - top) / expm1(-column[K]);
    for (int k = 0; k < K; ++k)
        column[k] = column[k] - top - log(total);
}

static void moved_column(const problem *p, int c, int parameter, double step, double *column)
{
    const label l = p->labels[c];
    const int K = p->K;
    double m = exp(bounded(l.log_mean) + (parameter == LOG_MEAN ? step : 0));
    double r = exp(bounded(l.log_shape) + (parameter == LOG_SHAPE ? step : 0));
    for (int k = 0; k < K; ++k) {
        column[k] = p->table ? p->table[k * p->C + c] + (parameter == k ? step : 0)
                             : log_weight(p->family, m, r, k);
        if (k + 1 < l.least || (l.greatest && k + 1 > l.greatest) || column[k] <= -1e8)
            column[k] = -INFINITY;
    }
    if (p->without_tail || p->family == SEGUE_DURATIONS_UNIFORM || l.greatest ||
        isinf(column[K - 1]))
        column[K] = -INFINITY;
    else if (p->table || p->family == SEGUE_DURATIONS_GEOMETRIC || K < 1 + m)
        column[K] = -log1p(1 / m);
    else if (p->family == SEGUE_DURATIONS_POISSON)
        column[K] = log(m / K);
    else
        column[K] = log1p((r - 1) / K) - log1p(r / m);
    normalise(column, K);
}

void reference_column(const problem *p, int c, double *column)
{
    moved_column(p, c, LOG_MEAN, 0, column);
}

double reference_gradient(const problem *p, int c, int parameter, const float *incoming)
{
    const double step = 1e-4;
    double *above = calloc(2 * ((size_t)p->K + 1), sizeof *above), sum = 0;
    cr_assert_not_null(above);
    double *below = above + p->K + 1;
    moved_column(p, c, parameter, step, above);
    moved_column(p, c, parameter, -step, below);
    for (int k = 0; k <= p->K; ++k)
        if (isfinite(above[k]))
            sum += incoming[k * p->C + c] * (above[k] - below[k]);
    free(above);
    return sum / (2 * step);
}
