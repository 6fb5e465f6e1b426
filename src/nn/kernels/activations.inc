// The activations, numbered as segue_activation. Each gives its value and its slope.

#define IDENTITY 0u
#define RELU 1u
#define GELU 2u
#define GELU_TANH 3u
#define SILU 4u
#define SIGMOID 5u
#define TANH 6u

#define LOG2_E 1.44269504f

FUNCTION float2 sigmoid(float x)
{
    float small = fast_exp2(-LOG2_E * fabs(x)), large = fast_reciprocal(1.0f + small);
    return FLOAT2(x < 0.0f ? small * large : large, small * large * large);
}

// GLSL has no erf. This is formula 7.1.26 of Abramowitz and Stegun, which is within 1.5e-7.
FUNCTION float2 gelu(float x)
{
    float t = fast_reciprocal(MULTIPLY_ADD(0.23164189f, fabs(x), 1.0f));
    float series = MULTIPLY_ADD(0.53070271f, t, -0.72657601f);
    series = MULTIPLY_ADD(MULTIPLY_ADD(series, t, 0.71070687f), t, -0.14224837f);
    series = MULTIPLY_ADD(series, t, 0.12741480f) * t;
    float bell = fast_exp2(-0.5f * LOG2_E * x * x), tail = series * bell;
    float below = x < 0.0f ? tail : 1.0f - tail;
    return FLOAT2(x * below, MULTIPLY_ADD(0.39894228f * bell, x, below));
}

// x * sigmoid(inner), where `inner` has the slope `steepness`.
FUNCTION float2 gated(float x, float inner, float steepness)
{
    float2 gate = sigmoid(inner);
    return FLOAT2(x * gate.x, MULTIPLY_ADD(gate.y * x, steepness, gate.x));
}

// Near 0 the difference of exponentials would cancel, so the series is used.
FUNCTION float2 hyperbolic_tangent(float x)
{
    float2 gate = sigmoid(2.0f * x);
    float square = x * x;
    float near = x * (1.0f - square * (0.33333334f - square * (0.13333334f - square * 0.054f)));
    return FLOAT2(square < 0.04f ? near : 2.0f * gate.x - 1.0f, 4.0f * gate.y);
}

FUNCTION float2 activate(uint activation, float x)
{
    if (activation == RELU)
        return FLOAT2(x < 0.0f ? 0.0f : x, x > 0.0f ? 1.0f : 0.0f);
    if (activation == GELU)
        return gelu(x);
    if (activation == GELU_TANH)
        return gated(x, x * (1.59576912f + 0.07135482f * x * x), 1.59576912f + 0.21406445f * x * x);
    if (activation == SILU)
        return gated(x, x, 1.0f);
    if (activation == SIGMOID)
        return sigmoid(x);
    return activation == TANH ? hyperbolic_tangent(x) : FLOAT2(x, 1.0f);
}
