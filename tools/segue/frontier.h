/* Cost-accuracy frontiers of several policies, as a table, as JSON and as an SVG plot. */
#ifndef SEGUE_TOOL_FRONTIER_H
#define SEGUE_TOOL_FRONTIER_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

struct frontier_point {
    double cost, accuracy;
    double setting;    /* such as its lambda, or NaN */
    const char *label; /* or NULL */
};

enum frontier_style {
    FRONTIER_CURVE,
    FRONTIER_BOUND, /* a curve that no policy can reach */
    FRONTIER_DOTS,  /* labelled points with nothing between them, such as single models */
};

struct frontier {
    const char *name;
    enum frontier_style style;
    const char *setting; /* the JSON key of the points' settings, or NULL */
    struct frontier_point *points;
    size_t count; /* at least 1 */
};

struct frontiers {
    const struct frontier *items;
    size_t count;
    const double *budgets; /* the costs at which they are compared */
    size_t budget_count;
};

/* Orders the points by cost and drops repeats, as the calls below expect of a curve. Points that
 * others beat stay, since dropping them would be tuning on the held-out rows. */
void frontier_sort(struct frontier *frontier);

/* On a curve, that of choosing at random between the two neighbouring points; of dots, that of the
 * best within the budget. NaN below the cheapest point. */
double frontier_accuracy_at(const struct frontier *frontier, double budget);

/* A row for each budget and a column for each curve, then the dots. */
void frontiers_print(const struct frontiers *frontiers);

/* Adds "budgets", and "frontiers": {NAME: {"accuracy_at_budgets", "points"}}. */
void frontiers_add_json(const struct frontiers *frontiers, json_t *report);

void frontiers_draw(const struct frontiers *frontiers, FILE *file, const char *title,
                    const char *cost_label);

#endif
