// Finding a row among the extents of sequences.h.

READS(uint, extents);

ARGUMENT(uint, sequences);   // that have extents
ARGUMENT(uint, even_length); // of every sequence, or 0 if there are extents

#define PADDING 0xffffffffu

// The sequence's first row and length.
HELPER uint2 extent_of(uint sequence)
{
    if (args.sequences == 0u)
        return UINT2(sequence * args.even_length, args.even_length);
    return UINT2(AT(extents, 2u * sequence), AT(extents, 2u * sequence + 1u));
}

// The row's sequence, and its position there or PADDING.
HELPER uint2 locate(uint row)
{
    if (args.even_length != 0u)
        return UINT2(row / args.even_length, row % args.even_length);
    uint begun = 0u, end = args.sequences;
    while (begun < end) {
        uint middle = (begun + end) / 2u;
        if (AT(extents, 2u * middle) <= row)
            begun = middle + 1u;
        else
            end = middle;
    }
    if (begun == 0u)
        return UINT2(0u, PADDING);
    uint position = row - AT(extents, 2u * begun - 2u);
    return UINT2(begun - 1u, position < AT(extents, 2u * begun - 1u) ? position : PADDING);
}
