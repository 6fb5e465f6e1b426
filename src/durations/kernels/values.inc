// Infinities, by their bits.
#include "core/scores.inc"

#define FORBIDDEN_BITS (0x80000000u | INFINITY_BITS)

FUNCTION bool is_finite(float x)
{
    return (FLOAT_BITS(x) & INFINITY_BITS) != INFINITY_BITS;
}
