// SiLU of four gates, or its slopes there.
#include "activations.inc"

FUNCTION float4 silu_or_slopes(float4 gates, bool slopes)
{
    float2 x = activate(SILU, gates.x), y = activate(SILU, gates.y);
    float2 z = activate(SILU, gates.z), w = activate(SILU, gates.w);
    return slopes ? FLOAT4(x.y, y.y, z.y, w.y) : FLOAT4(x.x, y.x, z.x, w.x);
}
