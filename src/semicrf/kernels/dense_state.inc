// The wide numbers that make up a state of crf_dense_scan. Each direction leaves other words of its
// slot unused. The includer defines LABELS and DURATIONS.
#include "layout.h"

#define RING 0u
#define READY 2u
#define DENSE_ENTRIES(way) (LABELS * ((way) == FORWARD ? DURATIONS + 2u : 2u * DURATIONS + 2u))

// Where in a slot an entry has its two parts.
HELPER uint2 dense_entry_words(uint index, uint way, uint ages)
{
    uint each = DENSE_ENTRIES(way) / LABELS, label = index / each, which = index % each;
    uint array = which <= DURATIONS ? RING : READY;
    uint in_ring = RING_AT(LABELS) + (array * LABELS + label) * ages + which % (DURATIONS + 1u);
    uint held = HELD_AT(label, which == DURATIONS ? HELD_LINGERING : HELD_CLOSED);
    return way == FORWARD && which >= DURATIONS ? UINT2(held, held + 1u)
                                                : UINT2(in_ring, in_ring + LABELS * ages);
}
