// What a segment gains from a run of its rows, rounded as the scans round it.
// The includer declares `emission` and `model`.
#include "breaks.inc"
#include "core/scores.inc"

ARGUMENT(uint, input_row);
ARGUMENT(uint, labels);

HELPER wide add_row(wide sum, uint row, uint label, bool in_tail)
{
    float score = AT(emission, (row - args.input_row) * args.labels + label);
    float tail = in_tail ? BITS_FLOAT(AT(model, TAIL_AT(args.labels) + label)) : 0.0f;
    return wide_add_both(wide_nudge(sum, score_remainder(score, BITS_PER_NAT)),
                         clean_score(score, BITS_PER_NAT), tail);
}

HELPER wide add_rows(wide sum, uint first, uint last, uint label, bool in_tail)
{
    for (uint row = first; row < last; ++row)
        sum = has_break(row, BREAK_BEFORE) ? WIDE_LOG_ZERO : add_row(sum, row, label, in_tail);
    return sum;
}
