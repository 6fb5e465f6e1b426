// Floats told apart by their bits, and an exponential and a logarithm good to a few last places.
#include "core/nan.inc"
#include "core/scores.inc"
#include "nn/kernels/activations.inc"

#define NONE 0xffffffffu
#define MINUS_INFINITY_BITS 0xff800000u
#define ALL4(x) FLOAT4(x, x, x, x)

FUNCTION bool is_ruled_out(float x)
{
    return FLOAT_BITS(x) == MINUS_INFINITY_BITS;
}

// ln 2 in two parts, of which the first makes exact products with exponents.
#define LN2_HIGH 0.693359375f
#define LN2_LOW (-2.12194440e-4f)

// The power of two is applied in halves, so that it neither overflows nor vanishes too early.
FUNCTION float accurate_exp(float x)
{
    float bounded = fmin(fmax(x, -104.0f), 89.0f), whole = rint(bounded * LOG2_E);
    PRECISE float rest = (bounded - whole * LN2_HIGH) - whole * LN2_LOW;
    uint exponents = TO_UINT(whole + 254.0f), first = exponents / 2u;
    PRECISE float power =
        fast_exp2(rest * LOG2_E) * BITS_FLOAT(first << 23) * BITS_FLOAT((exponents - first) << 23);
    return is_nan(x) ? x : power;
}

// With a mantissa m near 1 and s = (m - 1) / (m + 1), log m = 2 (s + s^3/3 + s^5/5 + ...).
FUNCTION float accurate_log(float x)
{
    uint bits = FLOAT_BITS(x);
    bool subnormal = bits < 0x00800000u;
    uint turned = (subnormal ? FLOAT_BITS(TO_FLOAT(bits)) : bits) + (0x3f800000u - 0x3f3504f3u);
    float exponent = TO_FLOAT(turned >> 23) - (subnormal ? 276.0f : 127.0f);
    PRECISE float above = BITS_FLOAT((turned & 0x007fffffu) + 0x3f3504f3u) - 1.0f;
    float s = above / (above + 2.0f), t = s * s;
    float series = s * (2.0f + t * (0.6666667f + t * (0.4f + t * (0.2857143f + t * 0.2222222f))));
    PRECISE float result = exponent * LN2_HIGH + (exponent * LN2_LOW + series);
    uint special = bits << 1 == 0u ? MINUS_INFINITY_BITS : bits == INFINITY_BITS ? bits : NONE;
    return BITS_FLOAT(bits - 1u < INFINITY_BITS - 1u ? FLOAT_BITS(result) : special);
}
