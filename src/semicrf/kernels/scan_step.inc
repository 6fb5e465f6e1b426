// One step of the scan for a team's label c. With LSE for the log of a sum, or for a maximum:
//
//   entry      = LSE over p of (closed[p] + link[p, c]) + opening score
//   long       = LSE(long, open[K-1] + duration[K-1]) + tail + emission
//   open[age]  = (age == 0 ? entry : open[age - 1]) + emission
//   exit       = LSE(long, LSE over age of (open[age] + duration[age]))
//   closed[c]  = exit + closing score
//
// Labels have no common normaliser: all that passes between them is wide.
#include "ring.inc"
#include "terms.inc"

CONSTANT(MIX_LANES); // the lanes that share the sum over p; the team's others repeat their work
CONSTANT(LINKS_IN_MEMORY); // too many for the registers
CONSTANT(HAS_TAIL);
CONSTANT(SPLIT); // the labels are spread over several workgroups, so a launch is one step

#define SOURCES ((LABELS + MIX_LANES - 1u) / MIX_LANES)
#define CLOSED_WORDS (SOURCES * MIX_LANES)
#define CLOSING_SLOTS GROUP_TERMS(SLOTS, SLOTS <= 56u ? MOST_TERMS : 8u)
#define MIXING_SOURCES GROUP_TERMS(SOURCES, SOURCES <= MOST_TERMS ? MOST_TERMS : 16u)

// Two copies, for even and odd steps, so that a step needs one barrier.
SHARED(float, closed_whole, (SPLIT != 0u ? 1u : 2u) * CLOSED_WORDS);
SHARED(float, closed_rest, (SPLIT != 0u ? 1u : 2u) * CLOSED_WORDS);
PRIVATE(pack, links, LINKS_IN_MEMORY != 0u ? 1u : TURNS * SOURCES);
PRIVATE(float2, held, TURNS *HELD_COUNT);
PRIVATE(float4, label_scores, TURNS);
// Between the halves of a step: the entry, its best source, and the lead of staying in the tail.
PRIVATE(float4, entries, TURNS);

#define HELD(turn, which) held[(turn)*HELD_COUNT + (which)]
#define FIRST_SCORE(turn) label_scores[turn].x
#define TAIL_SCORE(turn) label_scores[turn].y
#define LAST_DURATION(turn) label_scores[turn].z

// Teams beyond the last label repeat its work, and write nothing.
#define ITEM(turn) (GROUP_Y * GROUP_ITEMS + TEAM * TURNS + (turn))
#define LABEL(turn) min(ITEM(turn), LABELS - 1u)
#define REPORTS(turn) (ITEM(turn) < LABELS && FIRST_LANE == 0u)

HELPER void load_links(uint turn, uint at)
{
    FOR_SETUP (uint i = 0u; i < (LINKS_IN_MEMORY != 0u ? 0u : SOURCES); ++i) {
        pack scores;
        FOR_LANES (lane) {
            uint source = i * MIX_LANES + lane % MIX_LANES;
            PACK_LANE(scores, lane) = source < LABELS ? MODEL_FLOAT(at + source) : LOG_ZERO;
        }
        links[turn * SOURCES + i] = scores;
    }
}

// `place` is where the links are, if in memory: the first one, and the stride.
HELPER void mix_group(uint turn, uint closed_at, uint2 place, uint first, uint count)
{
    FOR_UNROLLED (uint i = 0u; i < count; ++i) {
        uint source = (first + i) * MIX_LANES;
        source_wholes[i] = PACK_SHARED(closed_whole, closed_at + source, MIX_LANES);
        terms[i] = PACK_SHARED(closed_rest, closed_at + source, MIX_LANES);
        source = min(source + THREAD % MIX_LANES, LABELS - 1u);
        source_links[i] = LINKS_IN_MEMORY != 0u ? PACK_OF(MODEL_FLOAT(place.x + source * place.y))
                                                : links[turn * SOURCES + first + i];
    }
    take_sources(first, count);
}

