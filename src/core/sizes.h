/* Arithmetic on sizes, for working out grids and buffers. */
#ifndef SEGUE_CORE_SIZES_H
#define SEGUE_CORE_SIZES_H

#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MEBIBYTE (UINT64_C(1) << 20)
#define MAX_GROUPS 65535U /* on one axis of a grid */

static inline uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t most(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* `low` wins if the bounds cross. */
static inline uint64_t between(uint64_t value, uint64_t low, uint64_t high)
{
    return most(least(value, high), low);
}

static inline uint64_t divide_up(uint64_t value, uint64_t divisor)
{
    return (value + divisor - 1) / most(divisor, 1);
}

static inline uint64_t round_up(uint64_t value, uint64_t multiple)
{
    return divide_up(value, multiple) * multiple;
}

static inline uint64_t round_down(uint64_t value, uint64_t multiple)
{
    return value / multiple * multiple;
}

static inline uint64_t power_of_two_above(uint64_t value)
{
    uint64_t power = 1;
    while (power < value)
        power *= 2;
    return power;
}

static inline uint64_t power_of_two_below(uint64_t value)
{
    return most(power_of_two_above(value + 1) / 2, 1);
}

#endif
