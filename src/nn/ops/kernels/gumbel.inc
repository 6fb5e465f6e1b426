// Gumbel noise, as a function of a row's key and a column.
#include "core/random.inc"
#include "numbers.inc"

READS(uint, keys);

FUNCTION float gumbel_of(uint bits)
{
    return -accurate_log(exponential_of(bits));
}

HELPER float4 gumbel_quad(uint row, uint column)
{
    uint2 key = UINT2(AT(keys, 2u * row), AT(keys, 2u * row + 1u));
    uint2 low = random_bits(key, UINT2(column, 0u)), high = random_bits(key, UINT2(column, 1u));
    return FLOAT4(gumbel_of(low.x), gumbel_of(low.y), gumbel_of(high.x), gumbel_of(high.y));
}
