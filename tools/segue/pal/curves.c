#include "curves.h"

#include "arrays.h"
#include "report.h"
#include "table.h"
#include "text.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MICROMAG "MicroMag"

static const char *const STARTS[] = {[SEGUE_START_LOW] = "low",
                                     [SEGUE_START_HIGH] = "high",
                                     [SEGUE_START_DEMAGNETISED] = "demagnetised"};

static double *copy_numbers(const double *numbers, size_t count)
{
    return memcpy(allocate((int64_t)count, sizeof *numbers), numbers, count * sizeof *numbers);
}

static void add_curve(struct curves *curves, const double *x, const double *y, size_t length,
                      segue_start start)
{
    if (curves->count == 0)
        curves->start = start;
    if (curves->count == curves->capacity) {
        curves->capacity = 2 * curves->capacity + 1;
        segue_record *records = allocate((int64_t)curves->capacity, sizeof *records);
        for (size_t i = 0; i < curves->count; i++)
            records[i] = curves->records[i];
        free(curves->records);
        curves->records = records;
    }
    curves->records[curves->count++] = (segue_record){
        copy_numbers(x, length), y ? copy_numbers(y, length) : NULL, (int64_t)length, start};
    curves->samples += length;
}

static void name_columns(struct curves *curves, const char *x, const char *y, const char *curve)
{
    if (curves->x_name)
        return;
    curves->x_name = printable_text(x);
    curves->y_name = printable_text(y);
    curves->curve_name = printable_text(curve);
}

/* Tables */

/* To be freed. One without a name is known by its place, which holds for tables as wide. */
static char *column_name(const struct table *table, size_t column)
{
    const char *name = table_name(table, column);
    return *name || column == NO_COLUMN
               ? format_text("%s", name)
               : format_text("column %zu of %zu", column + 1, table->columns);
}

static size_t named_column(const struct table *table, const struct curve_choices *choices,
                           const char *option, const char *choice)
{
    if (choice)
        return table_choose(table, option, choice);
    const char *name = segue_notes_find(choices->remembered, option);
    size_t found = name && *name ? table_find(table, name) : NO_COLUMN;
    for (size_t i = 0; name && i < table->columns && found == NO_COLUMN; i++) {
        char *own = column_name(table, i);
        found = strcmp(own, name) == 0 ? i : NO_COLUMN;
        free(own);
    }
    return found;
}

struct columns {
    size_t x, y, curve;
};

/* The columns that were not named stand in, in their order, if they are just enough. */
static struct columns choose_columns(const struct table *table, const struct curve_choices *choices)
{
    struct columns named = {named_column(table, choices, "x", choices->x),
                            named_column(table, choices, "y", choices->y),
                            named_column(table, choices, "curve", choices->curve)};
    size_t others[2], count = 0;
    for (size_t i = 0; i < table->columns; i++) {
        bool blank = !*table_name(table, i) && !*table_field(table, 0, i) &&
                     !*table_field(table, table->count - 1, i);
        if (!blank && i != named.x && i != named.y && i != named.curve && count++ < 2)
            others[count - 1] = i;
    }
    bool needs_x = named.x == NO_COLUMN, needs_y = named.y == NO_COLUMN;
    if (needs_x && needs_y && count == 2) {
        if (table->header_count)
            note("%s: taking '%.40s' as the input and '%.40s' as the output", table->rows.path,
                 table_name(table, others[0]), table_name(table, others[1]));
        return (struct columns){others[0], others[1], named.curve};
    }
    /* A model's name for its output does not show that the other column is its input. */
    if (needs_x && count == 1 && (needs_y || choices->y))
        named.x = others[0];
    else if (needs_y && count == 1 && !choices->predicting)
        named.y = others[0];
    if (named.x == NO_COLUMN || (named.y == NO_COLUMN && !choices->predicting))
        table_reject(table, "choose the input's column with --x and the output's with --y");
    if (named.x == named.y || named.x == named.curve)
        table_reject(table, "the input's column is also that of --y or --curve");
    return named;
}

/* A slip in a name would split a curve, so the signs of one are reported. */
static size_t find_curve_end(const struct table *table, size_t column, size_t first, json_t *seen)
{
    const char *path = table->rows.path, *name = table_field(table, first, column);
    size_t line = table->data[first].line, end = first + 1;
    if (json_object_get(seen, name))
        fail("%s, line %zu: curve '%.40s' comes back after another; expected each curve's rows "
             "together",
             path, line, name);
    json_object_set_new_nocheck(seen, name, json_true());
    for (; end < table->count; end++) {
        /* The name may be written on the first row alone. */
        const char *other = table_field(table, end, column);
        if (*other && strcasecmp(other, name) != 0)
            break;
    }
    if (end == first + 1 && table->count > 1)
        note("%s, line %zu: curve '%.40s' has only one row", path, line, name);
    return end;
}

