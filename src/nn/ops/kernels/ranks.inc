// A stage of ranking. Each list of `count` candidates is cut into spans, and a span's first `kept`
// by key go on, in order, with their places in the original list. Ties keep their order.
#include "items.inc"
#include "modes.h"
#include "numbers.inc"

READS(float, keys);
READS(uint, places);
WRITES(uint, next_keys);
WRITES(uint, next_places);

ARGUMENT(uint, source);
ARGUMENT(uint, lists);
ARGUMENT(uint, count);
ARGUMENT(uint, span);
ARGUMENT(uint, kept);
ARGUMENT(uint, next_count);

// No float has the key NONE. NaN comes first, and the two zeros tie.
HELPER uint key_of(float word)
{
    uint bits = FLOAT_BITS(word);
    if (args.source != RANK_FLOATS)
        return bits;
    return is_nan(word) ? 0u : bits > 0x80000000u ? bits : 0x7fffffffu - (bits & 0x7fffffffu);
}

HELPER void keep(uint list, uint candidate, uint key, uint rank)
{
    uint at = list * args.next_count + candidate / args.span * args.kept + rank;
    AT(next_keys, at) = key;
    AT(next_places, at) =
        args.source == RANK_KEYS ? AT(places, list * args.count + candidate) : candidate;
}
