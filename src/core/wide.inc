// Log-domain numbers that keep their low bits at any size, without fp64.
//
// A wide number is x + y: x is a whole number and y what is left, at most 1/2 or half of x's last
// place. Log-zero is finite, as GLSL promises little about infinities; it absorbs any real score.

#define wide float2
#define LOG_ZERO (-1e30f)
#define WIDE_ZERO FLOAT2(0.0f, 0.0f)
#define WIDE_LOG_ZERO FLOAT2(LOG_ZERO, 0.0f)

FUNCTION bool is_log_zero(float x)
{
    return x < -1e28f;
}

// What rounding dropped when a + b became `sum`.
FUNCTION float sum_error(float a, float b, float sum)
{
    PRECISE float b_kept = sum - a;
    PRECISE float error = (a - (sum - b_kept)) + (b - b_kept);
    return error;
}

FUNCTION wide wide_add(wide a, float b)
{
    PRECISE float whole = rint(a.x + (a.y + b));
    PRECISE float rest = a.y + sum_error(a.x, b, whole);
    return is_log_zero(whole) ? WIDE_LOG_ZERO : FLOAT2(whole, rest);
}

// Adds a tiny amount, ahead of a wide_add.
FUNCTION wide wide_nudge(wide a, float tiny)
{
    PRECISE float rest = a.y + tiny;
    return FLOAT2(a.x, rest);
}

// a + b + c, without rounding b + c.
FUNCTION wide wide_add_both(wide a, float b, float c)
{
    PRECISE float both = b + c;
    return wide_add(wide_nudge(a, sum_error(b, c, both)), both);
}

FUNCTION wide wide_of(float x)
{
    return wide_add(WIDE_ZERO, x);
}

FUNCTION wide wide_plus(wide a, wide b)
{
    PRECISE float whole = a.x + b.x;
    PRECISE float rest = sum_error(a.x, b.x, whole) + (a.y + b.y);
    return wide_add(FLOAT2(whole, 0.0f), rest);
}

// a - b, accurate when it is small.
FUNCTION float wide_gap(wide a, wide b)
{
    PRECISE float gap = (a.x - b.x) + (a.y - b.y);
    return gap;
}

// log2(2^a + 2^b)
FUNCTION wide wide_log_add(wide a, wide b)
{
    float gap = wide_gap(a, b);
    return wide_add(gap > 0.0f ? a : b, fast_log2(1.0f + fast_exp2(-fabs(gap))));
}
