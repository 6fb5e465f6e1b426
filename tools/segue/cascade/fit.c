/* segue cascade fit */
#include "arrays.h"
#include "device.h"
#include "goal.h"
#include "json_output.h"
#include "report.h"
#include "setup.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Only those that have a calibration of their own need keep their numbers. */
static char *list_classes(const struct log *log, const segue_cascade_info *info)
{
    json_t *list = json_array();
    for (int32_t i = 0; i < info->classes; i++)
        json_array_append(list, json_array_get(log->classes, (size_t)i));
    char *text = json_dumps(list, JSON_COMPACT);
    json_decref(list);
    return text;
}

static void report_json(const struct log *log, const segue_cascade_info *info, struct trials trials)
{
    json_t *order = json_array();
    for (int32_t node = 0; node < log->models; node++)
        json_array_append_new(order, json_integer(info->order[node]));
    print_json(json_pack(
        "{ss so ss si sI si so so sO?}", "policy", segue_cascade_kind_name(info->kind), "lambda",
        json_number_or_null(info->lambda), "topology", segue_topology_name(info->graph.topology),
        "models", log->models, "rows", (json_int_t)log->rows, "first", info->order[info->first],
        "order", order, "cross_validation", trials_json(trials), "classes", log->classes));
}

static void report_text(const struct log *log, const segue_cascade_info *info, struct trials trials,
                        const char *out)
{
    printf("cross-validation on %" PRId64 " rows of %d models, with the topology %s:\n", log->rows,
           log->models, segue_topology_name(info->graph.topology));
    trials_print(trials);
    printf("wrote to %s: the %s policy", out, segue_cascade_kind_name(info->kind));
    if (!isnan(info->lambda))
        printf(" for lambda %.6g", info->lambda);
    printf(", which begins with model %d\n", info->order[info->first]);
    if (log->classes)
        puts("classes are numbered from 0 in the order of the policy's note '" CLASSES_NOTE "'");
}

int run_cascade_fit(const struct invocation *call)
{
    struct setup setup = {0};
    const char *out = NULL, *wanted = "best", *kinds[SEGUE_CASCADE_KINDS];
    struct goal_choices choices = {0};
    const struct command_option options[] = {
        {"out", "POLICY", "a safetensors file", .required = true, .text = &out},
        goal_option(&choices, SEGUE_CASCADE_BUDGET),
        goal_option(&choices, SEGUE_CASCADE_ACCURACY),
        goal_option(&choices, SEGUE_CASCADE_LAMBDA),
        {"policy", "KIND",
         "agreement, index, no-recall, thresholds, patience, single or best (default)",
         .text = &wanted},
    };
    const char *path = setup_parse(&setup, call, options, COUNT_OF(options));
    segue_cascade_goal goal = parse_goal(&choices);
    for (segue_cascade_kind kind = 0; kind < SEGUE_CASCADE_KINDS; kind++)
        kinds[kind] = segue_cascade_kind_name(kind);
    goal.kind = (segue_cascade_kind)find_choice("policy", wanted, kinds, COUNT_OF(kinds));
    setup.log = log_read(path, NULL);
    struct staged_files files = {0};
    staged_files_add(&files, out);
    setup_fitter(&setup, setup.log.rows);

    segue_cascade *policy;
    segue_cascade_trial tried[SEGUE_CASCADE_KINDS];
    segue_error error;
    check_on(path, segue_cascade_fit(setup.fitter, goal, &policy, tried, &error), &error);
    const segue_cascade_info *info = segue_cascade_describe(policy);
    char *classes = setup.log.classes ? list_classes(&setup.log, info) : NULL;
    save_policy(policy, &files, classes ? (segue_note[]){{CLASSES_NOTE, classes}, {0}} : NULL);
    if (goal.kind != SEGUE_CASCADE_BEST && goal.kind != info->kind)
        note("no %s policy cross-validates at the floor, so this one always takes a single model, "
             "which meets it; another --policy or a lower floor may cost less",
             wanted);
    struct trials trials = {tried, kinds, SEGUE_CASCADE_KINDS, info->kind};
    if (setup.json)
        report_json(&setup.log, info, trials);
    else
        report_text(&setup.log, info, trials, out);
    free(classes);
    segue_cascade_destroy(policy);
    setup_free(&setup);
    return EXIT_SUCCESS;
}
