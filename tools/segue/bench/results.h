/* What becomes of a benchmark's results: the files, the comparison and the report. */
#ifndef SEGUE_TOOL_BENCH_RESULTS_H
#define SEGUE_TOOL_BENCH_RESULTS_H

#include "command.h"
#include "comparison.h"
#include "staging.h"

struct results {
    const char *out, *svg, *compare;
    bool json;
    struct run run;
    struct grid grid;              /* once they are published */
    struct comparison *comparison; /* NULL without --compare */
    struct staged_files files;
    FILE *out_file, *svg_file;
};

#define RESULTS_OPTIONS(results)                                                                   \
    {"out", "FILE", "save the run, as JSON", .text = &(results).out},                              \
        {"svg", "FILE", "draw the times", .text = &(results).svg},                                 \
        {"compare", "FILE", "a saved run, to compare with", .text = &(results).compare},           \
        json_option(&(results).json)

/* Refuses a bad file before any time is spent, and must precede the opening of a device. It begins
 * an empty run, unless there is one already. `part` may be NULL, for all. */
void results_begin(struct results *results, const char *part);

/* Compares, and replaces the files. */
void results_publish(struct results *results);

/* The rows as JSON, or the table of cases and devices. */
void results_print(const struct results *results);

void results_end(struct results *results);

/* The two views of a run. `comparison` may be NULL. */
void print_summary_table(const struct run *run, const struct grid *grid,
                         const struct comparison *comparison);
void draw_chart(FILE *file, const struct run *run, const struct grid *grid,
                const struct comparison *comparison);

/* The cases and devices that only one of the runs has. */
void print_unmatched(FILE *stream, const struct run *run, const struct grid *grid,
                     const struct comparison *comparison);

#endif
