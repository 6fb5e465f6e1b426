// Teams: LANES lanes (a power of two) that work on one item and exchange values.
//
// A `pack` is one float in each lane. On a GPU a lane is a thread, and values cross by subgroup
// shuffles or, in a team wider than a subgroup, through shared memory. On a CPU driver one thread
// holds the whole team in a vector (PACK == LANES). A `float` result is the same in every lane.
// All threads of the workgroup must reach each lanes_ call together.

CONSTANT(LANES);
CONSTANT(PACK);
CONSTANT(TURNS); // items that a team takes one after another

#define TEAM_THREADS (LANES / PACK)
#define TEAMS (THREADS / TEAM_THREADS)
#define TEAM (THREAD / TEAM_THREADS)
#define FIRST_LANE (THREAD % TEAM_THREADS)
#define GROUP_ITEMS (TEAMS * TURNS)
#define FOR_TURNS(turn) for (uint turn = 0u; turn < TURNS; ++turn)
// Visits the lanes that this thread holds; PACK_LANE(x, lane) is the float in one of them.
#define FOR_LANES(lane) FOR_SETUP (uint lane = FIRST_LANE, n_ = 0u; n_ < PACK; ++n_, ++lane)

#include "vector_lanes.inc"

SHARED(float, lane_exchange, TEAM_THREADS > SUBGROUP_SIZE ? THREADS : 1u);

#ifndef VECTOR_LANES
// For loops over what a lane holds, which may be long: in the hot path, and outside it. Both are
// unrolled to keep the arrays that they index in registers.
#define FOR_SLOTS FOR_UNROLLED
#define FOR_SETUP FOR_UNROLLED
#define pack float
#define PACK_OF(x) (x)
#define PACK_LANE(x, lane) x
// Consecutive floats, one a lane. In shared memory they repeat after `width` lanes.
#define PACK_SHARED(array, first, width) array[(first) + THREAD % (width)]
#define PACK_BUFFER(buffer, first) BITS_FLOAT(AT(buffer, (first) + FIRST_LANE)) // of words
#define LANE_NUMBERS TO_FLOAT(FIRST_LANE)
#define pack_max fmax
#define pack_exp2 fast_exp2
#define pack_log2 fast_log2

// `x` as the given thread has it.
HELPER float read_thread(float x, uint source)
{
    if (LANES == 1u)
        return x;
    if (LANES <= SUBGROUP_SIZE)
        return subgroup_read(x, source % SUBGROUP_SIZE);
    SYNC_SHARED();
    lane_exchange[THREAD] = x;
    SYNC_SHARED();
    return lane_exchange[source];
}

// The sum or maximum over each aligned run of `width` lanes.
HELPER float reduce_threads(float x, uint width, bool by_max)
{
    FOR_UNROLLED (uint level = 0u; level < 10u; ++level) {
        uint distance = 1u << level;
        if (distance < width) {
            float other = distance < SUBGROUP_SIZE ? subgroup_read_xor(x, distance)
                                                   : read_thread(x, THREAD ^ distance);
            x = by_max ? fmax(x, other) : x + other;
        }
    }
    return x;
}

HELPER float shift_threads(float x, float first)
{
    float below = read_thread(x, FIRST_LANE == 0u ? THREAD : THREAD - 1u);
    return FIRST_LANE == 0u ? first : below;
}

HELPER float read_above(float x, uint distance, float none)
{
    bool exists = FIRST_LANE + distance < LANES;
    float above = read_thread(x, exists ? THREAD + distance : THREAD);
    return exists ? above : none;
}

HELPER float reduce_above(float x, float none, bool by_max)
{
    x = read_above(x, 1u, none);
    FOR_UNROLLED (uint level = 0u; level < 10u; ++level) {
        if ((1u << level) + 1u < LANES) {
            float other = read_above(x, 1u << level, none);
            x = by_max ? fmax(x, other) : x + other;
        }
    }
    return x;
}

#define lanes_reduce(x, width, by_max) reduce_threads(x, width, by_max)
#define lanes_pick(x, lane) read_thread(x, THREAD - FIRST_LANE + (lane))
// Each lane gets the value of the lane below it, and lane 0 gets `first`.
#define lanes_shift(x, first) shift_threads(x, first)
// Each lane gets the sum or maximum of the lanes above it, and the last lane gets `none`.
#define lanes_above(x, none, by_max) reduce_above(x, none, by_max)
#endif

#define lanes_sum(x, width) lanes_reduce(x, width, false)
#define lanes_max(x, width) lanes_reduce(x, width, true)
#define lanes_min(x, width) (-lanes_reduce(-(x), width, true))
// The sum of a float that each of the team's threads has.
#define team_sum(x) (TEAM_THREADS == 1u ? (x) : lanes_sum(PACK_OF(x), LANES))
// Makes a team's writes to shared memory visible within it.
#define SYNC_TEAM()                                                                                \
    if (TEAM_THREADS > 1u)                                                                         \
    SYNC_SHARED()
