// By the bits, as GLSL promises little about NaN.
FUNCTION bool is_nan(float x)
{
    return (FLOAT_BITS(x) & 0x7fffffffu) > 0x7f800000u;
}
