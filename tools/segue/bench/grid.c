#include "grid.h"

#include "arrays.h"
#include "report.h"
#include "text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The members that tell apart the rows of one operation and shape. */
static const char *const VARIANT_KEYS[] = {"options", "precision", "family", "mode",
                                           "signal",  "topology",  "policy", "rule"};

static char *describe_work(const json_t *row)
{
    char *work = format_text("%s", text_member(row, "op"));
    for (size_t i = 0; i < COUNT_OF(VARIANT_KEYS); i++) {
        const char *word = text_member(row, VARIANT_KEYS[i]);
        char *longer = format_text("%s%s%s", work, *word ? " " : "", word);
        free(work);
        work = longer;
    }
    return work;
}

/* `seen` counts each device's rows of each case, as two problems may have one shape. */
static struct line line_for(const json_t *row, json_t *seen)
{
    struct line line = {.part = text_member(row, "part"), .work = describe_work(row)};
    const char *name = text_member(row, "name");
    char *sizes = json_dumps(json_object_get(row, "shape"), JSON_COMPACT | JSON_EMBED);
    if (!sizes)
        fail("out of host memory");
    line.shape = format_text("%s%s%s", name, *name ? " " : "", sizes);

    char *on_device =
        format_text("%s\n%s\n%s\n%s", text_member(row, "device"), line.part, sizes, line.work);
    json_int_t earlier = json_integer_value(json_object_get(seen, on_device));
    json_object_set_new(seen, on_device, json_integer(earlier + 1));
    line.key = format_text("%s\n%" JSON_INTEGER_FORMAT, strchr(on_device, '\n'), earlier);
    free(on_device);
    free(sizes);
    return line;
}

static void free_line(struct line *line)
{
    free(line->shape);
    free(line->work);
    free(line->key);
}

struct grid grid_of(const struct run *run)
{
    struct grid grid = {allocate((int64_t)json_array_size(run->rows), sizeof *grid.lines), 0,
                        json_array_size(run->devices), json_object()};
    json_t *seen = json_object(), *row;
    size_t index;
    json_array_foreach (run->rows, index, row) {
        struct line line = line_for(row, seen);
        const json_t *known = json_object_get(grid.places, line.key);
        size_t place = known ? (size_t)json_integer_value(known) : grid.line_count++;
        if (known) {
            free_line(&line);
        } else {
            grid.lines[place] = line;
            json_object_set_new(grid.places, line.key, json_integer((json_int_t)place));
        }
        grid.lines[place].rows[run_find_device(run, text_member(row, "device"))] = row;
    }
    json_decref(seen);
    return grid;
}

void grid_destroy(struct grid *grid)
{
    for (size_t i = 0; i < grid->line_count; i++)
        free_line(&grid->lines[i]);
    free(grid->lines);
    json_decref(grid->places);
}

const struct line *grid_find(const struct grid *grid, const char *key)
{
    const json_t *place = json_object_get(grid->places, key);
    return place ? &grid->lines[json_integer_value(place)] : NULL;
}

bool grid_begins_part(const struct grid *grid, size_t line)
{
    return line == 0 || strcmp(grid->lines[line].part, grid->lines[line - 1].part) != 0;
}

double row_ms(const json_t *row)
{
    return json_number_value(json_object_get(row, "ms"));
}

struct figure figure_of(double value)
{
    struct figure figure;
    int decimals = (int)fmin(fmax(2 - floor(log10(value)), 0), 12);
    snprintf(figure.text, sizeof figure.text, "%.*f", decimals, value);
    return figure;
}
