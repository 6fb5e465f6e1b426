/* A run held against a saved one. */
#ifndef SEGUE_TOOL_BENCH_COMPARISON_H
#define SEGUE_TOOL_BENCH_COMPARISON_H

#include "grid.h"

struct comparison {
    const char *path;
    struct run saved;
    struct grid grid;
    int partners[MAX_RUN_DEVICES]; /* the saved device of each present one, or -1 */
};

/* Reads the saved run. `part` may be NULL, for all. */
struct comparison *comparison_open(const char *path, const char *part);

/* NULL is ignored. */
void comparison_close(struct comparison *comparison);

/* Pairs the devices, and gives each row that has a counterpart the member `saved`: that one's
 * `device` and `ms`, the `ratio` of the times, and the `change`: "slower", "faster" or "none". */
void compare(struct comparison *comparison, const struct run *run, const struct grid *grid);

#endif
