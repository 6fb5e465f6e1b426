// Tiles without tensor cores. A thread holds four rows, of four columns each or, on a CPU driver,
// of a whole vector. Operands are four deep.

#ifdef VECTOR_LANES
#define TEAM_THREADS 1u
#define ROW_ELEMENTS 1u
#define LANE_ROW 0u
#define LANE_COLUMN 0u
#define element pack
#else
#define TEAM_THREADS (TILE_ROWS * TILE_COLUMNS / 16u)
#define ROW_ELEMENTS 4u
// Neighbouring lanes make squares, so that pairs of them read the same 16 bytes of each operand.
// NVIDIA's shared memory then serves twice as many lanes at once.
#define SQUARES_ACROSS LARGER(TILE_COLUMNS / 8u, 1u)
#define LANE_ROW (LANE / 4u / SQUARES_ACROSS * 2u + LANE % 2u)
#define LANE_COLUMN (LANE / 4u % SQUARES_ACROSS * 2u + LANE / 2u % 2u)
#define element float
#endif

STRUCT(tile)
{
    element at[4u * ROW_ELEMENTS];
};

STRUCT(left_tile)
{
    float at[16];
};

#define right_tile tile
#define FOR_ELEMENTS(i, t) FOR_TILES (i, 4u * ROW_ELEMENTS)
#define ELEMENT(t, i) t.at[i]

FUNCTION tile tile_of(float x)
{
    tile filled;
    FOR_ELEMENTS (i, filled)
        filled.at[i] = x;
    return filled;
}

#include "vector_tiles.inc"

#ifndef VECTOR_LANES
// The 4 x 4 floats at a place, or their transpose.
HELPER left_tile load_square(uint place, uint width, bool transposes)
{
    left_tile square;
    FOR_TILES (row, 4u) {
        float4 quad = STAGED_QUAD(place + row * width);
        uint first = transposes ? row : 4u * row, step = transposes ? 4u : 1u;
        square.at[first] = quad.x;
        square.at[first + step] = quad.y;
        square.at[first + 2u * step] = quad.z;
        square.at[first + 3u * step] = quad.w;
    }
    return square;
}

HELPER left_tile load_left(uint place, uint width, bool by_depth)
{
    return load_square(place + (by_depth ? LANE_ROW : PANEL(4u * LANE_ROW, width)), width,
                       by_depth);
}

HELPER right_tile load_right(uint place, uint width, bool by_depth)
{
    uint own = by_depth ? LANE_COLUMN : PANEL(4u * LANE_COLUMN, width);
    left_tile square = load_square(place + own, width, !by_depth);
    right_tile right;
    FOR_ELEMENTS (i, right)
        right.at[i] = square.at[i];
    return right;
}

HELPER void store_tile(tile summed, uint place, uint width)
{
    FOR_TILES (row, 4u)
        staged[place + PANEL(4u * LANE_ROW, width) + row * width + LANE_COLUMN] =
            FLOAT4_BITS(FLOAT4(summed.at[4u * row], summed.at[4u * row + 1u],
                               summed.at[4u * row + 2u], summed.at[4u * row + 3u]));
}

#define element_multiply_add(a, b, c) MULTIPLY_ADD(a, b, c)
#endif

FUNCTION tile multiply(left_tile left, right_tile right, tile summed)
{
    FOR_TILES (depth, 4u)
        FOR_ELEMENTS (i, summed)
            summed.at[i] = element_multiply_add(left.at[i / ROW_ELEMENTS * 4u + depth],
                                                right.at[depth * ROW_ELEMENTS + i % ROW_ELEMENTS],
                                                summed.at[i]);
    return summed;
}

// What store_tile stored.
HELPER tile load_tile(uint place, uint width)
{
    return load_right(place + PANEL(4u * LANE_ROW, width), width, true);
}

HELPER tile by_column(uint place)
{
    return load_right(place, 0u, true);
}

HELPER tile by_row(uint place)
{
    left_tile left = load_left(place, 0u, true);
    tile repeated;
    FOR_ELEMENTS (i, repeated)
        repeated.at[i] = left.at[i / ROW_ELEMENTS * 4u];
    return repeated;
}

#define KEEPS_IN_REGISTERS false

HELPER void keep(tile summed, uint index, uint place)
{
    store_tile(summed, place + index * KEPT_UNITS, TILE_COLUMNS / 4u);
}

HELPER left_tile kept(uint index, uint place, uint depth)
{
    return load_left(place + index * KEPT_UNITS + depth, TILE_COLUMNS / 4u, false);
}
