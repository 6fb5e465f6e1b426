#include "table.h"

#include "arrays.h"
#include "command.h"
#include "report.h"
#include "text.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

/* Only so many of the first columns decide where the data begins. */
enum { SURVEYED_COLUMNS = 64, SURVEYED_ROWS = 2000, LISTED_COLUMNS = 20 };

/* A bit for each column that holds a number. */
static uint64_t numbers_in(const struct row *row)
{
    uint64_t columns = 0;
    for (size_t i = 0; i < row->count && i < SURVEYED_COLUMNS && !row->is_comment; i++)
        columns |= (uint64_t)parse_number(row->fields[i], &(double){0}) << i;
    return columns;
}

/* The columns that hold a number in most of the rows that have any. */
static uint64_t usual_numbers(const struct rows *rows)
{
    size_t votes[SURVEYED_COLUMNS] = {0}, voters = 0;
    for (size_t r = 0; r < rows->count && voters < SURVEYED_ROWS; r++) {
        uint64_t columns = numbers_in(&rows->items[r]);
        voters += columns != 0;
        for (size_t i = 0; i < SURVEYED_COLUMNS; i++)
            votes[i] += columns >> i & 1;
    }
    uint64_t usual = 0;
    for (size_t i = 0; i < SURVEYED_COLUMNS; i++)
        usual |= (uint64_t)(2 * votes[i] > voters) << i;
    return usual;
}

/* Spreadsheets' errors, such as #N/A, are not comments. Nor, in a table of records whose first
 * column is text, is a row that has all its numbers. */
static void mark_comments(struct rows *rows, bool of_records)
{
    uint64_t usual = of_records ? usual_numbers(rows) : 0;
    for (struct row *row = rows->items; row < rows->items + rows->count; row++)
        row->is_comment = row->fields[0][0] == '#' && !isupper((unsigned char)row->fields[0][1]) &&
                          !(usual && !(usual & 1) && (numbers_in(row) & usual) == usual);
}

/* Whether it has no value where others have numbers. A dash stands for no unit, though. */
static bool is_all_missing(const struct row *row, uint64_t usual)
{
    for (size_t i = 0; i < row->count && i < SURVEYED_COLUMNS; i++)
        if (usual >> i & 1 && (!is_missing(row->fields[i]) || strcmp(row->fields[i], "-") == 0))
            return false;
    return true;
}

/* A log may begin before its sensors answer. Such rows are data if a header is above them. */
static size_t include_missing(const struct table *table, size_t first, uint64_t usual)
{
    const struct row *rows = table->rows.items;
    size_t row = first;
    while (row > 0 && is_all_missing(&rows[row - 1], usual))
        row--;
    bool has_header = row > 0 && rows[row - 1].count >= table->columns;
    return has_header ? row : first;
}

/* Returns the first row of data, and sets the number of columns from the first complete one. */
static size_t find_data(struct table *table, bool of_records)
{
    const struct rows *rows = &table->rows;
    uint64_t usual = usual_numbers(rows);
    size_t first = 0;
    while (first < rows->count && (!usual || (numbers_in(&rows->items[first]) & usual) != usual))
        first++;
    if (first == rows->count)
        fail("%s holds no table of numbers", rows->path);
    table->columns = rows->items[first].count;
    /* A damaged first row must be reported, and not taken for a title. An empty row sets a title
     * apart, unless the data has them too or the title is fields that begin with a number. */
    bool double_spaced = first + 1 < rows->count && rows->items[first + 1].after_gap;
    for (; first > 0; first--) {
        const struct row *above = &rows->items[first - 1];
        uint64_t numbers = numbers_in(above);
        bool apart = rows->items[first].after_gap && !double_spaced;
        if (!numbers || (apart && !(numbers & 1 && above->count == table->columns)))
            break;
    }
    return of_records ? include_missing(table, first, usual) : first;
}

/* NumPy and gnuplot put the names in a comment. */
static void uncomment(struct row *row, char separator)
{
    if (separator == ' ' && row->count > 1 && strcmp(row->fields[0], "#") == 0) {
        row->fields++;
        row->count--;
    } else if (row->fields[0][0] == '#' && row->fields[0][1]) {
        row->fields[0] += 1 + strspn(row->fields[0] + 1, " ");
    }
}

