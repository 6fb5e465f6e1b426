// Finding the turning point under any slot, in steps that grow with the log of its distance.
//
// A slot that rises to key k has wiped everything since the last key of at least k, its blocker.
// Its parent is the earliest least key between the two. A falling slot is the mirror image.
//
// Each aligned run of 4 to args.top_slots slots has a node: its greatest key, and the complement of
// its least. A node is known by the run's middle, whose lowest set bit is half the run's length.
//
// Each loop has one exit. With more, NVIDIA's OpenCL lets threads that part there stay apart.
#include "layout.h"

READS(uint4, keys);
READS(uint2, nodes);

ARGUMENT(uint, top_slots);

#define KEY_QUAD(first) AT(keys, (first) / 4u)
#define NODE(middle) AT(nodes, (middle) / 2u)
#define LOWEST_BIT(x) ((x) & (0u - (x)))
#define A_SLOT 0x80000000u // marks a slot, where a node may also stand

FUNCTION uint pick_key(uint4 quad, uint i)
{
    uint2 two = (i & 2u) != 0u ? quad.zw : quad.xy;
    return (i & 1u) != 0u ? two.y : two.x;
}

HELPER uint key_at(uint slot)
{
    return pick_key(KEY_QUAD(slot), slot);
}

// Keys are complemented for a falling slot, so that every search is that of a rising one.
STRUCT(Search)
{
    uint flip;
    uint bound;   // the slot's key
    uint deepest; // the complement of the least key so far
    uint at;      // where that is
    bool is_blocked;
};

#define HAS_ZERO(search) ((search).deepest == ~0u)
#define HEIGHT(search, node) ((search).flip == 0u ? (node).x : (node).y)
#define DEPTH(search, node) ((search).flip == 0u ? (node).y : (node).x)

FUNCTION Search pass_over(Search search, bool passes, uint depth, uint at)
{
    bool is_deeper = passes && depth >= search.deepest;
    search.deepest = is_deeper ? depth : search.deepest;
    search.at = is_deeper ? at : search.at;
    return search;
}

// Goes back through the first `count` keys of a quad.
FUNCTION Search search_quad(Search search, uint4 quad, uint first, uint count)
{
    FOR_UNROLLED (uint done = 0u; done < 4u; ++done) {
        uint i = 3u - done, height = pick_key(quad, i) ^ search.flip;
        search.is_blocked = search.is_blocked || (i < count && height >= search.bound);
        search = pass_over(search, i < count && !search.is_blocked, ~height, first + (A_SLOT + i));
    }
    return search;
}

// Goes back from `end` through ever longer runs, and then down the one that holds the blocker.
HELPER Search search_runs(Search search, uint end)
{
    uint reach = 0u;
    for (bool passes = !search.is_blocked; passes && !HAS_ZERO(search);) {
        reach = LOWEST_BIT(end | args.top_slots) / 2u;
        uint2 node = NODE(end - reach);
        passes = HEIGHT(search, node) < search.bound;
        search = pass_over(search, passes, DEPTH(search, node), end - reach);
        end -= passes ? 2u * reach : 0u;
    }
    reach = HAS_ZERO(search) ? 0u : reach;
    while (reach > 2u) {
        reach /= 2u;
        uint2 node = NODE(end - reach);
        bool passes = HEIGHT(search, node) < search.bound;
        search = pass_over(search, passes, DEPTH(search, node), end - reach);
        end -= passes ? 2u * reach : 0u;
    }
    if (reach != 0u)
        search = search_quad(search, KEY_QUAD(end - 4u), end - 4u, 4u);
    return search;
}

HELPER uint deepest_slot(Search search)
{
    uint reach = search.at >= A_SLOT || HAS_ZERO(search) ? 0u : LOWEST_BIT(search.at);
    uint first = (search.at & ~A_SLOT) - reach;
    while (reach > 2u) {
        reach /= 2u;
        uint2 node = NODE(first + reach);
        first += DEPTH(search, node) == search.deepest ? 0u : 2u * reach;
    }
    if (reach != 0u) {
        uint4 quad = KEY_QUAD(first);
        uint key = ~search.deepest ^ search.flip;
        first += quad.x == key ? 0u : quad.y == key ? 1u : quad.z == key ? 2u : 3u;
    }
    return HAS_ZERO(search) ? ROOT : first;
}

STRUCT(Step)
{
    uint key;
    uint parent; // the slot before, if the key is the same
    uint parent_key;
};

HELPER Step step_at(uint slot)
{
    uint4 quad = KEY_QUAD(slot);
    uint key = pick_key(quad, slot), before = key_at(max(slot, 1u) - 1u);
    before = key == 0u ? 0u : before;
    Search search;
    search.flip = key >= before ? 0u : ~0u;
    search.bound = key ^ search.flip;
    search.deepest = ~before ^ search.flip;
    search.at = A_SLOT + slot - 1u;
    search.is_blocked = key == before;
    search = search_runs(search_quad(search, quad, slot & ~3u, slot & 3u), slot & ~3u);
    Step found;
    found.key = key;
    found.parent = deepest_slot(search);
    found.parent_key = ~search.deepest ^ search.flip;
    return found;
}
