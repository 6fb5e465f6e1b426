// Lists of `count` indices, each into `range` rows of its own of one table. A launch sees only a
// window of the table's rows.
#include "numbers.inc"

ARGUMENT(uint, count);
ARGUMENT(uint, range);
ARGUMENT(uint, window_first);
ARGUMENT(uint, window_rows);
ARGUMENT(uint, table_form);

// The row within the window, or else a number past its end.
HELPER uint window_row(uint list, uint index)
{
    return index < args.range ? list * args.range + index - args.window_first : NONE;
}