static void read_table(struct curves *curves, const char *path, const char *text,
                       const struct curve_choices *choices, segue_start start)
{
    struct table table = table_parse(path, text);
    struct columns columns = choose_columns(&table, choices);
    double *x = table_numbers(&table, columns.x);
    double *y = columns.y == NO_COLUMN ? NULL : table_numbers(&table, columns.y);
    char *names[] = {column_name(&table, columns.x), column_name(&table, columns.y),
                     column_name(&table, columns.curve)};
    name_columns(curves, names[0], names[1], names[2]);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        free(names[i]);
    json_t *seen = json_object();
    for (size_t first = 0, end; first < table.count; first = end) {
        end = find_curve_end(&table, columns.curve, first, seen);
        add_curve(curves, x + first, y ? y + first : NULL, end - first, start);
    }
    json_decref(seen);
    free(x);
    free(y);
    table_free(&table);
}

/* MicroMag's files: a header, blocks of "field,moment" rows between empty lines, and a last line.
 * The blocks alternate: one point that tracks the drift, then one curve. */

static bool begins_with(const char *text, const char *start)
{
    return strncasecmp(text + strspn(text, " \t\n\""), start, strlen(start)) == 0;
}

static bool read_point(const struct row *row, double *field, double *moment)
{
    return row->count >= 2 && parse_number(row->fields[0], field) &&
           parse_number(row->fields[1], moment) && isfinite(*field) && isfinite(*moment);
}

/* Returns the first row of data. */
static size_t skip_header(const struct rows *rows)
{
    bool of_reversal_curves = false;
    size_t first = 0;
    for (; first < rows->count && !read_point(&rows->items[first], &(double){0}, &(double){0});
         first++)
        of_reversal_curves |= begins_with(rows->items[first].fields[0], "First-order reversal");
    if (!of_reversal_curves)
        fail("%s is a " MICROMAG " file, but not of first-order reversal curves", rows->path);
    if (first == rows->count)
        fail("%s has no rows of field,moment", rows->path);
    return first;
}

static void read_reversal_curves(struct curves *curves, const char *path, const char *text)
{
    struct rows rows = rows_split(path, text, ',');
    size_t first = skip_header(&rows), last = rows.count - 1, width = rows.items[first].count;
    if (!begins_with(rows.items[last].fields[0], MICROMAG))
        fail("%s ends early, at line %zu; expected the line '" MICROMAG " ... Data File ends'",
             path, rows.items[last].line);
    double *x = allocate((int64_t)last, sizeof *x), *y = allocate((int64_t)last, sizeof *y);
    for (size_t i = first; i < last; i++)
        if (!read_point(&rows.items[i], &x[i], &y[i]) || rows.items[i].count != width)
            fail("%s, line %zu: expected %zu finite numbers, the field and the moment first", path,
                 rows.items[i].line, width);
    for (size_t drift = first, end; drift < last; drift = end) {
        if (drift + 1 == last || !rows.items[drift + 1].after_gap)
            fail("%s, line %zu: expected one calibration point, an empty line and a curve", path,
                 rows.items[drift].line);
        for (end = drift + 2; end < last && !rows.items[end].after_gap;)
            end++;
        /* Calibration is on the side of the saturation, which has no row of its own. */
        add_curve(curves, x + drift + 1, y + drift + 1, end - drift - 1,
                  x[drift] >= 0 ? SEGUE_START_HIGH : SEGUE_START_LOW);
    }
    name_columns(curves, "field", "moment", "");
    free(x);
    free(y);
    rows_free(&rows);
}

struct curves curves_read(const struct curve_choices *choices)
{
    const char *name =
        choices->start ? choices->start : segue_notes_find(choices->remembered, "start");
    segue_start start = SEGUE_START_LOW;
    if (name)
        start = (segue_start)find_choice("start", name, STARTS, COUNT_OF(STARTS));
    struct curves curves = {0};
    struct curve_choices current = *choices;
    segue_note first_file[CURVE_NOTES];
    for (size_t i = 0; i < choices->paths.count; i++) {
        const char *path = choices->paths.items[i];
        char *text = read_text(path);
        if (begins_with(text, MICROMAG " 2900"))
            read_reversal_curves(&curves, path, text);
        else
            read_table(&curves, path, text, &current, start);
        free(text);
        /* Later files may have the first one's columns in another order. */
        if (!choices->predicting) {
            curves_describe(&curves, first_file);
            current.remembered = first_file;
        }
    }
    return curves;
}

void curves_describe(const struct curves *curves, segue_note notes[CURVE_NOTES])
{
    notes[0] = (segue_note){"x", curves->x_name};
    notes[1] = (segue_note){"y", curves->y_name};
    notes[2] = (segue_note){"curve", curves->curve_name};
    notes[3] = (segue_note){"start", STARTS[curves->start]};
    notes[4] = (segue_note){0};
}

void curves_free(struct curves *curves)
{
    for (size_t i = 0; i < curves->count; i++) {
        free((void *)curves->records[i].input);
        free((void *)curves->records[i].output);
    }
    free(curves->records);
    free(curves->x_name);
    free(curves->y_name);
    free(curves->curve_name);
}
