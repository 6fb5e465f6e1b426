/* segue exit fit, and segue exit replay. */
#include "arrays.h"
#include "device.h"
#include "goal.h"
#include "json_output.h"
#include "report.h"
#include "setup.h"
#include "staging.h"
#include "temporaries.h"

#include <inttypes.h>
#include <stdlib.h>

/* A policy remembers --costs in this note, as the default for replaying it. */
#define COSTS_NOTE "costs"

/* Adds how the policy does on the log to the report, or else prints it. `is_single` says that it
 * stands in for rules that missed a floor. */
static void replay(const struct exit_setup *setup, const segue_exit_policy *policy, bool is_single,
                   json_t *report)
{
    const segue_exit_log *log = &setup->log;
    const char *rule = segue_exit_rule_name(segue_exit_policy_describe(policy).rule);
    segue_cascade_outcome outcome;
    double stops[SEGUE_EXIT_MAX_EXITS];
    segue_error error;
    check_on(setup->files.logits, segue_exit_replay(policy, log, &outcome, stops, &error), &error);
    for (int64_t exit = 0; is_single && exit < log->exits; exit++)
        if (stops[exit] > 0)
            note("no rule that was tried cross-validates at the floor, so the policy always takes "
                 "exit %" PRId64 ", which meets it; another --rule or a lower floor may cost less",
                 exit);
    rule = is_single ? "single" : rule;
    if (report) {
        json_t *found = json_pack("{ss sI sf sf so}", "policy", rule, "samples",
                                  (json_int_t)log->samples, "cost", outcome.cost, "accuracy",
                                  outcome.accuracy, "stops", numbers_as_json(stops, log->exits));
        json_object_update(found, report);
        json_decref(report);
        print_json(found);
        return;
    }
    printf("the %s policy on these %" PRId64 " samples: mean cost %.4g, accuracy %.2f%%\n", rule,
           log->samples, outcome.cost, 100 * outcome.accuracy);
    fputs("% that stop at each exit:", stdout);
    for (int64_t exit = 0; exit < log->exits; exit++)
        printf(" %.1f", 100 * stops[exit]);
    putchar('\n');
}

int run_exit_fit(const struct invocation *call)
{
    struct exit_setup setup = {0};
    struct goal_choices choices = {0};
    const char *out = NULL, *names[SEGUE_EXIT_RULES];
    const struct command_option options[] = {
        {"out", "POLICY", "a safetensors file", .required = true, .text = &out},
        goal_option(&choices, SEGUE_CASCADE_BUDGET),
        goal_option(&choices, SEGUE_CASCADE_ACCURACY),
        goal_option(&choices, SEGUE_CASCADE_LAMBDA),
    };
    exit_setup_parse(&setup, NEEDS_FITTER, call, options, COUNT_OF(options));
    segue_cascade_goal goal = parse_goal(&choices);
    exit_setup_read(&setup);
    struct staged_files files = {0};
    const struct staged_file *file = staged_files_add(&files, out);
    exit_setup_fitter(&setup, setup.log.samples);

    segue_exit_policy *policy;
    segue_cascade_trial tried[SEGUE_EXIT_RULES];
    segue_error error;
    check_on(setup.files.logits,
             segue_exit_fit(setup.fitter, (segue_exit_goal){SEGUE_EXIT_BEST, goal.aim, goal.value},
                            &policy, tried, &error),
             &error);
    const segue_note notes[] = {{COSTS_NOTE, setup.cost_list}, {0}};
    temporaries_lock();
    if (segue_exit_policy_save(policy, file->staged_path, setup.cost_list ? notes : NULL, &error) !=
        SEGUE_OK)
        fail("cannot write %s: %s", out, error.message);
    temporaries_unlock();
    staged_files_publish(&files);

    list_rules(names);
    bool is_single = goal.aim == SEGUE_CASCADE_ACCURACY && !tried[SEGUE_EXIT_BEST].meets_goal;
    struct trials trials = {tried, names, SEGUE_EXIT_RULES,
                            is_single ? SEGUE_EXIT_BEST : segue_exit_policy_describe(policy).rule};
    if (!setup.json) {
        puts("cross-validation:");
        trials_print(trials);
        printf("wrote to %s: ", out);
    }
    replay(&setup, policy, is_single,
           setup.json ? json_pack("{so}", "cross_validation", trials_json(trials)) : NULL);
    segue_exit_policy_destroy(policy);
    exit_setup_free(&setup);
    return EXIT_SUCCESS;
}

int run_exit_replay(const struct invocation *call)
{
    struct exit_setup setup = {0};
    const char *path = NULL;
    const struct command_option option = {"policy", "POLICY", "from 'segue exit fit'",
                                          .required = true, .text = &path};
    exit_setup_parse(&setup, NEEDS_COSTS, call, &option, 1);
    segue_exit_policy *policy;
    segue_note *notes;
    segue_error error;
    if (segue_exit_policy_load(path, &policy, &notes, &error) != SEGUE_OK)
        fail("%s", error.message);
    exit_setup_read(&setup);
    const char *costs = segue_notes_find(notes, COSTS_NOTE);
    if (costs && !setup.cost_list && setup.log.exits == segue_exit_policy_describe(policy).exits)
        read_numbers("costs", costs, (int32_t)setup.log.exits, "one for each exit", setup.costs);
    segue_notes_destroy(notes);
    replay(&setup, policy, false, setup.json ? json_object() : NULL);
    segue_exit_policy_destroy(policy);
    exit_setup_free(&setup);
    return EXIT_SUCCESS;
}
