// A sum of weights, as mass * exp(level).
#include "core/pair.inc"

STRUCT(Tally)
{
    pair level, mass;
};

FUNCTION Tally empty_tally()
{
    Tally tally;
    tally.level = PAIR_OF(LOG_ZERO);
    tally.mass = PAIR_OF(0.0f);
    return tally;
}

// Each move of the level rounds the whole mass, so it moves only when it is well behind.
FUNCTION Tally tally_add(Tally tally, pair level, float mass)
{
    if (is_log_zero(level.x))
        return tally;
    float gap = pair_gap(level, tally.level);
    float scale = exp(gap > 1.0f ? -min(gap, 200.0f) : max(gap, -200.0f));
    if (gap > 1.0f) {
        tally.level = level;
        tally.mass = exact_sum(tally.mass.x * scale, mass);
    } else {
        tally.mass = pair_plus(tally.mass, PAIR_OF(mass * scale));
    }
    return tally;
}
