// nn/kernels/tiles.inc on cooperative matrices.

#ifdef NV_MATRICES
// tools/khr_matrices.py turns these into the others.
layout(constant_id = 100) const int SCOPE_OF_A = gl_ScopeSubgroup;
layout(constant_id = 101) const int SCOPE_OF_B = gl_ScopeSubgroup;
layout(constant_id = 102) const int SCOPE_OF_Accumulator = gl_ScopeSubgroup;
#define MATRIX(bits, rows, use) fcoopmatNV<bits, SCOPE_OF_##use, rows, TILE_COLUMNS>
#define LOAD_MATRIX coopMatLoadNV
#define STORE_MATRIX coopMatStoreNV
#define ROW_MAJOR false
#define COLUMN_MAJOR true
#define multiply coopMatMulAddNV
#else
#define MATRIX(bits, rows, use)                                                                    \
    coopmat<FLOAT_##bits, gl_ScopeSubgroup, rows, TILE_COLUMNS, gl_MatrixUse##use>
#define FLOAT_16 float16_t
#define FLOAT_32 float
#define LOAD_MATRIX coopMatLoad
#define STORE_MATRIX coopMatStore
#define ROW_MAJOR gl_CooperativeMatrixLayoutRowMajor
#define COLUMN_MAJOR gl_CooperativeMatrixLayoutColumnMajor
#define multiply coopMatMulAdd
#endif

#define tile MATRIX(32, TILE_ROWS, Accumulator)
#define rounded_tile MATRIX(16, TILE_ROWS, Accumulator)
#define left_tile MATRIX(16, TILE_ROWS, A)
#define right_tile MATRIX(16, TILE_COLUMNS, B)
#define tile_of(x) tile(x)
#define FOR_ELEMENTS(i, t) FOR_UNROLLED (int i = 0; i < t.length(); ++i)
#define ELEMENT(t, i) t[i]
#define element_multiply_add(a, b, c) MULTIPLY_ADD(a, b, c)

// The layout has to be a constant expression.
#define RETURN_LOADED(type, place, pitch, column_major)                                            \
    type loaded;                                                                                   \
    if (column_major)                                                                              \
        LOAD_MATRIX(loaded, staged, place, pitch, COLUMN_MAJOR);                                   \
    else                                                                                           \
        LOAD_MATRIX(loaded, staged, place, pitch, ROW_MAJOR);                                      \
    return loaded

HELPER left_tile load_left(uint place, uint width, bool by_depth)
{
    RETURN_LOADED(left_tile, place, PANEL(1u, width), by_depth);
}

HELPER right_tile load_right(uint place, uint width, bool by_depth)
{
    RETURN_LOADED(right_tile, place, PANEL(1u, width), !by_depth);
}

HELPER tile by_row(uint place)
{
    RETURN_LOADED(tile, place, 0u, true);
}

HELPER tile by_column(uint place)
{
    RETURN_LOADED(tile, place, 0u, false);
}

HELPER void store_tile(tile summed, uint place, uint width)
{
    STORE_MATRIX(summed, staged, place, PANEL(1u, width), ROW_MAJOR);
}

// Sums and operands are different types, and in general only memory turns one into the other.
#define KEEPS_IN_REGISTERS (ALIKE != 0u)
left_tile kept_tiles[TILES_DOWN];

HELPER void keep(tile summed, uint index, uint place)
{
    rounded_tile rounded = rounded_tile(summed);
    if (KEEPS_IN_REGISTERS) {
        left_tile left = left_tile(0.0f);
        FOR_ELEMENTS (i, left)
            left[i] = rounded[i];
        kept_tiles[index] = left;
    } else {
        STORE_MATRIX(rounded, staged, place + index * KEPT_UNITS, PANEL(1u, TILE_COLUMNS / UNIT),
                     ROW_MAJOR);
    }
}

HELPER left_tile kept(uint index, uint place, uint depth)
{
    if (KEEPS_IN_REGISTERS)
        return kept_tiles[index];
    return load_left(place + index * KEPT_UNITS, TILE_COLUMNS / UNIT, false);
}