// LSE over p of (closed[p] + link[p]), as x + y. For a maximum, z is the best p.
HELPER float4 mix_labels(uint turn, uint closed_at, uint2 place)
{
    if (LINKS_IN_MEMORY != 0u) {
        FOR_ROLLED (uint first = 0u; first + MIXING_SOURCES <= SOURCES; first += MIXING_SOURCES)
            mix_group(turn, closed_at, place, first, MIXING_SOURCES);
    } else {
        FOR_SLOTS (uint first = 0u; first + MIXING_SOURCES <= SOURCES; first += MIXING_SOURCES)
            mix_group(turn, closed_at, place, first, MIXING_SOURCES);
    }
    if (SOURCES % MIXING_SOURCES > 0u)
        mix_group(turn, closed_at, place, SOURCES - SOURCES % MIXING_SOURCES,
                  SOURCES % MIXING_SOURCES);

    float base = lanes_max(RUNNING_BASE, MIX_LANES);
    PRECISE pack tops = MIX_LANES > 1u ? RUNNING_TOP + (RUNNING_BASE - base) : RUNNING_TOP;
    float top = lanes_max(tops, MIX_LANES);
    if (BEST) {
        pack lane = PACK == 1u ? PACK_OF(TO_FLOAT(THREAD % MIX_LANES)) : LANE_NUMBERS;
        pack source = tops == top ? RUNNING_TALLY * TO_FLOAT(MIX_LANES) + lane : PACK_OF(NO_TERM);
        return FLOAT4(base, top, lanes_min(source, MIX_LANES), 0.0f);
    }
    pack weight = MIX_LANES > 1u ? RUNNING_TALLY * pack_exp2(tops - top) : RUNNING_TALLY;
    return FLOAT4(base, top + fast_log2(lanes_sum(weight, MIX_LANES)), 0.0f, 0.0f);
}

HELPER void close_group(uint turn, uint first, uint count)
{
    FOR_UNROLLED (uint i = 0u; i < count; ++i) {
        PRECISE pack term = OPEN(turn, first + i) + DURATION(turn, first + i);
        terms[i] = term;
    }
    take_terms(first, count);
}

// The exit, relative to the level, in x. For a maximum, y is the best age, or K for `long_ones`.
HELPER float2 close_segments(uint turn, float long_ones)
{
    FOR_SLOTS (uint first = 0u; first + CLOSING_SLOTS <= SLOTS; first += CLOSING_SLOTS)
        close_group(turn, first, CLOSING_SLOTS);
    if (SLOTS % CLOSING_SLOTS > 0u)
        close_group(turn, SLOTS - SLOTS % CLOSING_SLOTS, SLOTS % CLOSING_SLOTS);
    pack top = RUNNING_TOP, tally = RUNNING_TALLY;
    float ring_top = lanes_max(top, LANES);
    float best = HAS_TAIL != 0u ? fmax(ring_top, long_ones) : ring_top;
    if (BEST) {
        float age = lanes_min(top == ring_top ? AGES(0u) + tally : PACK_OF(NO_TERM), LANES);
        return FLOAT2(best,
                      best > ring_top ? TO_FLOAT(DURATIONS) : fmin(age, TO_FLOAT(DURATIONS - 1u)));
    }
    if (LANES > 1u || HAS_TAIL != 0u)
        tally *= pack_exp2(top - best);
    float weight = lanes_sum(tally, LANES) + (HAS_TAIL != 0u ? fast_exp2(long_ones - best) : 0.0f);
    return FLOAT2(best + fast_log2(weight), 0.0f);
}

// The best exit but that of `best_age`, relative to the level.
HELPER float second_best_exit(uint turn, float best_age, float long_ones)
{
    pack top = PACK_OF(HAS_TAIL != 0u && best_age < TO_FLOAT(DURATIONS) ? long_ones : LOG_ZERO);
    FOR_SLOTS (uint slot = 0u; slot < SLOTS; ++slot) {
        PRECISE pack term = OPEN(turn, slot) + DURATION(turn, slot);
        top = AGES(slot) == best_age ? top : pack_max(top, term);
    }
    return lanes_max(top, LANES);
}

