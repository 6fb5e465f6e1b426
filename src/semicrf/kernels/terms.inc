// An LSE over many terms in each lane, taken a few at a time to leave the registers to others.
#include "core/lanes.inc"
#include "core/wide.inc"

// For `count` terms: how many groups, and how many terms in each but perhaps the last.
#define MOST_TERMS 20u
#define TERM_GROUPS(count, most) (((count) + (most)-1u) / (most))
#define GROUP_TERMS(count, most)                                                                   \
    (((count) + TERM_GROUPS(count, most) - 1u) / TERM_GROUPS(count, most))

PRIVATE(pack, terms, MOST_TERMS);
PRIVATE(pack, source_wholes, MOST_TERMS);
PRIVATE(pack, source_links, MOST_TERMS);

// The LSE so far is base + top + log2(tally). For a maximum, the tally is the best term's index.
PRIVATE(pack, running, 3u);
#define RUNNING_BASE running[0]
#define RUNNING_TOP running[1]
#define RUNNING_TALLY running[2]

// These two keep four partial results, to shorten the chain of dependent instructions.
HELPER pack largest_term(uint count)
{
    pack parts[4];
    FOR_UNROLLED (uint i = 0u; i < count; ++i)
        parts[i % 4u] = i < 4u ? terms[i] : pack_max(parts[i % 4u], terms[i]);
    pack low = count > 1u ? pack_max(parts[0], parts[1]) : parts[0];
    pack high = count > 3u ? pack_max(parts[2], parts[3]) : count > 2u ? parts[2] : low;
    return count > 2u ? pack_max(low, high) : low;
}

HELPER pack weight_of_terms(uint count, pack top)
{
    pack parts[4];
    FOR_UNROLLED (uint i = 0u; i < count; ++i) {
        PRECISE pack below = terms[i] - top;
        parts[i % 4u] = i < 4u ? pack_exp2(below) : parts[i % 4u] + pack_exp2(below);
    }
    pack low = count > 1u ? parts[0] + parts[1] : parts[0];
    pack high = count > 3u ? parts[2] + parts[3] : count > 2u ? parts[2] : low;
    return count > 2u ? low + high : low;
}

#define NO_TERM 1e6f

HELPER pack first_term_at(uint count, pack top)
{
    pack first = PACK_OF(NO_TERM);
    FOR_UNROLLED (uint i = 1u; i <= count; ++i)
        first = terms[count - i] == top ? PACK_OF(TO_FLOAT(count - i)) : first;
    return first;
}

// Takes in `count` terms, the first of which has the index `first`.
HELPER void take_terms(uint first, uint count)
{
    pack own_top = largest_term(count);
    pack top = first == 0u ? own_top : pack_max(RUNNING_TOP, own_top);
    if (BEST) {
        pack index = first_term_at(count, own_top) + TO_FLOAT(first);
        RUNNING_TALLY = first == 0u ? index : own_top > RUNNING_TOP ? index : RUNNING_TALLY;
    } else {
        pack weight = weight_of_terms(count, top);
        RUNNING_TALLY =
            first == 0u ? weight : RUNNING_TALLY * pack_exp2(RUNNING_TOP - top) + weight;
    }
    RUNNING_TOP = top;
}

// The same for wide sources, each with a link. `terms` comes with the sources' y.
HELPER void take_sources(uint first, uint count)
{
    pack parts[2];
    FOR_UNROLLED (uint i = 0u; i < count; ++i) {
        pack rough = source_wholes[i] + source_links[i];
        parts[i % 2u] = i < 2u ? rough : pack_max(parts[i % 2u], rough);
    }
    pack base = count > 1u ? pack_max(parts[0], parts[1]) : parts[0];
    if (first > 0u) {
        base = pack_max(base, RUNNING_BASE);
        PRECISE pack top = RUNNING_TOP + (RUNNING_BASE - base);
        RUNNING_TOP = top;
    }
    RUNNING_BASE = base;
    FOR_UNROLLED (uint i = 0u; i < count; ++i) {
        PRECISE pack term = ((source_wholes[i] - base) + source_links[i]) + terms[i];
        terms[i] = term;
    }
    take_terms(first, count);
}
