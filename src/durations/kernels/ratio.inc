// A label's distribution, by the ratio of the probabilities of consecutive lengths:
//
//   P(n+1) / P(n) = pull * (mean + odds * (n - 1)) / n = 1 + pull * (peak - n) / n
//
// where odds = mean / shape, pull = 1 / (1 + odds) and peak = mean - odds. That is the negative
// binomial; the geometric has shape 1, the Poisson has odds 0, and a flat law has pull 0.
//
// Log weights are running sums of the log ratios. These share a sign on each side of the mode, so
// nothing cancels, as it would between log-gamma terms. Only `peak` needs more than a float.
#include "core/pair.inc"
#include "layout.h"

STRUCT(Law)
{
    uint least, greatest;
    float mean, odds, pull;
    pair peak;
    float stop; // 1 - exp(tail), or 0 for a label that has no tail
    float2 tail_slopes;
};

// The log of `ratio`, which is 1 + change. Near 1 the built-in log has only an absolute accuracy.
FUNCTION float log_near_one(float ratio, float change)
{
    float s = change / (2.0f + change), z = s * s;
    float late = 1.0f / 9.0f + z * (1.0f / 11.0f + z * (1.0f / 13.0f + z * (1.0f / 15.0f)));
    float series = z * (1.0f / 3.0f + z * (1.0f / 5.0f + z * (1.0f / 7.0f + z * late)));
    return change < -0.5f || change > 1.0f ? log(ratio) : 2.0f * (s + s * series);
}

// P(n+1) / P(n) - 1
FUNCTION float ratio_change(Law law, uint n)
{
    return law.pull * pair_gap(law.peak, PAIR_OF(TO_FLOAT(n))) / TO_FLOAT(n);
}

FUNCTION float log_ratio(Law law, uint n)
{
    float ratio = law.pull * (law.mean + law.odds * TO_FLOAT(n - 1u)) / TO_FLOAT(n);
    return log_near_one(ratio, ratio_change(law, n));
}

// Slopes are derivatives by log_mean and log_shape. These are log_ratio's.
FUNCTION float2 ratio_slopes(Law law, uint n)
{
    float k = TO_FLOAT(n - 1u);
    // In this order, since odds * mean can overflow.
    PRECISE float by_shape = (law.pull * law.odds) * ((law.mean - k) / (law.mean + law.odds * k));
    return FLOAT2(law.pull, by_shape);
}
