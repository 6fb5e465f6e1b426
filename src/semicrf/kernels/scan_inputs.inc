// What the two scan kernels share: their arrays, and which row a step reads.
#include "core/checked_scores.inc"
#include "messages.inc"
#include "parts.h"
#include "sizes.inc"

READS(float, emission);
READS(float, start);
READS(float, end);
WRITES(uint, model);
#include "pieces.inc"
WRITES(uint, kept);
#include "breaks.inc"

CONSTANT(KEEP);
CONSTANT(HAS_BOUNDARIES);

ARGUMENT(uint, input_row); // the first row of emission, start, end and kept as bound
ARGUMENT(uint, keeping);   // 0 to leave `kept` alone
ARGUMENT(uint, has_start);
ARGUMENT(uint, has_end);
ARGUMENT(uint, emission_site);
ARGUMENT(uint, start_site);
ARGUMENT(uint, end_site);
ARGUMENT(uint, first_way);
ARGUMENT(uint, slot_words);
ARGUMENT(uint, first_step);
ARGUMENT(uint, step_count);
ARGUMENT(uint, stream_part);

#define BEST TAKES_MAXIMA(KEEP)
#define UNIT (BEST ? 1.0f : BITS_PER_NAT)
#define WAY (args.first_way + GROUP_Z)

HELPER uint row_of_step(Piece piece, uint step)
{
    return WAY == FORWARD ? piece.low + step : piece.high - 1u - step;
}

// Whether the scan meets the start of its sequence in this window, and the end.
HELPER bool starts_in_window(Piece piece)
{
    return args.stream_part != LATER_PART &&
           (WAY == FORWARD ? piece.low == piece.begin : piece.high == piece.end);
}

HELPER bool ends_in_window(Piece piece)
{
    return args.stream_part == NOT_A_PART &&
           (WAY == FORWARD ? piece.high == piece.end : piece.low == piece.begin);
}

// The emission, start and end scores as they are stored, and 1 if open segments stop here.
HELPER float4 fetch_scores(uint row, uint label)
{
    uint cell = (row - args.input_row) * LABELS + label;
    return FLOAT4(
        AT(emission, cell), HAS_BOUNDARIES != 0u && args.has_start != 0u ? AT(start, cell) : 0.0f,
        HAS_BOUNDARIES != 0u && args.has_end != 0u ? AT(end, cell) : 0.0f,
        HAS_BOUNDARIES != 0u && has_break(row, WAY == FORWARD ? BREAK_BEFORE : BREAK_AFTER) ? 1.0f
                                                                                            : 0.0f);
}

// The same, checked: the emission, the scores for opening and closing in this direction, and
// REMAINDER_OR_BREAK.
HELPER float4 check_scores(float4 scores, uint row, uint label)
{
    uint element = row * LABELS + label;
    float emitted = checked_score(scores.x, UNIT, args.emission_site, element);
    float at_start = checked_score(scores.y, UNIT, args.start_site, element);
    float at_end = checked_score(scores.z, UNIT, args.end_site, element);
    float remainder = REMAINDER_OR_BREAK(scores.x, UNIT, scores.w != 0.0f);
    return WAY == FORWARD ? FLOAT4(emitted, at_start, at_end, remainder)
                          : FLOAT4(emitted, at_end, at_start, remainder);
}

// These add a position's emission; the second is for a segment in its tail.
HELPER wide with_emission(wide weight, float4 scores)
{
    float remainder = HAS_BOUNDARIES != 0u ? REMAINDER(scores.w) : scores.w;
    return wide_add(BEST ? weight : wide_nudge(weight, remainder), scores.x);
}

HELPER wide with_tail(wide weight, float4 scores, float tail)
{
    return wide_add_both(wide_nudge(weight, REMAINDER(scores.w)), scores.x, tail);
}

HELPER wide either(wide a, wide b)
{
    return BEST ? (wide_gap(a, b) > 0.0f ? a : b) : wide_log_add(a, b);
}

HELPER void keep_message(uint row, uint label, float4 message)
{
    STORE4(kept, 4u * MESSAGE_AT((row - args.input_row) * LABELS + label, WAY), message);
}

HELPER void keep_verdict(uint row, uint label, float4 verdict)
{
    STORE4(kept, 4u * VERDICT_AT((row - args.input_row) * LABELS + label), verdict);
}

HELPER void keep_pointer(uint row, uint label, uint pointer)
{
    AT(kept, (row - args.input_row) * LABELS + label) = pointer;
}
