// The sine and cosine of a position times a frequency, as accurate at any position as at the first.

READS(int, positions);
// Turns per position, in units of 2^-32: a whole number, and the bits of a float below 1.
READS(uint, frequencies);

// Whole turns overflow and drop out. What is left, within an eighth of a turn of an axis, needs
// only a short series.
HELPER float2 sine_and_cosine(uint position, uint frequency)
{
    float fraction = BITS_FLOAT(AT(frequencies, 2u * frequency + 1u));
    uint phase =
        position * AT(frequencies, 2u * frequency) + TO_UINT(TO_FLOAT(position) * fraction);
    uint quadrant = (phase + 0x20000000u) >> 30;
    float angle = TO_FLOAT(TO_INT(phase - (quadrant << 30))) * 1.46291808e-9f, t = angle * angle;
    float sine =
        angle +
        angle * t * (-0.16666667f + t * (8.3333333e-3f + t * (-1.984127e-4f + t * 2.7557e-6f)));
    float cosine =
        1.0f + t * (-0.5f + t * (4.1666667e-2f + t * (-1.3888889e-3f + t * 2.48016e-5f)));
    float2 both = (quadrant & 1u) != 0u ? FLOAT2(cosine, -sine) : FLOAT2(sine, cosine);
    return (quadrant & 2u) != 0u ? -both : both;
}
