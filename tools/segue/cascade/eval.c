/* segue cascade eval */
#include "arrays.h"
#include "device.h"
#include "frontier.h"
#include "json_output.h"
#include "progress.h"
#include "report.h"
#include "setup.h"
#include "text.h"

#include <inttypes.h>
#include <stdlib.h>

static const segue_cascade_kind CURVES[] = {SEGUE_CASCADE_BEST,       SEGUE_CASCADE_AGREEMENT,
                                            SEGUE_CASCADE_INDEX,      SEGUE_CASCADE_NO_RECALL,
                                            SEGUE_CASCADE_THRESHOLDS, SEGUE_CASCADE_PATIENCE};

/* Of the most accurate model's cost. */
static const double USUAL_SHARES[] = {0.1, 0.25, 0.5, 0.75, 1, 1.5, 2};

struct evaluation {
    struct setup setup;
    struct split split;
    char *names[MAX_MODELS];
    int32_t best_model; /* on the rows that were fitted to */
    struct frontiers frontiers;
};

static segue_cascade_log held_out(const struct evaluation *run)
{
    return log_rows(&run->setup.log, run->split.fitted, run->split.held_out);
}

static void add_curves(struct evaluation *run, struct progress *progress)
{
    const struct setup *setup = &run->setup;
    segue_cascade_log log = held_out(run);
    segue_cascade_point points[SEGUE_CASCADE_POINTS];
    segue_error error;
    for (size_t i = 0; i < COUNT_OF(CURVES); i++) {
        check_on(setup->log.path,
                 segue_cascade_frontier(setup->fitter, CURVES[i], &log, points, &error), &error);
        frontiers_add_curve(&run->frontiers, segue_cascade_kind_name(CURVES[i]), FRONTIER_CURVE,
                            points, CURVES[i] == SEGUE_CASCADE_BEST);
        progress_show(progress, "frontiers", i + 1, COUNT_OF(CURVES), -1);
    }
    clear_status();
    check_on(setup->log.path, segue_cascade_oracle(&setup->graph, &log, points, &error), &error);
    frontiers_add_curve(&run->frontiers, "oracle", FRONTIER_BOUND, points, false);
}

/* Returns the held-out cost of the best model. */
static double add_singles(struct evaluation *run)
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
        frontiers_add_single(&run->frontiers, run->names[model], outcomes[1][model]);
    }
    return outcomes[1][run->best_model].cost;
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

static void report_frontiers(const struct evaluation *run)
{
    const struct setup *setup = &run->setup;
    if (!setup->json) {
        printf("%d model%s, fitted to %" PRId64 " rows and tested on the other %" PRId64 "\n",
               setup->log.models, setup->log.models == 1 ? "" : "s", run->split.fitted,
               run->split.held_out);
        frontiers_print(&run->frontiers);
        return;
    }
    json_t *report =
        json_pack("{ss si sI sI si}", "topology", segue_topology_name(setup->graph.topology),
                  "models", setup->log.models, "fitted", (json_int_t)run->split.fitted, "held_out",
                  (json_int_t)run->split.held_out, "best_model", run->best_model);
    frontiers_add_json(&run->frontiers, report);
    print_json(report);
}

int run_cascade_eval(const struct invocation *call)
{
    struct evaluation *run = allocate(1, sizeof *run);
    struct split_choices choices = {0};
    const char *names = NULL, *progress_mode;
    const struct command_option options[] = {
        at_option(&run->frontiers),
        plot_option(&run->frontiers),
        {"names", "LIST", "of the models, such as small,large", .text = &names},
        hold_out_option(&choices),
        in_order_option(&choices),
        progress_option(&progress_mode),
    };
    const char *path = setup_parse(&run->setup, call, options, COUNT_OF(options));
    struct progress progress = progress_begin(progress_mode);
    progress.task = call->argv[0];

    run->setup.log = log_read(path, NULL);
    name_models(run, names);
    choices.seed = run->setup.params.seed;
    run->split = split_rows(&choices, path, run->setup.log.rows, SEGUE_CASCADE_MIN_ROWS);
    log_arrange(&run->setup.log, &run->split);
    frontiers_begin(&run->frontiers);
    setup_fitter(&run->setup, run->split.fitted);
    add_curves(run, &progress);
    double cost = add_singles(run);
    frontiers_complete(&run->frontiers, file_name(path), USUAL_SHARES, COUNT_OF(USUAL_SHARES),
                       cost);
    report_frontiers(run);

    for (int32_t model = 0; model < run->setup.log.models; model++)
        free(run->names[model]);
    setup_free(&run->setup);
    free(run->split.rows);
    frontiers_free(&run->frontiers);
    free(run);
    return EXIT_SUCCESS;
}
