/* segue cascade replay */
#include "arrays.h"
#include "device.h"
#include "json_output.h"
#include "report.h"
#include "setup.h"

#include <inttypes.h>
#include <stdlib.h>

/* NULL if the policy was fitted to classes that were numbers. */
static json_t *read_classes(const char *path, const segue_note *notes)
{
    const char *text = segue_notes_find(notes, CLASSES_NOTE);
    json_t *classes = text ? json_loads(text, 0, NULL) : NULL;
    bool sound = !text || json_is_array(classes);
    for (size_t i = 0; i < json_array_size(classes); i++)
        sound &= json_is_string(json_array_get(classes, i));
    if (!sound)
        fail("%s is damaged: its note '" CLASSES_NOTE "' is no list of names", path);
    return classes;
}

static void report_replay(const segue_cascade_info *info, int64_t rows,
                          segue_cascade_outcome outcome, const double *runs, bool json)
{
    const char *kind = segue_cascade_kind_name(info->kind);
    if (json) {
        print_json(json_pack("{ss sI sf sf so}", "policy", kind, "rows", (json_int_t)rows, "cost",
                             outcome.cost, "accuracy", outcome.accuracy, "runs",
                             numbers_as_json(runs, info->graph.nodes)));
        return;
    }
    printf("the %s policy on %" PRId64 " rows: mean cost %.4g, accuracy %.2f%%\n", kind, rows,
           outcome.cost, 100 * outcome.accuracy);
    for (int32_t model = 0; model < info->graph.nodes; model++)
        printf("model %d ran for %.1f%% of them\n", model, 100 * runs[model]);
}

int run_cascade_replay(const struct invocation *call)
{
    const char *policy_path = NULL;
    bool json;
    const struct command_option options[] = {
        {"policy", "POLICY", "from 'segue cascade fit'", .required = true, .text = &policy_path},
        unused_device_option(),
        json_option(&json),
    };
    const char *path = parse_arguments(call, options, COUNT_OF(options));
    segue_cascade *policy;
    segue_note *notes;
    segue_error error;
    if (segue_cascade_load(policy_path, &policy, &notes, &error) != SEGUE_OK)
        fail("%s", error.message);
    const segue_cascade_info *info = segue_cascade_describe(policy);
    json_t *classes = read_classes(policy_path, notes);
    struct log log = log_read(path, classes);
    if (log.models != info->graph.nodes)
        fail("%s has %d models, but %s is for %d", path, log.models, policy_path,
             info->graph.nodes);
    if (log.classes && !classes)
        fail("%s names its classes, but %s was fitted to numbers", path, policy_path);

    segue_cascade_log rows = log_rows(&log, 0, log.rows);
    segue_cascade_outcome outcome;
    double runs[MAX_MODELS];
    check_on(path, segue_cascade_replay(policy, &rows, &outcome, runs, &error), &error);
    report_replay(info, log.rows, outcome, runs, json);
    log_free(&log);
    segue_notes_destroy(notes);
    segue_cascade_destroy(policy);
    return EXIT_SUCCESS;
}
