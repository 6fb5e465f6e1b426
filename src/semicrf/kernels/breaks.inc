// Forced boundaries. The includer declares `emission` and the argument `input_row`.
#include "layout.h"

ARGUMENT(uint, breaks_at); // in `emission`, or 0 if there are none

HELPER bool has_break(uint row, uint side)
{
    return args.breaks_at != 0u &&
           (TO_UINT(AT(emission, args.breaks_at + row - args.input_row)) & side) != 0u;
}

// A row's emission travels with one more float: its remainder, or log-zero at a forced boundary,
// where a segment has no run of emissions for the remainder to matter to.
#define REMAINDER_OR_BREAK(score, unit, breaks) ((breaks) ? LOG_ZERO : score_remainder(score, unit))
#define BREAKS(remainder_or_break) is_log_zero(remainder_or_break)
#define REMAINDER(remainder_or_break) (BREAKS(remainder_or_break) ? 0.0f : (remainder_or_break))
