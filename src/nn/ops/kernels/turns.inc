// The sine and cosine of a phase, in units of 2^-32 of a turn. What is left of it, within an eighth
// of a turn of an axis, needs only a short series.
FUNCTION float2 sine_and_cosine_of(uint phase)
{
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
