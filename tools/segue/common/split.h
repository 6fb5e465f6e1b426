/* Setting some rows of a log aside, to evaluate on what fitting never saw. */
#ifndef SEGUE_TOOL_SPLIT_H
#define SEGUE_TOOL_SPLIT_H

#include "command.h"

/* The zero value holds out a shuffled half. */
struct split_choices {
    const char *share;
    bool in_order;
    uint64_t seed;
};

struct command_option hold_out_option(struct split_choices *choices);
struct command_option in_order_option(struct split_choices *choices);

struct split {
    int64_t *rows; /* those to fit to, then those held out; to be freed */
    int64_t fitted, held_out;
};

/* Fails, naming `path`, unless `least_fitted` rows are left to fit to and one is held out. */
struct split split_rows(const struct split_choices *choices, const char *path, int64_t rows,
                        int64_t least_fitted);

/* A copy, to be freed, of an array with its rows in the split's order. */
void *split_arrange(const struct split *split, const void *array, size_t row_bytes);

#endif
