// A workgroup's tile of heads by places in their lanes. It passes through shared memory, so that
// both the rows and the lanes are accessed in runs. Sequence b's row r has place r + b + 1.
#include "batch.inc"

ARGUMENT(uint, rows);
ARGUMENT(uint, window_row); // the first that the buffer of rows holds
ARGUMENT(uint, first_place);
ARGUMENT(uint, first_head);
ARGUMENT(uint, lanes);
ARGUMENT(uint, lane_slots);
ARGUMENT(uint, head_bits); // a tile has 2^head_bits heads, at most 32

SHARED(uint, tile, TILE + 32u);
SHARED(uint, tile_rows, TILE);

#define NO_ROW 0xffffffffu
#define PADDING 0x80000000u // marks a row, and is set in NO_ROW

#define PLACE_BITS (10u - args.head_bits)
#define TILE_PLACES (1u << PLACE_BITS)
#define TILE_AT(cell) tile[((cell).x << PLACE_BITS) + (cell).x + (cell).y]
#define LANE_OF(cell) ((GROUP_X << args.head_bits) + (cell).x)
#define PLACE_OF(cell) (args.first_place + (GROUP_Y << PLACE_BITS) + (cell).y)
#define HAS_SLOT(cell) (LANE_OF(cell) < args.lanes && PLACE_OF(cell) < args.lane_slots)
// A cell without one gets slot 0, which can be loaded without a branch.
#define SLOT_OF(cell) (HAS_SLOT(cell) ? LANE_OF(cell) * args.lane_slots + PLACE_OF(cell) : 0u)
#define ROW_OF(cell) (LANE_OF(cell) < args.lanes ? tile_rows[(cell).y] : NO_ROW)
#define ELEMENT_OF(cell, row) ((row)*args.heads + args.first_head + LANE_OF(cell))

// A thread takes four cells at a time, so that their loads overlap.
#define FOR_TILE(first) for (uint first = THREAD; first < TILE; first += 4u * THREADS)
#define FOR_FOUR(k) FOR_UNROLLED (uint k = 0u; k < 4u; ++k)

HELPER uint2 cell_by_rows(uint first, uint k)
{
    uint i = first + k * THREADS;
    return UINT2(i & ((1u << args.head_bits) - 1u), i >> args.head_bits);
}

HELPER uint2 cell_by_lanes(uint first, uint k)
{
    uint i = first + k * THREADS;
    return UINT2(i >> PLACE_BITS, i & (TILE_PLACES - 1u));
}

// The last to begin at or before the place; args.sequences stands for what follows them all.
HELPER uint sequence_at(uint place)
{
    if (args.form != FORM_PACKED)
        return min(place / (args.padded_length + 1u), args.sequences);
    uint sequence = 0u;
    for (uint count = args.sequences + 1u; count > 1u; count -= count / 2u) {
        uint middle = sequence + count / 2u;
        sequence = first_row(middle) + middle <= place ? middle : sequence;
    }
    return sequence;
}

HELPER uint row_at(uint place)
{
    uint sequence = sequence_at(place), first = first_row(sequence), row = place - sequence - 1u;
    if (place == first + sequence || row >= args.rows)
        return NO_ROW;
    if (sequence == args.sequences)
        return row | PADDING;
    return row - first < sequence_length(sequence) ? row : row | PADDING;
}

HELPER void find_rows()
{
    for (uint i = THREAD; i < TILE_PLACES; i += THREADS)
        tile_rows[i] = row_at(PLACE_OF(UINT2(0u, i)));
}
