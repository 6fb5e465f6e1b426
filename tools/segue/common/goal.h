/* What a policy is fitted for, and how the candidates did, for cascades and for early exit. */
#ifndef SEGUE_TOOL_GOAL_H
#define SEGUE_TOOL_GOAL_H

#include "command.h"

#include <jansson.h>
#include <segue/cascade.h>

struct goal_choices {
    const char *values[SEGUE_CASCADE_ACCURACY + 1]; /* by aim */
};

struct command_option goal_option(struct goal_choices *choices, segue_cascade_aim aim);

/* Of the one that the user must give. Its kind is SEGUE_CASCADE_BEST. */
segue_cascade_goal parse_goal(const struct goal_choices *choices);

/* The first is the place of the best, and is passed over, as are those that were not tried. */
struct trials {
    const segue_cascade_trial *items;
    const char *const *names;
    size_t count, kept;
};

void trials_print(struct trials trials);
json_t *trials_json(struct trials trials);

#endif
