// Turning four columns against their partners.
#include "numbers.inc"
#include "phases.inc"

STRUCT(angles)
{
    float4 sines, cosines;
};

// At four frequencies from `first` on, of which none is read past `last`.
HELPER angles angles_of(uint position, uint first, uint last)
{
    float2 a = sine_and_cosine(position, min(first, last));
    float2 b = sine_and_cosine(position, min(first + 1u, last));
    float2 c = sine_and_cosine(position, min(first + 2u, last));
    float2 d = sine_and_cosine(position, min(first + 3u, last));
    angles found;
    found.sines = FLOAT4(a.x, b.x, c.x, d.x);
    found.cosines = FLOAT4(a.y, b.y, c.y, d.y);
    return found;
}

FUNCTION float4 turned(float4 own, float4 partner, angles by)
{
    return own * by.cosines + partner * by.sines;
}
