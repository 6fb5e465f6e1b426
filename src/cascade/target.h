/* Which of two outcomes serves a goal better. */
#ifndef SEGUE_CASCADE_TARGET_H
#define SEGUE_CASCADE_TARGET_H

#include <math.h>
#include <segue/cascade.h>

/* A goal whose lambda has become a price. */
typedef struct segue_target {
    segue_cascade_aim aim;
    double value;
} segue_target;

static inline segue_target target_of(segue_cascade_aim aim, double value, double highest_price)
{
    if (aim == SEGUE_CASCADE_LAMBDA)
        value = value > 0 ? fmin((1 - value) / value, highest_price) : highest_price;
    return (segue_target){aim, value};
}

/* A mean of equal costs may round to just above them. */
static inline bool meets(segue_target target, segue_cascade_outcome outcome)
{
    if (target.aim == SEGUE_CASCADE_BUDGET)
        return outcome.cost <= target.value * (1 + 1e-9);
    return target.aim == SEGUE_CASCADE_LAMBDA || outcome.accuracy >= target.value - 1e-12;
}

/* Of two that miss the target, the nearer is the better. */
static inline bool beats(segue_target target, segue_cascade_trial a, segue_cascade_trial b)
{
    if (!b.tried || a.meets_goal != b.meets_goal)
        return !b.tried || a.meets_goal;
    double gain = a.outcome.accuracy - b.outcome.accuracy, saving = b.outcome.cost - a.outcome.cost;
    if (fabs(saving) <= 1e-9 * b.outcome.cost)
        saving = 0;
    if (target.aim == SEGUE_CASCADE_LAMBDA)
        return gain + target.value * saving > 0;
    bool accuracy_first = a.meets_goal == (target.aim == SEGUE_CASCADE_BUDGET);
    return accuracy_first ? gain > 0 || (gain == 0 && saving > 0)
                          : saving > 0 || (saving == 0 && gain > 0);
}

#endif
