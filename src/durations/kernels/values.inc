// Infinities, by their bits.
#include "core/scores.inc"

#define FORBIDDEN_BITS (0x80000000u | INFINITY_BITS)
