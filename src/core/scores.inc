// Classifying scores by their bits, since comparisons with NaN and infinities are not portable.
#include "core/wide.inc"

#define INFINITY_BITS 0x7f800000u

FUNCTION bool is_bad_score(float score)
{
    uint bits = FLOAT_BITS(score);
    return TO_INT(bits) > TO_INT(FLOAT_BITS(1e15f)) || bits > (0x80000000u | INFINITY_BITS);
}

FUNCTION bool is_real_score(float score)
{
    return !is_bad_score(score) && FLOAT_BITS(score) < FLOAT_BITS(-1e8f);
}

// A bad score forbids, so that the work queued before it is reported stays finite.
FUNCTION float clean_score(float score, float unit)
{
    PRECISE float scaled = score * unit;
    return is_real_score(score) ? scaled : LOG_ZERO;
}

// What clean_score rounded away. It matters for emissions, which often take a few values and so
// repeat the same error all along a segment. Halves of 12 bits make exact products.
FUNCTION float score_remainder(float score, float unit)
{
    float high = BITS_FLOAT(FLOAT_BITS(score) & 0xfffff000u);
    float unit_high = BITS_FLOAT(FLOAT_BITS(unit) & 0xfffff000u);
    PRECISE float low = score - high, unit_low = unit - unit_high;
    PRECISE float remainder =
        (((high * unit_high - score * unit) + high * unit_low) + low * unit_high) + low * unit_low;
    return unit != 1.0f && is_real_score(score) ? remainder : 0.0f;
}

FUNCTION bool is_finite(float x)
{
    return (FLOAT_BITS(x) & INFINITY_BITS) != INFINITY_BITS;
}
