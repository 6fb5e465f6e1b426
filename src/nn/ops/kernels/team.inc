// Teams of `lanes` neighbouring threads, a power of two chosen at run time. All threads of the
// workgroup must reach each team_fold together.
#include "items.inc"
#include "modes.h"
#include "numbers.inc"

ARGUMENT(uint, lanes);

SHARED(float, team_exchange, THREADS);

#define TEAM_ITEM (GROUP * (THREADS / args.lanes) + THREAD / args.lanes)
#define LANE (THREAD & (args.lanes - 1u))

FUNCTION float fold(uint how, float a, float b)
{
    if (how == FOLD_SUM)
        return a + b;
    if (how == FOLD_MAX)
        return is_nan(a) || (!is_nan(b) && a > b) ? a : b;
    return BITS_FLOAT(min(FLOAT_BITS(a), FLOAT_BITS(b)));
}

HELPER float read_partner(float own, uint distance)
{
    if (SUBGROUP_SIZE > 1u && distance < SUBGROUP_SIZE)
        return subgroup_read_xor(own, distance);
    SYNC_SHARED();
    team_exchange[THREAD] = own;
    SYNC_SHARED();
    return team_exchange[THREAD ^ distance];
}

// Over the team's lanes that are a multiple of `stride` apart.
HELPER float team_fold(uint how, float own, uint stride)
{
    for (uint distance = stride; distance < args.lanes; distance *= 2u)
        own = fold(how, own, read_partner(own, distance));
    return own;
}

HELPER uint team_least(uint number)
{
    return FLOAT_BITS(team_fold(FOLD_LEAST, BITS_FLOAT(number), 1u));
}
