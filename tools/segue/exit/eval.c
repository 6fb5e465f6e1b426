/* segue exit eval */
#include "arrays.h"
#include "device.h"
#include "frontier.h"
#include "json_output.h"
#include "report.h"
#include "setup.h"
#include "split.h"
#include "text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Of the last exit's cost. */
static const double USUAL_SHARES[] = {0.25, 0.375, 0.5, 0.625, 0.75, 1};

struct evaluation {
    struct exit_setup setup;
    struct exit_files test_files;
    segue_exit_log test, held_out; /* the first is empty without those files */
    int64_t fitted;
    segue_exit_frontier rules[SEGUE_EXIT_RULES];
    char labels[SEGUE_EXIT_MAX_EXITS][32];
    struct frontiers frontiers;
};

static void hold_out(struct evaluation *run, const struct split_choices *choices)
{
    segue_exit_log *log = &run->setup.log, given = *log;
    struct split split =
        split_rows(choices, run->setup.files.logits, log->samples, SEGUE_CASCADE_MIN_ROWS);
    int64_t row = log->exits * log->classes;
    log->logits = split_arrange(&split, given.logits, (size_t)row * sizeof *given.logits);
    log->labels = split_arrange(&split, given.labels, sizeof *given.labels);
    exit_log_free(&given);
    free(split.rows);
    run->fitted = split.fitted;
    run->held_out = *log;
    run->held_out.samples = split.held_out;
    run->held_out.logits += split.fitted * row;
    run->held_out.labels += split.fitted;
}

static void read_test(struct evaluation *run)
{
    const segue_exit_log *log = &run->setup.log;
    run->test_files.probabilities = run->setup.files.probabilities;
    run->held_out = run->test = exit_log_read(run->test_files);
    if (run->test.exits != log->exits || run->test.classes != log->classes)
        fail("%s has %" PRId64 " exits and %" PRId64 " classes, but %s has %" PRId64
             " and %" PRId64,
             run->test_files.logits, run->test.exits, run->test.classes, run->setup.files.logits,
             log->exits, log->classes);
    run->held_out.costs = log->costs;
    run->fitted = log->samples;
}

static void add_frontiers(struct evaluation *run)
{
    const segue_exit_log *log = &run->held_out;
    const char *path = run->setup.files.logits;
    segue_cascade_point oracle[SEGUE_CASCADE_POINTS];
    segue_exit_scores scores[SEGUE_EXIT_MAX_EXITS];
    segue_error error;
    check_on(path, segue_exit_frontiers(run->setup.fitter, log, run->rules, &error), &error);
    check_on(path, segue_exit_oracle(log, oracle, &error), &error);
    check_on(path, segue_exit_score(log, NULL, scores, &error), &error);
    for (segue_exit_rule rule = 0; rule < SEGUE_EXIT_RULES; rule++)
        if (run->rules[rule].tried)
            frontiers_add_curve(&run->frontiers, segue_exit_rule_name(rule), FRONTIER_CURVE,
                                run->rules[rule].points, false);
    frontiers_add_curve(&run->frontiers, "oracle", FRONTIER_BOUND, oracle, false);
    for (int exit = 0; exit < log->exits; exit++) {
        snprintf(run->labels[exit], sizeof run->labels[exit], "exit %d", exit);
        frontiers_add_single(&run->frontiers, run->labels[exit],
                             (segue_cascade_outcome){log->costs[exit], scores[exit].accuracy});
    }
}

static bool has_scores(const segue_exit_frontier *rule, int64_t exits)
{
    bool any = false;
    for (int64_t exit = 0; exit < exits; exit++)
        any |= !isnan(rule->eefp[exit]);
    return any;
}

static void print_report(const struct evaluation *run)
{
    int64_t exits = run->held_out.exits;
    printf("%" PRId64 " exits, fitted to %" PRId64 " samples and tested on %" PRId64 " others\n",
           exits, run->fitted, run->held_out.samples);
    frontiers_print(&run->frontiers);
    const char *heading = "\nEEFP score at each exit but the last:\n";
    for (segue_exit_rule rule = 0; rule < SEGUE_EXIT_RULES; rule++) {
        if (!has_scores(&run->rules[rule], exits))
            continue;
        printf("%s%-12s", heading, segue_exit_rule_name(rule));
        heading = "";
        for (int64_t exit = 0; exit + 1 < exits; exit++)
            if (isnan(run->rules[rule].eefp[exit]))
                printf("  %6s", "-");
            else
                printf("  %.4f", run->rules[rule].eefp[exit]);
        putchar('\n');
    }
}

static json_t *json_report(const struct evaluation *run)
{
    int64_t exits = run->held_out.exits;
    json_t *scores = json_object();
    for (segue_exit_rule rule = 0; rule < SEGUE_EXIT_RULES; rule++)
        if (has_scores(&run->rules[rule], exits))
            json_object_set_new(scores, segue_exit_rule_name(rule),
                                numbers_as_json(run->rules[rule].eefp, exits));
    json_t *report =
        json_pack("{sI sI sI so}", "exits", (json_int_t)exits, "fitted", (json_int_t)run->fitted,
                  "held_out", (json_int_t)run->held_out.samples, "eefp", scores);
    frontiers_add_json(&run->frontiers, report);
    return report;
}

int run_exit_eval(const struct invocation *call)
{
    struct evaluation *run = allocate(1, sizeof *run);
    struct exit_setup *setup = &run->setup;
    struct split_choices choices = {0};
    const struct command_option options[] = {
        at_option(&run->frontiers),
        plot_option(&run->frontiers),
        hold_out_option(&choices),
        in_order_option(&choices),
        {"test-logits", "FILE", "evaluate on this log, and fit to all of the other",
         .text = &run->test_files.logits},
        {"test-labels", "FILE", "its labels", .text = &run->test_files.labels},
    };
    exit_setup_parse(setup, NEEDS_FITTER, call, options, COUNT_OF(options));
    if (run->test_files.logits ? choices.share || choices.in_order : run->test_files.labels != NULL)
        fail_usage(
            "--test-logits goes with --test-labels, and not with --hold-out or --no-shuffle");

    exit_setup_read(setup);
    choices.seed = setup->params.seed;
    if (run->test_files.logits)
        read_test(run);
    else
        hold_out(run, &choices);
    frontiers_begin(&run->frontiers);
    exit_setup_fitter(setup, run->fitted);
    add_frontiers(run);
    frontiers_complete(&run->frontiers, file_name(setup->files.logits), USUAL_SHARES,
                       COUNT_OF(USUAL_SHARES), setup->costs[setup->log.exits - 1]);
    if (setup->json)
        print_json(json_report(run));
    else
        print_report(run);
    exit_log_free(&run->test);
    exit_setup_free(setup);
    frontiers_free(&run->frontiers);
    free(run);
    return EXIT_SUCCESS;
}
