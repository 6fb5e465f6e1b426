// Forced boundaries. The includer declares `emission` and the argument `input_row`.
#include "layout.h"

ARGUMENT(uint, breaks_at); // in `emission`, or 0 if there are none

HELPER bool has_break(uint row, uint side)
{
    return args.breaks_at != 0u &&
           (TO_UINT(AT(emission, args.breaks_at + row - args.input_row)) & side) != 0u;
}
