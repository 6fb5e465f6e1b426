// nn/kernels/tiles.inc on NVIDIA's tensor cores, by inline PTX. Tiles are 16 x 16.
//
// Lane l holds, of rows l / 4 and 8 below it, columns 2 * (l % 4), the next, and those 8 further
// on.

STRUCT(tile)
{
    float at[8];
};

STRUCT(left_tile)
{
    uint4 pairs;
};

#define right_tile left_tile
#define FOR_ELEMENTS(i, t) FOR_TILES (i, 8u)
#define ELEMENT(t, i) t.at[i]
#define ELEMENT_ROW(i) (LANE / 4u + (i) / 2u % 2u * 8u)
#define ELEMENT_COLUMN(i) (LANE % 4u * 2u + (i) % 2u + (i) / 4u * 8u)
#define element_multiply_add(a, b, c) MULTIPLY_ADD(a, b, c)

FUNCTION tile tile_of(float x)
{
    tile filled = {{x, x, x, x, x, x, x, x}};
    return filled;
}

// Four 8 x 8 quarters, down and then across or the other way round. Each lane names one row.
HELPER left_tile load_quarters(uint place, uint width, bool down_first, bool transposes)
{
    uint row = down_first ? LANE % 16u : LANE / 16u * 8u + LANE % 8u;
    uint unit = down_first ? LANE / 16u : LANE / 8u % 2u;
    uint address = (uint)(size_t)staged + 16u * (PANEL(row, width) + unit) + 16u * place;
    uint a, b, c, d;
    if (transposes)
        __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                         : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                         : "r"(address));
    else
        __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                         : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                         : "r"(address));
    left_tile loaded = {UINT4(a, b, c, d)};
    return loaded;
}

HELPER left_tile load_left(uint place, uint width, bool by_depth)
{
    return load_quarters(place, width, !by_depth, by_depth);
}

HELPER right_tile load_right(uint place, uint width, bool by_depth)
{
    return load_quarters(place, width, by_depth, by_depth);
}

FUNCTION tile multiply(left_tile left, right_tile right, tile summed)
{
    FOR_TILES (side, 2u) {
        float *at = summed.at + 4u * side;
        __asm__ volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3},"
                         " {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                         : "+f"(at[0]), "+f"(at[1]), "+f"(at[2]), "+f"(at[3])
                         : "r"(left.pairs.x), "r"(left.pairs.y), "r"(left.pairs.z),
                           "r"(left.pairs.w), "r"(side == 0u ? right.pairs.x : right.pairs.z),
                           "r"(side == 0u ? right.pairs.y : right.pairs.w));
    }
    return summed;
}

#define PAIRS_AT(place) ((__local float2 *)(staged + (place)))

HELPER void store_tile(tile summed, uint place, uint width)
{
    FOR_TILES (pair, 4u)
        PAIRS_AT(place + PANEL(ELEMENT_ROW(2u * pair), width))
    [ELEMENT_COLUMN(2u * pair) / 2u] = FLOAT2(summed.at[2u * pair], summed.at[2u * pair + 1u]);
}

HELPER tile by_row(uint place)
{
    tile repeated;
    FOR_ELEMENTS (i, repeated)
        repeated.at[i] = ((__local float *)(staged + place))[ELEMENT_ROW(i)];
    return repeated;
}

HELPER tile by_column(uint place)
{
    float2 low = PAIRS_AT(place)[LANE % 4u], high = PAIRS_AT(place + 2u)[LANE % 4u];
    tile repeated = {{low.x, low.y, low.x, low.y, high.x, high.y, high.x, high.y}};
    return repeated;
}

// A left operand has the layout of sums, so nothing need move.
PRIVATE(left_tile, kept_tiles, TILES_DOWN);

HELPER void keep(tile summed, uint index, uint place)
{
    kept_tiles[index].pairs =
        UINT4(pack_halves(summed.at[0], summed.at[1]), pack_halves(summed.at[2], summed.at[3]),
              pack_halves(summed.at[4], summed.at[5]), pack_halves(summed.at[6], summed.at[7]));
}

HELPER left_tile kept(uint index, uint place, uint depth)
{
    return kept_tiles[index];
}

#define KEEPS_IN_REGISTERS true
