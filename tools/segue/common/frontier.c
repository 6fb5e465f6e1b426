#include "frontier.h"

#include "arrays.h"
#include "json_output.h"
#include "plot.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_COLUMN_WIDTH = 7 };

/* Okabe and Ito's, which colour-blind readers can tell apart. */
static const uint32_t COLOURS[] = {0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7,
                                   0xe69f00, 0x56b4e9, 0x000000, 0xf0e442};
static const struct stroke BOUND = {0xb0b0b0, 1.2}, DOT = {0x333333, 8};

_Static_assert(SEGUE_CASCADE_MAX_NODES >= SEGUE_CASCADE_POINTS, "a curve's points must fit");

struct command_option at_option(struct frontiers *frontiers)
{
    return (struct command_option){"at", "COST",
                                   "a mean cost at which to compare the policies; may be repeated",
                                   .list = &frontiers->wanted};
}

struct command_option plot_option(struct frontiers *frontiers)
{
    return (struct command_option){"plot", "SVG", "draw the frontiers", .text = &frontiers->plot};
}

void frontiers_begin(struct frontiers *frontiers)
{
    frontiers->budget_count = frontiers->wanted.count;
    if (frontiers->budget_count)
        frontiers->budgets = allocate((int64_t)frontiers->budget_count, sizeof(double));
    for (size_t i = 0; i < frontiers->budget_count; i++)
        frontiers->budgets[i] = parse_up_to("at", frontiers->wanted.items[i], DBL_MAX);
    if (frontiers->plot)
        staged_files_add(&frontiers->files, frontiers->plot);
}

void frontiers_free(struct frontiers *frontiers)
{
    free(frontiers->wanted.items);
    free(frontiers->budgets);
}

static int compare_points(const void *first, const void *second)
{
    const struct frontier_point *a = first, *b = second;
    if (a->cost != b->cost)
        return a->cost < b->cost ? -1 : 1;
    if (a->accuracy != b->accuracy)
        return a->accuracy < b->accuracy ? -1 : 1;
    return (a->lambda > b->lambda) - (a->lambda < b->lambda);
}

/* Drops repeats. Points that others beat stay, as dropping them would tune on the held-out rows. */
static void sort_points(struct frontier *frontier)
{
    struct frontier_point *points = frontier->points;
    qsort(points, frontier->count, sizeof *points, compare_points);
    size_t kept = 1;
    for (size_t i = 1; i < frontier->count; i++)
        if (points[i].cost != points[kept - 1].cost ||
            points[i].accuracy != points[kept - 1].accuracy)
            points[kept++] = points[i];
    frontier->count = kept;
}

static struct frontier *add_frontier(struct frontiers *frontiers, const char *name,
                                     enum frontier_style style)
{
    assert(frontiers->count < MAX_FRONTIERS);
    frontiers->items[frontiers->count] = (struct frontier){name, .style = style};
    return &frontiers->items[frontiers->count++];
}

void frontiers_add_curve(struct frontiers *frontiers, const char *name, enum frontier_style style,
                         const segue_cascade_point points[SEGUE_CASCADE_POINTS], bool labelled)
{
    struct frontier *curve = add_frontier(frontiers, name, style);
    for (const segue_cascade_point *at = points; at < points + SEGUE_CASCADE_POINTS; at++)
        curve->points[curve->count++] =
            (struct frontier_point){at->outcome.cost, at->outcome.accuracy, at->lambda,
                                    labelled ? segue_cascade_kind_name(at->kind) : NULL};
    sort_points(curve);
}

void frontiers_add_single(struct frontiers *frontiers, const char *label,
                          segue_cascade_outcome outcome)
{
    struct frontier *dots = &frontiers->items[frontiers->count - 1];
    if (dots->style != FRONTIER_DOTS)
        dots = add_frontier(frontiers, "single", FRONTIER_DOTS);
    dots->points[dots->count++] =
        (struct frontier_point){outcome.cost, outcome.accuracy, .label = label};
}

/* On a curve, that of choosing at random between the two neighbouring points; of dots, that of the
 * best within the budget. NaN below the cheapest point. */
static double frontier_accuracy_at(const struct frontier *frontier, double budget)
{
    const struct frontier_point *points = frontier->points;
    bool dots = frontier->style == FRONTIER_DOTS;
    double accuracy = NAN;
    for (size_t i = 0; i < frontier->count; i++) {
        /* A mean of equal costs may round to just above them. */
        if (points[i].cost <= budget * (1 + 1e-9))
            accuracy = dots ? fmax(accuracy, points[i].accuracy) : points[i].accuracy;
        else if (!dots && i > 0 && points[i - 1].cost < budget)
            accuracy += (points[i].accuracy - accuracy) * (budget - points[i - 1].cost) /
                        (points[i].cost - points[i - 1].cost);
    }
    return accuracy;
}

static int column_width(const struct frontier *frontier)
{
    size_t length = strlen(frontier->name);
    return length > LEAST_COLUMN_WIDTH ? (int)length : LEAST_COLUMN_WIDTH;
}

