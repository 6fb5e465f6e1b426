/* Cost-accuracy frontiers of several policies, as a table, as JSON and as an SVG plot. */
#ifndef SEGUE_TOOL_FRONTIER_H
#define SEGUE_TOOL_FRONTIER_H

#include "command.h"
#include "staging.h"

#include <jansson.h>
#include <segue/cascade.h>

enum { MAX_FRONTIERS = 12 };

struct frontier_point {
    double cost, accuracy, lambda;
    const char *label; /* or NULL */
};

enum frontier_style {
    FRONTIER_CURVE,
    FRONTIER_BOUND, /* a curve that no policy can pass */
    FRONTIER_DOTS,  /* single models, with nothing between them */
};

struct frontier {
    const char *name;
    enum frontier_style style;
    size_t count;
    struct frontier_point points[SEGUE_CASCADE_MAX_NODES];
};

/* The zero value is empty. Names and labels are not copied. */
struct frontiers {
    struct text_list wanted;
    const char *plot;
    struct staged_files files;
    double *budgets; /* the costs at which they are compared */
    size_t budget_count, count;
    struct frontier items[MAX_FRONTIERS];
};

struct command_option at_option(struct frontiers *frontiers);
struct command_option plot_option(struct frontiers *frontiers);

/* Checks those options, once the inputs are read and before the work. */
void frontiers_begin(struct frontiers *frontiers);

/* `labelled` gives each point the name of its kind. */
void frontiers_add_curve(struct frontiers *frontiers, const char *name, enum frontier_style style,
                         const segue_cascade_point points[SEGUE_CASCADE_POINTS], bool labelled);

/* These come after the curves. The label is UTF-8. */
void frontiers_add_single(struct frontiers *frontiers, const char *label,
                          segue_cascade_outcome outcome);

/* Writes the plot, if one is wanted. Without --at, the budgets become these shares of `cost`. */
void frontiers_complete(struct frontiers *frontiers, const char *title, const double *shares,
                        size_t count, double cost);

/* A row for each budget and a column for each curve, then the singles. */
void frontiers_print(const struct frontiers *frontiers);

/* Adds "budgets", and "frontiers": {NAME: {"accuracy_at_budgets", "points"}}. */
void frontiers_add_json(const struct frontiers *frontiers, json_t *report);

void frontiers_free(struct frontiers *frontiers);

#endif
