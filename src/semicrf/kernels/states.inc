// Wide numbers and counters in the `states` buffer, which the includer declares.
#include "core/wide.inc"
#include "layout.h"

#define STATE(slot, word) AT(states, (slot)*args.slot_words + (word))
#define STATE_FLOAT(slot, word) BITS_FLOAT(STATE(slot, word))
#define STATE_WIDE(slot, word) FLOAT2(STATE_FLOAT(slot, word), STATE_FLOAT(slot, (word) + 1u))
#define SET_STATE_WIDE(slot, word, value)                                                          \
    (STATE(slot, word) = FLOAT_BITS((value).x), STATE(slot, (word) + 1u) = FLOAT_BITS((value).y))

#define RING_WORD(label, age) (RING_AT(LABELS) + (label)*DURATIONS + (age))

// A launch's jobs are its pieces, for each of its directions.
ARGUMENT(uint, piece_count);
#define JOB(piece) (GROUP_Z * args.piece_count + (piece))
