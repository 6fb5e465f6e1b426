// Sums of exponentials, as totals (m, s) that stand for s exp(m).
#include "numbers.inc"

#define NO_TOTALS FLOAT2(-3.4028235e38f, 0.0f)

FUNCTION float weight_of(float score, float maximum)
{
    return is_ruled_out(score) ? 0.0f : fast_exp2((score - maximum) * LOG2_E);
}

FUNCTION float4 weights_of(float4 scores, float maximum)
{
    return FLOAT4(weight_of(scores.x, maximum), weight_of(scores.y, maximum),
                  weight_of(scores.z, maximum), weight_of(scores.w, maximum));
}

FUNCTION float2 merged_totals(float2 a, float2 b)
{
    float maximum = fmax(a.x, b.x);
    return FLOAT2(maximum, a.y * weight_of(a.x, maximum) + b.y * weight_of(b.x, maximum));
}