/* A row of units may end early, like the first rows of data, if the last column is empty there. */
static bool is_as_wide(const struct rows *rows, const struct row *names, size_t first_data)
{
    for (size_t r = first_data; r < rows->count && names->count > names[1].count; r++)
        if (rows->items[r].count == names->count && numbers_in(&rows->items[r]))
            return true;
    return names->count == names[1].count;
}

/* The nearest row above the data that is wide enough, and the one before it if that is as wide. */
static void find_headers(struct table *table, size_t first_data)
{
    char separator = table->rows.separator;
    for (size_t r = first_data; r-- > 0;) {
        struct row *row = &table->rows.items[r];
        uncomment(row, separator);
        if (row->count < table->columns || (row->count > table->columns && separator == ' '))
            continue;
        bool two = r > 0 && !row->after_gap && is_as_wide(&table->rows, row - 1, first_data) &&
                   !row[-1].is_comment && !numbers_in(&row[-1]);
        table->headers = row - two;
        table->header_count = two ? 2 : 1;
        table->columns = table->headers->count;
        return;
    }
}

/* A spreadsheet's last row would otherwise pass for data. Where the first column holds names, one
 * that recurs is a class. */
static void refuse_totals(const struct table *table)
{
    static const char *const LABELS[] = {"total", "totals", "sum", "mean", "average"};
    const struct row *last = &table->data[table->count - 1];
    bool is_summary = false;
    for (size_t i = 0; i < COUNT_OF(LABELS); i++)
        is_summary |= strcasecmp(last->fields[0], LABELS[i]) == 0;
    bool has_names = !(numbers_in(table->data) & 1);
    for (const struct row *row = table->data; is_summary && has_names && row < last; row++)
        is_summary = strcmp(row->fields[0], last->fields[0]) != 0;
    if (is_summary)
        fail("%s, line %zu: the row '%s' is a summary and not data; remove it", table->rows.path,
             last->line, last->fields[0]);
}

/* Commas would split one column of numbers such as 2,05 into two of whole numbers. Only a header
 * of two names rules that out; a single name, a leading zero or a -0 gives it away. */
static void refuse_split_decimals(const struct table *table)
{
    if (table->rows.separator != ',' || table->columns != 2 || table->header_count)
        return;
    bool suspect = table->data > table->rows.items;
    for (size_t row = 0; row < table->count; row++) {
        const char *whole = table_field(table, row, 0), *part = table_field(table, row, 1);
        if (strchr(whole, '.') || strchr(part, '.') || *part == '-')
            return;
        suspect |= strcmp(whole, "-0") == 0 || (*part == '0' && isdigit((unsigned char)part[1]));
    }
    if (suspect)
        fail("%s, line %zu: the commas may mark decimals or columns; write decimal points, or a "
             "header that names both columns",
             table->rows.path, table->data->line);
}

static struct table parse(const char *path, const char *text, bool of_records)
{
    struct table table = {.rows = rows_split(path, text, find_separator(text))};
    mark_comments(&table.rows, of_records);
    size_t first = find_data(&table, of_records);
    find_headers(&table, first);
    struct row *data = table.rows.items + first;
    for (const struct row *row = data; row < table.rows.items + table.rows.count; row++) {
        if (row->is_comment)
            continue;
        if (row->count > table.columns)
            fail("%s, line %zu: %zu fields, but the table has %zu", path, row->line, row->count,
                 table.columns);
        data[table.count++] = *row;
    }
    table.data = data;
    refuse_totals(&table);
    refuse_split_decimals(&table);
    return table;
}

struct table table_parse(const char *path, const char *text)
{
    return parse(path, text, false);
}

struct table table_read_records(const char *path)
{
    char *text = read_text(path);
    struct table table = parse(path, text, true);
    free(text);
    return table;
}

void table_free(struct table *table)
{
    rows_free(&table->rows);
}

static const char *field_of(const struct row *row, size_t column)
{
    return column < row->count ? row->fields[column] : "";
}

const char *table_name(const struct table *table, size_t column)
{
    return table->header_count ? field_of(table->headers, column) : "";
}

const char *table_field(const struct table *table, size_t row, size_t column)
{
    return field_of(&table->data[row], column);
}

