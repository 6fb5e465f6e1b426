// A piece's entropy, for each of a team's turns. The sum is compensated: a model with constant
// scores adds the same term at every row, and would repeat the same rounding error.
#include "core/lanes.inc"

PRIVATE(pack, entropy_sums, TURNS);
PRIVATE(pack, entropy_excess, TURNS);

HELPER void clear_entropy(uint turn)
{
    entropy_sums[turn] = entropy_excess[turn] = PACK_OF(0.0f);
}

HELPER void add_to_entropy(uint turn, pack term)
{
    PRECISE pack due = term - entropy_excess[turn];
    PRECISE pack sum = entropy_sums[turn] + due;
    PRECISE pack excess = (sum - entropy_sums[turn]) - due;
    entropy_sums[turn] = sum;
    entropy_excess[turn] = excess;
}
