// A part of a matrix, `rows` by `width` units, and the place of the panel that receives it.
STRUCT(window)
{
    uint source, first_row, first_unit, rows, width, place;
};

// How many of its units one thread moves.
#define SHARE(rows, width) (((rows) * (width) + THREADS - 1u) / THREADS)

// The unit at word `first` of a buffer, whose row has `left` more words from there.
#define READ_UNIT(buffer, first, left)                                                             \
    FLOAT4_BITS(LOOSE != 0u ? LOAD_LOOSE(buffer, first, left) : LOAD4(buffer, first))
#define NO_UNIT UINT4(0u, 0u, 0u, 0u)
