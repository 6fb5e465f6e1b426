/* Seeded random orders, on the host. */
#ifndef SEGUE_CORE_SHUFFLE_H
#define SEGUE_CORE_SHUFFLE_H

#include <stdint.h>

/* SplitMix64. The state starts as the seed. */
static inline uint64_t next_random(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* Fills `order` with `count` of the numbers below `total`: a shuffle that forgets the places past
 * the end. */
static inline void drawn_order(uint64_t seed, int64_t total, int64_t count, int64_t *order)
{
    for (int64_t index = 0; index < total; index++) {
        int64_t other = (int64_t)(next_random(&seed) % (uint64_t)(index + 1));
        if (index < count && other < index)
            order[index] = order[other];
        if (other < count)
            order[other] = index;
    }
}

static inline void shuffled_order(uint64_t seed, int64_t count, int64_t *order)
{
    drawn_order(seed, count, count, order);
}

#endif
