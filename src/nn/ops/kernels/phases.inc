// The sine and cosine of a position times a frequency, as accurate at any position as at the first.
#include "turns.inc"

READS(int, positions);
// Turns per position, in units of 2^-32: a whole number, and the bits of a float below 1.
READS(uint, frequencies);

// Whole turns overflow and drop out.
HELPER float2 sine_and_cosine(uint position, uint frequency)
{
    float fraction = BITS_FLOAT(AT(frequencies, 2u * frequency + 1u));
    uint phase =
        position * AT(frequencies, 2u * frequency) + TO_UINT(TO_FLOAT(position) * fraction);
    return sine_and_cosine_of(phase);
}