// The first half of a step. `scores` is as check_scores gives it.
HELPER void find_entry(uint turn, float4 scores, uint closed_at, bool is_first)
{
    if (HAS_BOUNDARIES != 0u && BREAKS(scores.w))
        HELD(turn, HELD_LEVEL) = HELD(turn, HELD_LONG) = HELD(turn, HELD_LINGERING) = WIDE_LOG_ZERO;
    float staying_lead = 0.0f;
    if (HAS_TAIL != 0u) {
        float oldest = lanes_pick(OPEN(turn, OLDEST_SLOT), OLDEST_LANE);
        wide arriving = wide_add(HELD(turn, HELD_LEVEL), oldest + LAST_DURATION(turn));
        staying_lead = wide_gap(HELD(turn, HELD_LONG), arriving);
        HELD(turn, HELD_LONG) = either(HELD(turn, HELD_LONG), arriving);
    }

    // The other direction's links are these transposed, so neighbouring teams read neighbours.
    float4 mixed =
        mix_labels(turn, closed_at, UINT2(LINKS_AT(LABELS, 1u - WAY) + LABEL(turn), LABELS));
    wide entry = is_first ? wide_of(FIRST_SCORE(turn)) : wide_add(FLOAT2(mixed.x, 0.0f), mixed.y);
    if (HAS_BOUNDARIES != 0u)
        entry = wide_add(entry, scores.y);
    entries[turn] = FLOAT4(entry.x, entry.y, mixed.z, staying_lead);
}

HELPER void advance_ring(uint turn, float4 scores, uint closed_at, bool keep, uint row)
{
    wide entry = entries[turn].xy;
    float best_source = entries[turn].z, staying_lead = entries[turn].w;
    wide level = with_emission(
        ring_open(turn, HELD(turn, HELD_LEVEL), entry, HELD(turn, HELD_LONG).x), scores);
    HELD(turn, HELD_LEVEL) = level;
    if (HAS_TAIL != 0u)
        HELD(turn, HELD_LONG) = with_tail(HELD(turn, HELD_LONG), scores, TAIL_SCORE(turn));

    float2 closing = close_segments(turn, wide_gap(HELD(turn, HELD_LONG), level));
    wide exit = wide_add(level, closing.x);
    HELD(turn, HELD_CLOSED) = HAS_BOUNDARIES != 0u ? wide_add(exit, scores.z) : exit;
    if (SPLIT == 0u && REPORTS(turn)) {
        closed_whole[CLOSED_WORDS - closed_at + LABEL(turn)] = HELD(turn, HELD_CLOSED).x;
        closed_rest[CLOSED_WORDS - closed_at + LABEL(turn)] = HELD(turn, HELD_CLOSED).y;
    }

    if (KEEPS_MESSAGES(KEEP)) {
        wide long_ones = HELD(turn, HELD_LONG);
        if (HAS_TAIL != 0u && WAY == FORWARD) {
            long_ones =
                wide_log_add(HELD(turn, HELD_LINGERING), wide_add(entry, LAST_DURATION(turn)));
            HELD(turn, HELD_LINGERING) = with_tail(long_ones, scores, TAIL_SCORE(turn));
        }
        if (keep && REPORTS(turn))
            keep_message(
                row, LABEL(turn),
                make_message(entry, exit, long_ones, scores.x, HAS_TAIL != 0u && WAY == MIRRORED));
    }
    if (KEEP == KEEP_BEST_MESSAGES) {
        float lead =
            closing.x - second_best_exit(turn, closing.y, wide_gap(HELD(turn, HELD_LONG), level));
        if (keep && REPORTS(turn))
            keep_verdict(row, LABEL(turn), FLOAT4(closing.y, lead, staying_lead, 0.0f));
    }
    if (KEEP == KEEP_POINTERS && keep && REPORTS(turn)) {
        uint next = min(TO_UINT(best_source), LABELS - 1u);
        keep_pointer(row, LABEL(turn),
                     POINTER(next, TO_UINT(closing.y), staying_lead > 0.0f ? 1u : 0u));
    }
}
