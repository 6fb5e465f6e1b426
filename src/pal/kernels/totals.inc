// Fixed-point totals of 64 bits, x + y * 2^32 with both words signed. Whole numbers add up to the
// same bits in any order, so threads can add to one total with 32-bit atomics.
//
// Gradients are first divided by their lane's scale, a power of two above the largest of them, and
// slopes of the Everett function by SLOPE_LIMIT, which bounds them.
#include "floats.inc"

READS(uint, peaks);

#define WORD 4294967296.0f
#define SLOPE_LIMIT 2147483648.0f
// What 1 is in the bins. Most terms then fit the low word, and 2^29 of the largest fit both.
#define MASS_ONE 67108864.0f
#define EDGE_ONE 1073741824.0f
#define LARGEST_GRADIENT 1e29f

#define SCALE_OF(lane) power_above(~AT(peaks, lane))

// The bits of a gradient, from its multiple of the lane's scale.
HELPER uint finished(uint lane, float scaled)
{
    bool is_valid = ~AT(peaks, lane) <= FLOAT_BITS(LARGEST_GRADIENT);
    return is_valid ? FLOAT_BITS(scaled * SCALE_OF(lane)) : NAN_BITS;
}

FUNCTION uint2 total_of(float x)
{
    PRECISE float high = rint(x * (1.0f / WORD));
    PRECISE float low = fmin(rint(x - high * WORD), 2147483520.0f);
    return UINT2(TO_UINT(TO_INT(low)), TO_UINT(TO_INT(high)));
}

FUNCTION float total_value(uint2 total)
{
    return TO_FLOAT(TO_INT(total.y)) * WORD + TO_FLOAT(TO_INT(total.x));
}

// What the high word gains when `term` is added to a low word that held `low`.
FUNCTION uint high_gain(uint low, uint2 term)
{
    uint sum = low + term.x;
    bool overflows = TO_INT((low ^ sum) & (term.x ^ sum)) < 0;
    return term.y + (overflows ? (TO_INT(term.x) < 0 ? ~0u : 1u) : 0u);
}

FUNCTION uint2 total_plus(uint2 a, uint2 b)
{
    return UINT2(a.x + b.x, a.y + high_gain(a.x, b));
}