void frontiers_print(const struct frontiers *frontiers)
{
    const struct frontier *begin = frontiers->items, *end = begin + frontiers->count;
    printf("accuracy in %% at each mean cost:\n%10s", "cost");
    for (const struct frontier *curve = begin; curve < end; curve++)
        if (curve->style != FRONTIER_DOTS)
            printf("  %*s", column_width(curve), curve->name);
    putchar('\n');
    for (size_t b = 0; b < frontiers->budget_count; b++) {
        printf("%10.4g", frontiers->budgets[b]);
        for (const struct frontier *curve = begin; curve < end; curve++) {
            if (curve->style == FRONTIER_DOTS)
                continue;
            double accuracy = frontier_accuracy_at(curve, frontiers->budgets[b]);
            if (isnan(accuracy))
                printf("  %*s", column_width(curve), "-");
            else
                printf("  %*.2f", column_width(curve), 100 * accuracy);
        }
        putchar('\n');
    }
    for (const struct frontier *dots = begin; dots < end; dots++) {
        if (dots->style != FRONTIER_DOTS)
            continue;
        printf("\n%10s  accuracy  %s\n", "cost", dots->name);
        for (size_t i = 0; i < dots->count; i++)
            printf("%10.4g  %8.2f  %s\n", dots->points[i].cost, 100 * dots->points[i].accuracy,
                   dots->points[i].label);
    }
}

static json_t *point_json(const struct frontier *frontier, const struct frontier_point *point)
{
    json_t *json = json_pack("{sf sf}", "cost", point->cost, "accuracy", point->accuracy);
    if (frontier->style != FRONTIER_DOTS)
        json_object_set_new(json, "lambda", json_number_or_null(point->lambda));
    if (point->label)
        json_object_set_new(json, "label", json_string(point->label));
    return json;
}

void frontiers_add_json(const struct frontiers *frontiers, json_t *report)
{
    json_t *all = json_object();
    for (size_t f = 0; f < frontiers->count; f++) {
        const struct frontier *frontier = &frontiers->items[f];
        json_t *accuracies = json_array(), *points = json_array();
        for (size_t b = 0; b < frontiers->budget_count; b++)
            json_array_append_new(accuracies, json_number_or_null(frontier_accuracy_at(
                                                  frontier, frontiers->budgets[b])));
        for (size_t i = 0; i < frontier->count; i++)
            json_array_append_new(points, point_json(frontier, &frontier->points[i]));
        json_object_set_new(
            all, frontier->name,
            json_pack("{so so}", "accuracy_at_budgets", accuracies, "points", points));
    }
    json_object_set_new(report, "budgets",
                        numbers_as_json(frontiers->budgets, (int64_t)frontiers->budget_count));
    json_object_set_new(report, "frontiers", all);
}

static void draw_frontier(struct plot *plot, const struct frontier *frontier, struct stroke stroke)
{
    double x[COUNT_OF(frontier->points)], y[COUNT_OF(frontier->points)];
    for (size_t i = 0; i < frontier->count; i++) {
        x[i] = frontier->points[i].cost;
        y[i] = 100 * frontier->points[i].accuracy;
        if (frontier->style != FRONTIER_DOTS)
            continue;
        plot_line(plot, &x[i], &y[i], 1, stroke);
        plot_label(plot, x[i], y[i], frontier->points[i].label);
    }
    if (frontier->style == FRONTIER_DOTS) {
        plot_legend_dot(plot, stroke, frontier->name);
    } else {
        plot_line(plot, x, y, frontier->count, stroke);
        plot_legend_line(plot, stroke, frontier->name);
    }
}

static void draw(const struct frontiers *frontiers, FILE *file, const char *title)
{
    const struct frontier *begin = frontiers->items, *end = begin + frontiers->count;
    struct axis x = axis_named("mean cost"), y = axis_named("held-out accuracy (%)");
    for (const struct frontier *frontier = begin; frontier < end; frontier++)
        for (size_t i = 0; i < frontier->count; i++) {
            axis_include(&x, &frontier->points[i].cost, 1);
            axis_include(&y, &(double){100 * frontier->points[i].accuracy}, 1);
        }
    struct plot plot = plot_begin(file, title, x, y);
    size_t curves = 0;
    for (const struct frontier *frontier = begin; frontier < end; frontier++) {
        struct stroke stroke = frontier->style == FRONTIER_DOTS ? DOT : BOUND;
        /* The first is the thickest, so that it shows under one that follows the same path. */
        if (frontier->style == FRONTIER_CURVE) {
            stroke = (struct stroke){COLOURS[curves % COUNT_OF(COLOURS)], curves ? 1.5 : 4};
            curves++;
        }
        draw_frontier(&plot, frontier, stroke);
    }
    plot_end(&plot);
}

void frontiers_complete(struct frontiers *frontiers, const char *title, const double *shares,
                        size_t count, double cost)
{
    if (!frontiers->budgets) {
        frontiers->budget_count = count;
        frontiers->budgets = allocate((int64_t)count, sizeof(double));
        for (size_t i = 0; i < count; i++)
            frontiers->budgets[i] = shares[i] * cost;
    }
    if (frontiers->plot)
        draw(frontiers, staged_stream(frontiers->files.items), title);
    staged_files_publish(&frontiers->files);
}
