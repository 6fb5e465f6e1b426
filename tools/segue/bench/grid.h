/* A run's rows, arranged as a line for each case and a column for each device. */
#ifndef SEGUE_TOOL_BENCH_GRID_H
#define SEGUE_TOOL_BENCH_GRID_H

#include "run.h"

struct line {
    const char *part;
    char *shape;                   /* its name, if any, and its sizes */
    char *work;                    /* the operation and its variant, such as "train fp32 causal" */
    char *key;                     /* the same for one case in every run */
    json_t *rows[MAX_RUN_DEVICES]; /* by the run's devices; NULL where there is none */
};

struct grid {
    struct line *lines;
    size_t line_count, device_count;
    json_t *places; /* of the lines, by their keys */
};

/* The run must outlast it. */
struct grid grid_of(const struct run *run);
void grid_destroy(struct grid *grid);

/* NULL if there is none. */
const struct line *grid_find(const struct grid *grid, const char *key);

bool grid_begins_part(const struct grid *grid, size_t line);

double row_ms(const json_t *row);

/* Three digits or more, without an exponent. */
struct figure {
    char text[32];
};
struct figure figure_of(double value);

#endif
