/* Arithmetic on sizes. */
#ifndef SEGUE_CORE_NUMBERS_H
#define SEGUE_CORE_NUMBERS_H

#include <stdint.h>

#define SEGUE_COUNT(array) (sizeof(array) / sizeof *(array))

static inline uint64_t segue_min(uint64_t first, uint64_t second)
{
    return first < second ? first : second;
}

static inline uint64_t segue_max(uint64_t first, uint64_t second)
{
    return first > second ? first : second;
}

static inline uint64_t segue_round_down(uint64_t value, uint64_t step)
{
    return value / step * step;
}

static inline uint64_t segue_round_up(uint64_t value, uint64_t step)
{
    return segue_round_down(value + step - 1, step);
}

#endif
