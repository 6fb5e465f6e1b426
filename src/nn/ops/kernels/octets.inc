// Eight neighbouring columns of a float16 matrix, in one access. Mixed precision takes this way
// where the widths allow it, since quads of halves leave half of the memory's speed unused.
#include "items.inc"
#include "nn/kernels/live.inc"
#include "nn/kernels/quads.inc"

READS(float, x);
WRITES(float, result);

ARGUMENT(uint, rows);
ARGUMENT(uint, row_items);

STRUCT(octet)
{
    float4 low, high;
};

FUNCTION octet octet_of(float4 words)
{
    octet numbers;
    numbers.low = quad_of_halves(words.xy);
    numbers.high = quad_of_halves(words.zw);
    return numbers;
}

// `place` counts octets.
HELPER void put_octet(uint place, float4 low, float4 high)
{
    float2 first = halves_of_quad(low), second = halves_of_quad(high);
    STORE4(result, 4u * place, FLOAT4(first.x, first.y, second.x, second.y));
}
