// Sums over a whole workgroup, in a fixed order. THREADS must be a power of two.
#include "wide.inc"

SHARED(float2, group_values, THREADS);
SHARED(uint, group_counts, THREADS);

// The sum, or else the largest, of the values of threads that are a multiple of `stride` apart.
HELPER wide group_reduce(wide x, uint stride, bool by_max)
{
    for (uint distance = stride; distance < THREADS; distance *= 2u) {
        SYNC_SHARED();
        group_values[THREAD] = x;
        SYNC_SHARED();
        wide low = group_values[THREAD & ~distance];
        wide high = group_values[THREAD | distance];
        x = by_max ? (wide_gap(low, high) >= 0.0f ? low : high) : wide_plus(low, high);
    }
    return x;
}

// The sum over the threads before this one, or `ceiling` (below 2^31) if that is less.
HELPER uint group_count_before(uint count, uint ceiling)
{
    SYNC_SHARED();
    group_counts[THREAD] = count;
    for (uint distance = 1u; distance < THREADS; distance *= 2u) {
        SYNC_SHARED();
        uint earlier = THREAD >= distance ? group_counts[THREAD - distance] : 0u;
        SYNC_SHARED();
        group_counts[THREAD] = min(group_counts[THREAD] + earlier, ceiling);
    }
    SYNC_SHARED();
    return THREAD > 0u ? group_counts[THREAD - 1u] : 0u;
}
