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

CONSTANT(MIX_LANES); // the lanes that share the sum over p; the team's others repeat their work
CONSTANT(HAS_TAIL);
CONSTANT(SPLIT); // the labels are spread over several workgroups, so a launch is one step

#define SOURCES ((LABELS + MIX_LANES - 1u) / MIX_LANES)
#define CLOSED_WORDS (SOURCES * MIX_LANES)
// Ages are summed a few slots at a time, to leave the registers to the ring.
#define CLOSING_SLOTS (SLOTS <= 20u ? SLOTS : SLOTS <= 48u ? 16u : 8u)

// Two copies, for even and odd steps, so that a step needs one barrier.
SHARED(float, closed_whole, (SPLIT != 0u ? 1u : 2u) * CLOSED_WORDS);
SHARED(float, closed_rest, (SPLIT != 0u ? 1u : 2u) * CLOSED_WORDS);
PRIVATE(pack, links, TURNS *SOURCES);
PRIVATE(pack, terms, SOURCES > CLOSING_SLOTS ? SOURCES : CLOSING_SLOTS);
PRIVATE(float2, held, TURNS *HELD_COUNT);
PRIVATE(float4, label_scores, TURNS);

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
    FOR_SETUP (uint i = 0u; i < SOURCES; ++i) {
        pack scores;
        FOR_LANES (lane) {
            uint source = i * MIX_LANES + lane % MIX_LANES;
            PACK_LANE(scores, lane) = source < LABELS ? MODEL_FLOAT(at + source) : LOG_ZERO;
        }
        links[turn * SOURCES + i] = scores;
    }
}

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

// LSE over p of (closed[p] + link[p]), as x + y. For a maximum, z is the best p.
HELPER float4 mix_labels(uint turn, uint closed_at)
{
#define CLOSED(part, i) PACK_SHARED(closed_##part, closed_at + (i)*MIX_LANES, MIX_LANES)
    FOR_UNROLLED (uint i = 0u; i < SOURCES; ++i)
        terms[i] = CLOSED(whole, i) + links[turn * SOURCES + i];
    float base = lanes_max(largest_term(SOURCES), MIX_LANES);
    FOR_UNROLLED (uint i = 0u; i < SOURCES; ++i) {
        PRECISE pack term =
            ((CLOSED(whole, i) - base) + links[turn * SOURCES + i]) + CLOSED(rest, i);
        terms[i] = term;
    }
    float top = lanes_max(largest_term(SOURCES), MIX_LANES);
    if (BEST) {
        pack lane = PACK == 1u ? PACK_OF(TO_FLOAT(THREAD % MIX_LANES)) : LANE_NUMBERS;
        pack source = first_term_at(SOURCES, PACK_OF(top)) * TO_FLOAT(MIX_LANES) + lane;
        return FLOAT4(base, top, lanes_min(source, MIX_LANES), 0.0f);
    }
    float weight = lanes_sum(weight_of_terms(SOURCES, PACK_OF(top)), MIX_LANES);
    return FLOAT4(base, top + fast_log2(weight), 0.0f, 0.0f);
}

// The exit, relative to the level, in x. For a maximum, y is the best age, or K for `long_ones`.
HELPER float2 close_segments(uint turn, float long_ones)
{
    pack top, tally; // of each lane: the weight below its top, or the slot that holds the top
    FOR_UNROLLED (uint first = 0u; first < SLOTS; first += CLOSING_SLOTS) {
        FOR_UNROLLED (uint i = 0u; i < CLOSING_SLOTS; ++i) {
            uint slot = min(first + i, SLOTS - 1u);
            PRECISE pack term = OPEN(turn, slot) + DURATION(turn, slot);
            terms[i] = term;
        }
        bool whole_run = first + CLOSING_SLOTS <= SLOTS;
        pack run_top = largest_term(CLOSING_SLOTS);
        pack new_top = first == 0u ? run_top : pack_max(top, run_top);
        if (BEST) {
            pack slot = first_term_at(CLOSING_SLOTS, run_top) + TO_FLOAT(first);
            tally = first == 0u ? slot : run_top > top ? slot : tally;
        } else {
            pack weight = whole_run ? weight_of_terms(CLOSING_SLOTS, new_top)
                                    : weight_of_terms(SLOTS % CLOSING_SLOTS, new_top);
            tally = first == 0u ? weight : tally * pack_exp2(top - new_top) + weight;
        }
        top = new_top;
    }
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

// `scores` holds the emission, the opening and closing scores, and a forced boundary.
HELPER void scan_step(uint turn, float4 scores, uint closed_at, bool is_first, bool keep, uint row)
{

    PRECISE float in_tail = scores.x + TAIL_SCORE(turn);
    if (HAS_BOUNDARIES != 0u && scores.w != 0.0f)
        HELD(turn, HELD_LEVEL) = HELD(turn, HELD_LONG) = HELD(turn, HELD_LINGERING) = WIDE_LOG_ZERO;
    bool stays = false;
    if (HAS_TAIL != 0u) {
        float oldest = lanes_pick(OPEN(turn, OLDEST_SLOT), OLDEST_LANE);
        wide arriving = wide_add(HELD(turn, HELD_LEVEL), oldest + LAST_DURATION(turn));
        stays = wide_gap(HELD(turn, HELD_LONG), arriving) > 0.0f;
        HELD(turn, HELD_LONG) = either(HELD(turn, HELD_LONG), arriving);
    }

    float4 mixed = mix_labels(turn, closed_at);
    wide entry = is_first ? wide_of(FIRST_SCORE(turn)) : wide_add(FLOAT2(mixed.x, 0.0f), mixed.y);
    if (HAS_BOUNDARIES != 0u)
        entry = wide_add(entry, scores.y);
    wide level =
        wide_add(ring_open(turn, HELD(turn, HELD_LEVEL), entry, HELD(turn, HELD_LONG).x), scores.x);
    HELD(turn, HELD_LEVEL) = level;
    if (HAS_TAIL != 0u)
        HELD(turn, HELD_LONG) = wide_add(HELD(turn, HELD_LONG), in_tail);

    float2 closing = close_segments(turn, wide_gap(HELD(turn, HELD_LONG), level));
    wide exit = wide_add(level, closing.x);
    HELD(turn, HELD_CLOSED) = HAS_BOUNDARIES != 0u ? wide_add(exit, scores.z) : exit;
    if (SPLIT == 0u && REPORTS(turn)) {
        closed_whole[CLOSED_WORDS - closed_at + LABEL(turn)] = HELD(turn, HELD_CLOSED).x;
        closed_rest[CLOSED_WORDS - closed_at + LABEL(turn)] = HELD(turn, HELD_CLOSED).y;
    }

    if (KEEP == KEEP_MESSAGES) {
        wide long_ones = HELD(turn, HELD_LONG);
        if (HAS_TAIL != 0u && WAY == FORWARD) {
            long_ones =
                wide_log_add(HELD(turn, HELD_LINGERING), wide_add(entry, LAST_DURATION(turn)));
            HELD(turn, HELD_LINGERING) = wide_add(long_ones, in_tail);
        }
        if (keep && REPORTS(turn))
            keep_message(row, LABEL(turn), make_message(entry, exit, long_ones));
    }
    if (BEST && keep && REPORTS(turn)) {
        uint next = min(TO_UINT(mixed.z), LABELS - 1u);
        keep_pointer(row, LABEL(turn), POINTER(next, TO_UINT(closing.y), stays ? 1u : 0u));
    }
}
