// A part of a matrix, `rows` by `width` units, and the place of the panel that receives it.
STRUCT(window)
{
    uint source;       // the kernel's number for the buffer
    uint start, pitch; // in words: where the window starts there, and how far its rows are apart
    int rows_left, words_left; // of the matrix, from there; what is past them reads as 0
    uint rows, width, place;
};

// How many of its units one thread moves.
#define SHARE(rows, width) (((rows) * (width) + THREADS - 1u) / THREADS)

// A unit that is at least partly in the matrix.
#define READ_UNIT(buffer, part, row, unit)                                                         \
    (LOOSE != 0u ? LOAD_LOOSE(buffer, part.start + (row)*part.pitch + 4u * (unit),                 \
                              TO_UINT(part.words_left) - 4u * (unit))                              \
                 : QUAD_AT(buffer, part.start / 4u + (row) * (part.pitch / 4u) + (unit)))
