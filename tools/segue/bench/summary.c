/* A run as text: a column for each device, what was skipped, and what a comparison left over. */
#include "results.h"

#include <stdlib.h>
#include <string.h>

enum { MS_WIDTH = 10, RATIO_WIDTH = 8, CHANGE_WIDTH = 7 };

struct widths {
    int part, shape, work;
};

static void widen(int *width, const char *text)
{
    if (strlen(text) > (size_t)*width)
        *width = (int)strlen(text);
}

static struct widths measure(const struct grid *grid)
{
    struct widths widths = {sizeof "part", sizeof "shape", sizeof "op"};
    for (const struct line *line = grid->lines; line < grid->lines + grid->line_count; line++) {
        widen(&widths.part, line->part);
        widen(&widths.shape, line->shape);
        widen(&widths.work, line->work);
    }
    return widths;
}

static void print_labels(FILE *stream, struct widths widths, const char *part, const char *shape,
                         const char *work)
{
    fprintf(stream, "%-*s  %-*s  %-*s", widths.part, part, widths.shape, shape, widths.work, work);
}

static void print_device(FILE *stream, const char *before, const struct run *run, size_t device)
{
    char *text = run_describe_device(run, device);
    fprintf(stream, "%s%s\n", before, text);
    free(text);
}

static const char *id_of(const struct run *run, size_t device)
{
    return text_member(json_array_get(run->devices, device), "device");
}

static void print_heading(const struct run *run, const struct comparison *comparison)
{
    printf("Segue %s%s%s. Median milliseconds.\n", run->version, *run->date ? ", " : "", run->date);
    if (comparison)
        printf("A ratio is the time over that in %s, of Segue %s%s%s.\n", comparison->path,
               comparison->saved.version, *comparison->saved.date ? ", " : "",
               comparison->saved.date);
    for (size_t device = 0; device < json_array_size(run->devices); device++) {
        print_device(stdout, "  ", run, device);
        if (comparison && comparison->partners[device] >= 0)
            print_device(stdout, "    against ", &comparison->saved,
                         (size_t)comparison->partners[device]);
    }
    putchar('\n');
}

static const char *change_of(const json_t *row)
{
    return text_member(json_object_get(row, "saved"), "change");
}

/* `owed` is the blank space before it, which is not printed at the end of a line. */
static void print_cell(const json_t *row, bool compared, int *owed)
{
    printf(" %*s", *owed + MS_WIDTH, row ? figure_of(row_ms(row)).text : "-");
    *owed = compared ? RATIO_WIDTH + CHANGE_WIDTH : 0;
    const json_t *ratio = json_object_get(json_object_get(row, "saved"), "ratio");
    if (!ratio)
        return;
    printf(" %*s", RATIO_WIDTH - 1, figure_of(json_real_value(ratio)).text);
    *owed = CHANGE_WIDTH;
    if (strcmp(change_of(row), "none") != 0)
        *owed -= printf(" %s", change_of(row));
}

static void print_lines(const struct run *run, const struct grid *grid, bool compared)
{
    struct widths widths = measure(grid);
    print_labels(stdout, widths, "part", "shape", "op");
    for (size_t device = 0; device < grid->device_count; device++) {
        printf(" %*s", MS_WIDTH + (compared && device) * CHANGE_WIDTH, id_of(run, device));
        if (compared)
            printf("%*s", RATIO_WIDTH, "ratio");
    }
    putchar('\n');
    for (size_t i = 0; i < grid->line_count; i++) {
        const struct line *line = &grid->lines[i];
        print_labels(stdout, widths, line->part, line->shape, line->work);
        int owed = 0;
        for (size_t device = 0; device < grid->device_count; device++)
            print_cell(line->rows[device], compared, &owed);
        putchar('\n');
    }
}

/* By reason, then by case, with the devices together. */
static void print_skipped(const struct run *run)
{
    json_t *reasons = json_object(), *entry, *cases, *devices;
    size_t index;
    const char *reason, *title;
    json_array_foreach (run->skipped, index, entry) {
        reason = text_member(entry, "reason");
        title = text_member(entry, "case");
        if (!(cases = json_object_get(reasons, reason)))
            json_object_set_new(reasons, reason, cases = json_object());
        if (!(devices = json_object_get(cases, title)))
            json_object_set_new(cases, title, devices = json_array());
        json_array_append(devices, entry);
    }
    json_object_foreach (reasons, reason, cases) {
        printf("\nNot timed: %s\n", reason);
        json_object_foreach (cases, title, devices) {
            printf("  %s on", title);
            json_array_foreach (devices, index, entry)
                printf("%s %s", index ? "," : "", text_member(entry, "device"));
            putchar('\n');
        }
    }
    json_decref(reasons);
}

static size_t count_changes(const struct run *run, const char *change)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(run->rows); i++)
        count += strcmp(change_of(json_array_get(run->rows, i)), change) == 0;
    return count;
}

void print_summary_table(const struct run *run, const struct grid *grid,
                         const struct comparison *comparison)
{
    print_heading(run, comparison);
    print_lines(run, grid, comparison);
    if (comparison)
        printf("\n%zu slower, %zu faster and %zu within the noise.\n", count_changes(run, "slower"),
               count_changes(run, "faster"), count_changes(run, "none"));
    print_skipped(run);
}

/* One of the two runs. `partners` has the other's device for each of its own, or -1. */
struct side {
    const char *name;
    const struct run *run;
    const struct grid *grid;
    const int *partners;
};

static void announce(FILE *stream, struct side side, bool *announced)
{
    if (!*announced)
        fprintf(stream, "\nOnly in %s:\n", side.name);
    *announced = true;
}

static void print_only_in(FILE *stream, struct side side, const struct grid *other)
{
    const struct grid *grid = side.grid;
    struct widths widths = measure(grid);
    bool announced = false;
    for (size_t device = 0; device < grid->device_count; device++) {
        if (side.partners[device] < 0) {
            announce(stream, side, &announced);
            print_device(stream, "  everything on ", side.run, device);
        }
    }
    for (const struct line *line = grid->lines; line < grid->lines + grid->line_count; line++) {
        const struct line *twin = grid_find(other, line->key);
        size_t listed = 0;
        for (size_t device = 0; device < grid->device_count; device++) {
            int partner = side.partners[device];
            if (!line->rows[device] || partner < 0 || (twin && twin->rows[partner]))
                continue;
            announce(stream, side, &announced);
            if (listed++ == 0) {
                fputs("  ", stream);
                print_labels(stream, widths, line->part, line->shape, line->work);
            }
            fprintf(stream, "  %s", id_of(side.run, device));
        }
        fputs(listed ? "\n" : "", stream);
    }
}

void print_unmatched(FILE *stream, const struct run *run, const struct grid *grid,
                     const struct comparison *comparison)
{
    int partners[MAX_RUN_DEVICES];
    for (size_t device = 0; device < MAX_RUN_DEVICES; device++)
        partners[device] = -1;
    for (size_t device = 0; device < grid->device_count; device++)
        if (comparison->partners[device] >= 0)
            partners[comparison->partners[device]] = (int)device;
    print_only_in(stream, (struct side){"this run", run, grid, comparison->partners},
                  &comparison->grid);
    print_only_in(stream,
                  (struct side){comparison->path, &comparison->saved, &comparison->grid, partners},
                  grid);
}
