// Where a batch's sequences lie among its rows.
#include "layout.h"

READS(int, extents);

ARGUMENT(uint, form);
ARGUMENT(uint, sequences);
ARGUMENT(uint, padded_length);
ARGUMENT(uint, longest);
ARGUMENT(uint, heads);

HELPER uint first_row(uint sequence)
{
    return args.form == FORM_PACKED ? TO_UINT(AT(extents, sequence))
                                    : sequence * args.padded_length;
}

HELPER uint sequence_length(uint sequence)
{
    if (args.form == FORM_FULL)
        return args.padded_length;
    if (args.form == FORM_PACKED)
        return first_row(sequence + 1u) - first_row(sequence);
    return min(TO_UINT(max(AT(extents, sequence), 0)), args.longest);
}
