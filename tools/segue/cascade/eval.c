/* segue cascade eval, and segue cascade replay. */
#include "device.h"
#include "frontier.h"
#include "progress.h"
#include "report.h"
#include "setup.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* After the curves come the oracle and the single models. */
static const segue_cascade_kind CURVES[] = {SEGUE_CASCADE_BEST,       SEGUE_CASCADE_AGREEMENT,
                                            SEGUE_CASCADE_INDEX,      SEGUE_CASCADE_NO_RECALL,
                                            SEGUE_CASCADE_THRESHOLDS, SEGUE_CASCADE_PATIENCE};
enum { ORACLE = COUNT_OF(CURVES), SINGLES, FRONTIERS };

/* Of the most accurate model's cost. */
static const double USUAL_SHARES[] = {0.1, 0.25, 0.5, 0.75, 1, 1.5, 2};

struct evaluation {
    struct setup setup;
    struct split split;
    char *names[MAX_MODELS];
    int32_t best_model; /* on the rows that were fitted to */
    struct frontier frontiers[FRONTIERS];
    struct frontier_point points[FRONTIERS][MAX_MODELS];
};

_Static_assert(MAX_MODELS >= SEGUE_CASCADE_POINTS, "a curve's points must fit");

static segue_cascade_log held_out(const struct evaluation *run)
{
    return log_rows(&run->setup.log, run->split.fitted, run->split.held_out);
}

static void add_curve(struct evaluation *run, size_t number)
{
    segue_cascade_log log = held_out(run);
    segue_cascade_point points[SEGUE_CASCADE_POINTS];
    segue_error error;
    bool oracle = number == ORACLE;
    check_on(run->setup.log.path,
             oracle
                 ? segue_cascade_oracle(&run->setup.graph, &log, points, &error)
                 : segue_cascade_frontier(run->setup.fitter, CURVES[number], &log, points, &error),
             &error);
    bool mixed = !oracle && CURVES[number] == SEGUE_CASCADE_BEST;
    for (int i = 0; i < SEGUE_CASCADE_POINTS; i++)
        run->points[number][i] = (struct frontier_point){
            points[i].outcome.cost, points[i].outcome.accuracy, points[i].lambda,
            mixed ? segue_cascade_kind_name(points[i].kind) : NULL};
    run->frontiers[number] =
        (struct frontier){oracle ? "oracle" : segue_cascade_kind_name(CURVES[number]),
                          oracle ? FRONTIER_BOUND : FRONTIER_CURVE, "lambda", run->points[number],
                          SEGUE_CASCADE_POINTS};
    frontier_sort(&run->frontiers[number]);
}

static void add_singles(struct evaluation *run)
{
    const struct log *log = &run->setup.log;
    const segue_cascade_log parts[] = {log_rows(log, 0, run->split.fitted), held_out(run)};
    segue_cascade_outcome outcomes[2][MAX_MODELS];
    segue_error error;
    for (int i = 0; i < 2; i++)
        check_on(log->path,
                 segue_cascade_singles(&run->setup.graph, &parts[i], outcomes[i], &error), &error);
    for (int32_t model = 0; model < log->models; model++) {
        if (outcomes[0][model].accuracy > outcomes[0][run->best_model].accuracy)
            run->best_model = model;
        run->points[SINGLES][model] = (struct frontier_point){
            outcomes[1][model].cost, outcomes[1][model].accuracy, NAN, run->names[model]};
    }
    run->frontiers[SINGLES] =
        (struct frontier){"single", FRONTIER_DOTS, NULL, run->points[SINGLES], (size_t)log->models};
}

static void name_models(struct evaluation *run, const char *list)
{
    int32_t models = run->setup.log.models;
    char *given[MAX_MODELS] = {0};
    if (list)
        split_list("names", list, models, "one for each model", given);
    for (int32_t model = 0; model < models; model++)
        run->names[model] = list ? printable_text(given[model]) : format_text("model %d", model);
    free(given[0]);
}

static void report_frontiers(const struct evaluation *run, const struct frontiers *frontiers)
{
    const struct setup *setup = &run->setup;
    if (!setup->json) {
        printf("%d models, fitted to %" PRId64 " rows and tested on the other %" PRId64 "\n",
               setup->log.models, run->split.fitted, run->split.held_out);
        frontiers_print(frontiers);
        return;
    }
    json_t *report =
        json_pack("{ss si sI sI si}", "topology", segue_topology_name(setup->graph.topology),
                  "models", setup->log.models, "fitted", (json_int_t)run->split.fitted, "held_out",
                  (json_int_t)run->split.held_out, "best_model", run->best_model);
    frontiers_add_json(frontiers, report);
    print_json(report);
}

int run_cascade_eval(const struct invocation *call)
{
    struct evaluation *run = allocate(1, sizeof *run);
    struct split_choices choices = {0};
    struct text_list wanted = {0};
    const char *plot = NULL, *names = NULL, *progress_mode;
    const struct command_option options[] = {
        {"at", "COST", "a mean cost at which to compare the policies; may be repeated",
         .list = &wanted},
        {"plot", "SVG", "draw the frontiers", .text = &plot},
        {"names", "LIST", "of the models, such as small,large", .text = &names},
        hold_out_option(&choices),
        in_order_option(&choices),
        progress_option(&progress_mode),
    };
    const char *path = setup_parse(&run->setup, call, options, COUNT_OF(options));
    size_t count = wanted.count ? wanted.count : COUNT_OF(USUAL_SHARES);
    double *budgets = allocate((int64_t)count, sizeof *budgets);
    for (size_t i = 0; i < wanted.count; i++)
        budgets[i] = parse_up_to("at", wanted.items[i], DBL_MAX);
    struct progress progress = progress_begin(progress_mode);
    progress.task = call->argv[0];

    run->setup.log = log_read(path, NULL);
    name_models(run, names);
    choices.seed = run->setup.params.seed;
    run->split = split_rows(&choices, path, run->setup.log.rows, SEGUE_CASCADE_MIN_ROWS);
    log_arrange(&run->setup.log, &run->split);
    struct staged_files files = {0};
    struct staged_file *drawing = plot ? staged_files_add(&files, plot) : NULL;
    setup_fitter(&run->setup, run->split.fitted);

    for (size_t number = SINGLES; number-- > 0;) {
        add_curve(run, number);
        progress_show(&progress, "frontiers", SINGLES - number, SINGLES, -1);
    }
    clear_status();
    add_singles(run);
    for (size_t i = 0; !wanted.count && i < count; i++)
        budgets[i] = USUAL_SHARES[i] * run->points[SINGLES][run->best_model].cost;
    struct frontiers frontiers = {run->frontiers, FRONTIERS, budgets, count};
    if (drawing)
        frontiers_draw(&frontiers, staged_stream(drawing), file_name(path), "mean cost");
    staged_files_publish(&files);
    report_frontiers(run, &frontiers);

    for (int32_t model = 0; model < run->setup.log.models; model++)
        free(run->names[model]);
    setup_free(&run->setup);
    free(run->split.rows);
    free(run);
    free(budgets);
    free(wanted.items);
    return EXIT_SUCCESS;
}

/* NULL if the policy was fitted to classes that were numbers. */
static json_t *read_classes(const char *path, const segue_note *notes)
{
    const char *text = segue_notes_find(notes, CLASSES_NOTE);
    json_t *classes = text ? json_loads(text, 0, NULL) : NULL;
    if (text && !json_is_array(classes))
        fail("%s is damaged: its note '" CLASSES_NOTE "' is no list", path);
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