size_t table_find(const struct table *table, const char *name)
{
    /* The exact name first, as h and H may both be there. */
    int (*const comparisons[])(const char *, const char *) = {strcmp, strcasecmp};
    for (size_t pass = 0; pass < COUNT_OF(comparisons); pass++)
        for (size_t r = table->header_count; r-- > 0;) {
            const struct row *header = &table->headers[r];
            size_t found = NO_COLUMN;
            for (size_t i = 0; i < table->columns; i++) {
                if (comparisons[pass](field_of(header, i), name) != 0)
                    continue;
                if (found != NO_COLUMN)
                    fail("%s, line %zu: columns %zu and %zu are both named '%s'; choose by number",
                         table->rows.path, header->line, found + 1, i + 1, name);
                found = i;
            }
            if (found != NO_COLUMN)
                return found;
        }
    return NO_COLUMN;
}

void table_reject(const struct table *table, const char *problem)
{
    const char *path = table->rows.path;
    if (!table->header_count)
        fail("%s, line %zu: %s; there are %zu columns, and no header names them", path,
             table->data->line, problem, table->columns);
    char *names = format_text("'%.40s'", table_name(table, 0));
    for (size_t i = 1; i < table->columns && i < LISTED_COLUMNS; i++) {
        char *longer = format_text("%s, '%.40s'", names, table_name(table, i));
        free(names);
        names = longer;
    }
    fail("%s, line %zu: %s; the columns are %s%s", path, table->headers->line, problem, names,
         table->columns > LISTED_COLUMNS ? " and more" : "");
}

size_t table_choose(const struct table *table, const char *option, const char *choice)
{
    const char *rest = choice;
    uint64_t number;
    if (scan_number(&rest, &number) && !*rest && number >= 1 && number <= table->columns)
        return (size_t)number - 1;
    size_t column = table_find(table, choice);
    if (column == NO_COLUMN)
        table_reject(table, format_text("--%s is '%s', which is no column", option, choice));
    return column;
}

/* As in 1,234, but not in 0,234 or 1,23. */
static bool may_group_thousands(const char *field)
{
    field += strcspn(field, DIGITS ",");
    size_t digits = strspn(field, DIGITS);
    return *field != '0' && digits >= 1 && digits <= 3 && field[digits] == ',' &&
           strspn(field + digits + 1, DIGITS) == 3 && !field[digits + 4];
}

void table_reject_field(const struct table *table, size_t row, size_t column, const char *problem)
{
    fail("%s, line %zu, column %zu: '%.40s' %s", table->rows.path, table->data[row].line,
         column + 1, table_field(table, row, column), problem);
}

bool is_missing(const char *field)
{
    static const char *const MARKS[] = {"",     "NA",   "N/A",  "#N/A", "<NA>", "NaN",
                                        "-NaN", "null", "None", "?",    "-"};
    for (size_t i = 0; i < COUNT_OF(MARKS) && !isdigit((unsigned char)*field); i++)
        if (strcasecmp(field, MARKS[i]) == 0)
            return true;
    return false;
}

static double *numbers_from(const struct table *table, size_t column, double least, bool has_gaps)
{
    double *numbers = allocate((int64_t)table->count, sizeof *numbers);
    size_t first_comma = table->count;
    bool has_point = false, comma_is_decimal = false;
    for (size_t row = 0; row < table->count; row++) {
        const char *field = table_field(table, row, column);
        if (has_gaps && is_missing(field))
            numbers[row] = NAN;
        else if (!parse_number(field, &numbers[row]) ||
                 !(numbers[row] >= least && numbers[row] <= DBL_MAX))
            table_reject_field(table, row, column,
                               *field ? "is not a finite number" : "is empty; expected a number");
        has_point |= strchr(field, '.') != NULL;
        if (strchr(field, ',')) {
            first_comma = row < first_comma ? row : first_comma;
            comma_is_decimal |= !may_group_thousands(field);
        }
    }
    if (first_comma < table->count && (has_point || !comma_is_decimal))
        table_reject_field(
            table, first_comma, column,
            "has a comma that may mark decimals or thousands; write the column's numbers "
            "with decimal points and no commas");
    return numbers;
}

double *table_numbers(const struct table *table, size_t column)
{
    return numbers_from(table, column, -DBL_MAX, false);
}

double *table_measurements(const struct table *table, size_t column)
{
    return numbers_from(table, column, -DBL_MAX, true);
}

double *table_logarithms(const struct table *table, size_t column)
{
    return numbers_from(table, column, -INFINITY, false);
}
