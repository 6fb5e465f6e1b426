// The rows of a packed batch that are still worth computing; see nn_live.
#include "returns.inc"

READS(uint, last_extent);
ARGUMENT(uint, has_last_extent);

// All the rows, where a workgroup could not return for lack of them.
HELPER uint live_rows(uint rows)
{
    bool skips = MAY_RETURN_EARLY && args.has_last_extent != 0u;
    return skips ? AT(last_extent, 0u) + AT(last_extent, 1u) : rows;
}
