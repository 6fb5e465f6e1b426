// What a segment gains from a run of its rows, rounded as the scans round it.
// The includer declares `emission` and `model`.
#include "breaks.inc"
#include "core/scores.inc"

ARGUMENT(uint, input_row);
ARGUMENT(uint, labels);

HELPER float row_score(uint row, uint label, bool in_tail)
{
    float score =
        clean_score(AT(emission, (row - args.input_row) * args.labels + label), BITS_PER_NAT);
    PRECISE float with_tail = score + BITS_FLOAT(AT(model, TAIL_AT(args.labels) + label));
    return in_tail ? with_tail : score;
}

HELPER wide add_rows(wide sum, uint first, uint last, uint label, bool in_tail)
{
    for (uint row = first; row < last; ++row)
        sum =
            wide_add(sum, has_break(row, BREAK_BEFORE) ? LOG_ZERO : row_score(row, label, in_tail));
    return sum;
}
