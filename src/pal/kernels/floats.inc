// Floats by their bits.
#include "core/nan.inc"

#define NAN_BITS 0x7fc00000u

FUNCTION uint size_bits(float x)
{
    return FLOAT_BITS(x) & 0x7fffffffu;
}

// The least power of two above the float with these bits, and at least 2^-95.
FUNCTION float power_above(uint bits)
{
    return BITS_FLOAT((max(bits >> 23u, 31u) + 1u) << 23u);
}

// Exact, for a power of two.
FUNCTION float inverse_power(float power)
{
    return BITS_FLOAT(0x7f000000u - FLOAT_BITS(power));
}
