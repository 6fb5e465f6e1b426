#include "goal.h"

#include "arrays.h"
#include "report.h"

#include <float.h>
#include <stdio.h>

static const struct command_option AIMS[] = {
    [SEGUE_CASCADE_BUDGET] = {"budget", "COST", .help = "the most accuracy for this mean cost"},
    [SEGUE_CASCADE_ACCURACY] = {"accuracy", "SHARE",
                                .help = "or the least cost for this accuracy, such as 0.9"},
    [SEGUE_CASCADE_LAMBDA] = {"lambda", "X",
                              .help = "or the least X * error rate + (1 - X) * cost"},
};

struct command_option goal_option(struct goal_choices *choices, segue_cascade_aim aim)
{
    struct command_option option = AIMS[aim];
    option.text = &choices->values[aim];
    return option;
}

segue_cascade_goal parse_goal(const struct goal_choices *choices)
{
    segue_cascade_goal goal = {0};
    int given = 0;
    for (segue_cascade_aim aim = 0; aim < COUNT_OF(AIMS); aim++)
        if (choices->values[aim]) {
            goal.aim = aim;
            goal.value = parse_up_to(AIMS[aim].name, choices->values[aim],
                                     aim == SEGUE_CASCADE_BUDGET ? DBL_MAX : 1);
            given++;
        }
    if (given != 1)
        fail_usage("give one of --budget COST, --accuracy SHARE and --lambda X");
    return goal;
}

void trials_print(struct trials trials)
{
    printf("%-12s %10s  accuracy\n", "policy", "cost");
    for (size_t i = 1; i < trials.count; i++) {
        segue_cascade_trial trial = trials.items[i];
        const char *remark = trial.meets_goal ? "" : "  misses the goal";
        if (trial.tried)
            printf("%-12s %10.4g  %8.2f%s\n", trials.names[i], trial.outcome.cost,
                   100 * trial.outcome.accuracy, i == trials.kept ? "  kept" : remark);
    }
}

json_t *trials_json(struct trials trials)
{
    json_t *json = json_object();
    for (size_t i = 1; i < trials.count; i++) {
        segue_cascade_trial trial = trials.items[i];
        if (trial.tried)
            json_object_set_new(json, trials.names[i],
                                json_pack("{sf sf sb}", "cost", trial.outcome.cost, "accuracy",
                                          trial.outcome.accuracy, "meets_goal", trial.meets_goal));
    }
    return json;
}
