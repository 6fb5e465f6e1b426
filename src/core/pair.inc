// Numbers of about 46 bits, as x + y with x the float nearest to them. A `wide` would not do: its
// error is absolute, and adding one small step 16,384 times would repeat it as often.
#include "core/wide.inc"

#define pair float2
#define PAIR_OF(x) FLOAT2(x, 0.0f)

FUNCTION pair exact_sum(float a, float b)
{
    PRECISE float sum = a + b;
    return FLOAT2(sum, sum_error(a, b, sum));
}

FUNCTION pair pair_plus(pair a, pair b)
{
    pair leading = exact_sum(a.x, b.x);
    PRECISE float rest = leading.y + (a.y + b.y);
    return exact_sum(leading.x, rest);
}

FUNCTION float pair_gap(pair a, pair b)
{
    return pair_plus(a, -b).x;
}

// Halves of 12 bits make exact products; GLSL's fma need not be fused.
FUNCTION pair pair_square(pair a)
{
    float high = BITS_FLOAT(FLOAT_BITS(a.x) & 0xfffff000u);
    PRECISE float low = a.x - high;
    PRECISE float rest = low * low + 2.0f * a.x * a.y;
    return pair_plus(exact_sum(high * high, 2.0f * high * low), PAIR_OF(rest));
}

// exp(a / 4096) by its series, squared 12 times: within about 1e-10 relative for |a| <= 60.
FUNCTION pair pair_exp(pair a)
{
    pair small = a * (1.0f / 4096.0f);
    float x = small.x;
    float rest = x * x * x * (1.0f / 6.0f + x * (1.0f / 24.0f + x * (1.0f / 120.0f)));
    pair power = pair_plus(small, pair_plus(pair_square(small) * 0.5f, PAIR_OF(rest)));
    power = pair_plus(PAIR_OF(1.0f), power);
    for (uint i = 0u; i < 12u; ++i)
        power = pair_square(power);
    return power;
}
