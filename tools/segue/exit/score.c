/* segue exit score */
#include "arrays.h"
#include "device.h"
#include "json_output.h"
#include "report.h"
#include "setup.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { ACCURACY, ECE, EEFP, TEMPERATURE, COLUMNS };

static const char *const KEYS[COLUMNS] = {"accuracy", "ece", "eefp", "temperature"};

static void print_scores(double table[COLUMNS][SEGUE_EXIT_MAX_EXITS], int columns, int64_t exits)
{
    fputs("exit", stdout);
    for (int column = 0; column < columns; column++)
        printf("  %11s", KEYS[column]);
    for (int64_t exit = 0; exit < exits; exit++) {
        printf("\n%4" PRId64, exit);
        for (int column = 0; column < columns; column++)
            if (isnan(table[column][exit]))
                printf("  %11s", "-");
            else
                printf("  %11.4f", table[column][exit]);
    }
    putchar('\n');
}

int run_exit_score(const struct invocation *call)
{
    struct exit_setup setup = {0};
    bool calibrate = false;
    const char *given = NULL;
    const struct command_option options[] = {
        {"temperatures", "LIST", "divide each exit's logits by these first", .text = &given},
        {"calibrate", NULL, "or by those that suit this log best", .flag = &calibrate},
    };
    exit_setup_parse(&setup, NEEDS_LOG, call, options, COUNT_OF(options));
    if (given && calibrate)
        fail_usage("give --temperatures LIST or --calibrate, but not both");
    exit_setup_read(&setup);

    const segue_exit_log *log = &setup.log;
    const char *path = setup.files.logits;
    double table[COLUMNS][SEGUE_EXIT_MAX_EXITS];
    double *temperatures = given || calibrate ? table[TEMPERATURE] : NULL;
    segue_exit_scores scores[SEGUE_EXIT_MAX_EXITS];
    segue_error error;
    if (given)
        read_numbers("temperatures", given, (int32_t)log->exits, "one for each exit", temperatures);
    if (calibrate)
        check_on(path, segue_exit_calibrate(log, temperatures, &error), &error);
    check_on(path, segue_exit_score(log, temperatures, scores, &error), &error);
    for (int64_t exit = 0; exit < log->exits; exit++) {
        table[ACCURACY][exit] = scores[exit].accuracy;
        table[ECE][exit] = scores[exit].ece;
        table[EEFP][exit] = scores[exit].eefp;
    }

    int columns = temperatures ? COLUMNS : TEMPERATURE;
    if (setup.json) {
        json_t *report = json_object();
        for (int column = 0; column < columns; column++)
            json_object_set_new(report, KEYS[column], numbers_as_json(table[column], log->exits));
        print_json(report);
    } else {
        print_scores(table, columns, log->exits);
    }
    exit_setup_free(&setup);
    return EXIT_SUCCESS;
}
