// One label's open segments, by age. A team holds them in registers, SLOTS ages to a lane.
//
// Entries are relative to the label's `level`, a wide number that takes the emissions. They only
// ever move by whole numbers, so that their rounding errors do not add up, and a level of log-zero
// stands for an empty ring.
#include "core/lanes.inc"
#include "pieces.inc"
#include "sizes.inc"

#define SLOTS ((DURATIONS + LANES - 1u) / LANES)
#define OLDEST_SLOT ((DURATIONS - 1u) % SLOTS)
#define OLDEST_LANE ((DURATIONS - 1u) / SLOTS)
#define AGES(slot) (LANE_NUMBERS * TO_FLOAT(SLOTS) + TO_FLOAT(slot))

PRIVATE(pack, open_segments, TURNS *SLOTS);
PRIVATE(pack, durations, TURNS *SLOTS);
// For each lane, the best duration score that its entries can still reach, less the best of all.
PRIVATE(pack, prospects, TURNS);

#define OPEN(turn, slot) open_segments[(turn)*SLOTS + (slot)]
#define DURATION(turn, slot) durations[(turn)*SLOTS + (slot)]

HELPER float duration_score(uint label, uint age)
{
    return MODEL_FLOAT(DURATION_AT(LABELS) + label * DURATIONS + age);
}

HELPER void load_durations(uint turn, uint label)
{
    pack best = PACK_OF(LOG_ZERO);
    FOR_SETUP (uint slot = 0u; slot < SLOTS; ++slot) {
        pack scores;
        FOR_LANES (lane) {
            uint age = lane * SLOTS + slot;
            PACK_LANE(scores, lane) = age < DURATIONS ? duration_score(label, age) : LOG_ZERO;
        }
        DURATION(turn, slot) = scores;
        best = pack_max(best, scores);
    }
    pack above = lanes_above(best, LOG_ZERO, true);
    prospects[turn] = pack_max(best, above) - lanes_max(best, LANES);
}

// Ages the ring and opens a segment. Returns the new level, which is at least `floor`.
HELPER wide ring_open(uint turn, wide level, wide entry, float floor)
{
    wide raised = FLOAT2(fmax(fmax(level.x, floor), entry.x), level.y);
    PRECISE float drop = level.x - raised.x;
    pack youngest = lanes_shift(OPEN(turn, SLOTS - 1u), 0.0f) + drop;
    FOR_SLOTS (uint moved = 1u; moved < SLOTS; ++moved)
        OPEN(turn, SLOTS - moved) = OPEN(turn, SLOTS - moved - 1u) + drop;
    OPEN(turn, 0) = LANE_NUMBERS == 0.0f ? PACK_OF(wide_gap(entry, raised)) : youngest;
    return raised;
}

// The level only rises as segments open. This brings it back to the entries that matter most.
HELPER wide ring_relevel(uint turn, wide level, float floor)
{
    pack top = OPEN(turn, 0);
    FOR_SLOTS (uint slot = 1u; slot < SLOTS; ++slot)
        top = slot <= OLDEST_SLOT                ? pack_max(top, OPEN(turn, slot))
              : AGES(slot) < TO_FLOAT(DURATIONS) ? pack_max(top, OPEN(turn, slot))
                                                 : top;
    float peak = lanes_max(top + prospects[turn], LANES);
    PRECISE float whole = fmax(level.x + rint(peak), floor);
    PRECISE float rise = is_log_zero(whole) ? 0.0f : level.x - whole;
    FOR_SLOTS (uint slot = 0u; slot < SLOTS; ++slot)
        OPEN(turn, slot) += rise;
    return is_log_zero(whole) ? WIDE_LOG_ZERO : FLOAT2(whole, level.y);
}
