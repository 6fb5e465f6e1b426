// Counter-based random numbers: each is a function of a key and a counter, so no result depends on
// which thread asks, or when. The function is Threefry-2x32 with 20 rounds (Salmon, Moraes, Dror
// and Shaw, "Parallel random numbers: as easy as 1, 2, 3", 2011), which needs no wide products.
//
// The bits of one draw are a sound key for a stream of further draws.

FUNCTION uint2 threefry_round(uint2 words, uint turn)
{
    uint sum = words.x + words.y;
    return UINT2(sum, ROTATE_LEFT(words.y, turn) ^ sum);
}

FUNCTION uint2 threefry_rounds(uint2 words, uint4 turns)
{
    words = threefry_round(threefry_round(words, turns.x), turns.y);
    return threefry_round(threefry_round(words, turns.z), turns.w);
}

FUNCTION uint2 random_bits(uint2 key, uint2 counter)
{
    uint4 odd = UINT4(13u, 15u, 26u, 6u), even = UINT4(17u, 29u, 16u, 24u);
    uint parity = 0x1bd11bdau ^ key.x ^ key.y;
    uint2 words = threefry_rounds(counter + key, odd) + UINT2(key.y, parity + 1u);
    words = threefry_rounds(words, even) + UINT2(parity, key.x + 2u);
    words = threefry_rounds(words, odd) + UINT2(key.x, key.y + 3u);
    words = threefry_rounds(words, even) + UINT2(key.y, parity + 4u);
    return threefry_rounds(words, odd) + UINT2(parity, key.x + 5u);
}

// Strictly between 0 and 1, in steps of 2^-32 near 0: test for a rare event with `<`.
FUNCTION float uniform_of(uint bits)
{
    return (TO_FLOAT(min(bits, 0xffffff00u)) + 0.5f) * 2.3283064365386963e-10f;
}

// Exponential with mean 1. GLSL's logarithm is too coarse near 1, so small values use the series.
FUNCTION float exponential_of(uint bits)
{
    float u = uniform_of(bits);
    return u < 0.03125f ? u * (1.0f + u * (0.5f + u * (0.33333334f + u * 0.25f)))
                        : -0.69314718f * fast_log2(1.0f - u);
}
