// nn/kernels/plain_tiles.inc for CPU drivers: each row of a tile is one vector.
#ifdef VECTOR_LANES
#define FLOATS_AT(place) ((__local float *)(staged + (place)))

// One by one, since the processor can spread a float over a vector as it loads it.
HELPER left_tile load_left(uint place, uint width, bool by_depth)
{
    left_tile left;
    FOR_TILES (i, 16u)
        left.at[i] = by_depth ? FLOATS_AT(place + i % 4u * width)[i / 4u]
                              : FLOATS_AT(place + i / 4u * width)[i % 4u];
    return left;
}

#define EVERY_FOURTH(lane, depth) ((lane) / 4 * 4 + (depth) + (lane) % 2 * PACK)
#define PAIRS(lane, depth) ((lane) / 4 * 4 + (lane) % 4 + (lane) % 4 / 2 * PACK)
#define GATHER(rows, depth)                                                                        \
    __builtin_shufflevector(                                                                       \
        __builtin_shufflevector(rows[0], rows[1], EACH_LANE(EVERY_FOURTH, depth)),                 \
        __builtin_shufflevector(rows[2], rows[3], EACH_LANE(EVERY_FOURTH, depth)),                 \
        EACH_LANE(PAIRS, 0))

HELPER right_tile load_right(uint place, uint width, bool by_depth)
{
    pack rows[4];
    FOR_TILES (row, 4u) {
#define FOUR(n) STAGED_QUAD(place + (row + 4u * (n)) * width)
#if PACK == 16
        pack across = (pack)(FOUR(0u), FOUR(1u), FOUR(2u), FOUR(3u));
#elif PACK == 8
        pack across = (pack)(FOUR(0u), FOUR(1u));
#else
        pack across = FOUR(0u);
#endif
        rows[row] = by_depth ? OF_WIDTH(vload)(0, FLOATS_AT(place + row * width)) : across;
    }
    right_tile stored = {{rows[0], rows[1], rows[2], rows[3]}};
    right_tile turned = {{GATHER(rows, 0), GATHER(rows, 1), GATHER(rows, 2), GATHER(rows, 3)}};
    return by_depth ? stored : turned;
}

HELPER void store_tile(tile summed, uint place, uint width)
{
    FOR_TILES (row, 4u)
        OF_WIDTH(vstore)(summed.at[row], 0, FLOATS_AT(place + row * width));
}

// The driver's own mad is a call.
FUNCTION pack element_multiply_add(pack a, pack b, pack c)
{
#pragma OPENCL FP_CONTRACT ON
    return a * b + c;
}
#endif
