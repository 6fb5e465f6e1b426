#include "logs.h"

#include "arrays.h"
#include "command.h"
#include "device.h"
#include "inputs.h"
#include "labels.h"
#include "report.h"
#include "table.h"
#include "text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Of a distribution's sum, which float16 or a few printed digits may have rounded. */
static const double SUM_TOLERANCE = 0.01;

/* Takes the logs of a distribution, or else returns what is wrong with it. */
static char *turn_to_logits(float *row, int64_t classes)
{
    double sum = 0;
    for (int64_t c = 0; c < classes; c++) {
        if (!(row[c] >= 0))
            return format_text("is no distribution: class %" PRId64 " has %g", c, row[c]);
        sum += row[c];
        row[c] = logf(row[c]);
    }
    return fabs(sum - 1) <= SUM_TOLERANCE ? NULL
                                          : format_text("is no distribution: its sum is %g", sum);
}

static segue_exit_log read_array(struct exit_files files)
{
    struct input input = input_open(files.logits);
    segue_shape shape = input.array.shape;
    if (shape.rank != 3 || shape.size[0] < 1 || shape.size[1] < 1 ||
        shape.size[1] > SEGUE_EXIT_MAX_EXITS || shape.size[2] < 2 ||
        shape.size[2] > SEGUE_EXIT_MAX_CLASSES)
        input_reject_shape(&input,
                           format_text("[N, exits, classes], with a sample or more, 1 to %d exits "
                                       "and 2 to %d classes",
                                       SEGUE_EXIT_MAX_EXITS, SEGUE_EXIT_MAX_CLASSES));
    if (shape.size[0] > SEGUE_EXIT_MAX_SAMPLES)
        fail("%s has %" PRId64 " samples; the limit is %d", files.logits, shape.size[0],
             SEGUE_EXIT_MAX_SAMPLES);
    if (!files.labels)
        fail_usage("the labels of %s are missing; see --help", files.logits);
    float *values = input_values(&input, SEGUE_FLOAT32);
    input_close(&input);
    segue_exit_log log = {shape.size[0], shape.size[1], shape.size[2], .logits = values};
    for (int64_t row = 0; files.probabilities && row < log.samples * log.exits; row++) {
        const char *problem = turn_to_logits(values + row * log.classes, log.classes);
        if (problem)
            fail("%s: row [%" PRId64 ", %" PRId64 "] %s", files.logits, row / log.exits,
                 row % log.exits, problem);
    }
    return log;
}

/* The length of a name without the number that ends it. */
static size_t stem_length(const char *name)
{
    size_t length = strlen(name);
    while (length > 0 && isdigit((unsigned char)name[length - 1]))
        length--;
    return length;
}

/* The class of a column named as `model` is but for its number, or -1. */
static int64_t class_named(const char *name, const char *model)
{
    size_t stem = stem_length(model);
    const char *digits = name + stem_length(name);
    uint64_t number;
    bool matches = digits == name + stem && strncasecmp(name, model, stem) == 0 &&
                   scan_number(&digits, &number) && number < SEGUE_EXIT_MAX_CLASSES;
    return matches ? (int64_t)number : -1;
}

/* The column of each class. They are the numbered ones that are named as the middle one is. */
static size_t *find_classes(const struct table *table, int64_t *classes)
{
    size_t *columns = allocate((int64_t)table->columns + 1, sizeof *columns), numbered = 0;
    for (size_t i = 0; i < table->columns; i++)
        if (class_named(table_name(table, i), table_name(table, i)) >= 0)
            columns[numbered++] = i;
    const char *model = table_name(table, columns[numbered / 2]);
    for (size_t c = 0; c <= table->columns; c++)
        columns[c] = NO_COLUMN;
    *classes = 2;
    for (size_t i = 0; i < table->columns; i++) {
        int64_t c = class_named(table_name(table, i), model);
        if (c >= 0 && (size_t)c < table->columns) {
            if (columns[c] != NO_COLUMN)
                table_reject(table, format_text("two columns are of class %" PRId64, c));
            columns[c] = i;
        }
        *classes = c >= *classes ? c + 1 : *classes;
    }
    for (int64_t c = 0; c < *classes; c++)
        if (columns[c] == NO_COLUMN)
            table_reject(table, format_text("the column of class %" PRId64 " is missing; expected "
                                            "names such as logit_0, logit_1 and so on",
                                            c));
    return columns;
}

/* Numbers the exits from 0, in the order of their names. */
static int64_t *number_exits(const struct table *table, double names[SEGUE_EXIT_MAX_EXITS],
                             int64_t *count)
{
    size_t column = table_find(table, "exit");
    if (column == NO_COLUMN)
        table_reject(table, "the column 'exit' is missing; expected a header such as "
                            "sample,exit,label,logit_0,logit_1");
    double *given = table_numbers(table, column);
    int64_t *exits = allocate((int64_t)table->count, sizeof *exits);
    for (*count = 0;; ++*count) {
        double previous = *count ? names[*count - 1] : -INFINITY, next = INFINITY;
        for (size_t row = 0; row < table->count; row++)
            if (given[row] > previous) {
                next = fmin(next, given[row]);
                exits[row] = *count;
            }
        if (next == INFINITY)
            break;
        if (*count == SEGUE_EXIT_MAX_EXITS)
            fail("%s has more than %d exits", table->rows.path, SEGUE_EXIT_MAX_EXITS);
        names[*count] = next;
    }
    free(given);
    return exits;
}

/* Numbers the samples as they first appear. Without names, an exit's rows are in their order. */
static int64_t *number_samples(const struct table *table, const int64_t *exits, int64_t *count,
                               struct names *names)
{
    size_t column = table_find(table, "sample");
    int64_t *samples = allocate((int64_t)table->count, sizeof *samples);
    int64_t seen[SEGUE_EXIT_MAX_EXITS] = {0};
    json_t *numbers = names->numbers = column == NO_COLUMN ? NULL : json_object();
    *count = 0;
    for (size_t row = 0; row < table->count; row++) {
        const char *name = column == NO_COLUMN ? NULL : table_field(table, row, column);
        if (name && !json_object_get(numbers, name))
            json_object_set_new_nocheck(numbers, name, json_integer(*count));
        samples[row] =
            name ? json_integer_value(json_object_get(numbers, name)) : seen[exits[row]]++;
        *count += samples[row] == *count;
    }
    return samples;
}

/* The row of each sample and exit, [samples, exits]. */
static size_t *arrange_rows(const struct table *table, segue_exit_log *log,
                            struct names *sample_names)
{
    double names[SEGUE_EXIT_MAX_EXITS] = {0};
    int64_t *exits = number_exits(table, names, &log->exits);
    int64_t *samples = number_samples(table, exits, &log->samples, sample_names);
    size_t *rows = allocate(log->samples * log->exits, sizeof *rows);
    uint64_t *present = allocate(log->samples, sizeof *present);
    for (size_t row = 0; row < table->count; row++) {
        size_t *place = &rows[samples[row] * log->exits + exits[row]];
        if (present[samples[row]] >> exits[row] & 1)
            fail("%s, line %zu: this sample and exit are also on line %zu", table->rows.path,
                 table->data[row].line, table->data[*place].line);
        present[samples[row]] |= UINT64_C(1) << exits[row];
        *place = row;
    }
    for (size_t row = 0; row < table->count; row++)
        for (int64_t exit = 0; exit < log->exits; exit++)
            if (!(present[samples[row]] >> exit & 1))
                fail("%s, line %zu: this sample has no row for exit %g", table->rows.path,
                     table->data[row].line, names[exit]);
    free(present);
    free(samples);
    free(exits);
    return rows;
}

static int32_t *labels_of_rows(const struct table *table, const segue_exit_log *log,
                               const size_t *rows)
{
    size_t column = table_find(table, "label");
    if (column == NO_COLUMN)
        table_reject(table, "the column 'label' is missing, and no file of labels is given");
    int32_t *given = column_labels(table, column, log->classes);
    int32_t *labels = allocate(log->samples, sizeof *labels);
    for (int64_t sample = 0; sample < log->samples; sample++, rows += log->exits) {
        labels[sample] = given[*rows];
        for (int64_t exit = 1; exit < log->exits; exit++)
            if (given[rows[exit]] != labels[sample])
                fail("%s, line %zu: the label is %" PRId32 ", but the same sample has %" PRId32
                     " on line %zu",
                     table->rows.path, table->data[rows[exit]].line, given[rows[exit]],
                     labels[sample], table->data[*rows].line);
    }
    free(given);
    return labels;
}

static segue_exit_log read_rows(struct exit_files files, struct names *names)
{
    struct table table = table_read_records(files.logits);
    segue_exit_log log = {0};
    size_t *rows = arrange_rows(&table, &log, names), *columns = find_classes(&table, &log.classes);
    float *values = allocate((int64_t)table.count * log.classes, sizeof *values);
    for (int64_t c = 0; c < log.classes; c++) {
        double *numbers = table_logarithms(&table, columns[c]);
        for (size_t i = 0; i < table.count; i++)
            values[(int64_t)i * log.classes + c] = (float)numbers[rows[i]];
        free(numbers);
    }
    for (size_t i = 0; files.probabilities && i < table.count; i++) {
        const char *problem = turn_to_logits(values + (int64_t)i * log.classes, log.classes);
        if (problem)
            fail("%s, line %zu: the row %s", files.logits, table.data[rows[i]].line, problem);
    }
    log.logits = values;
    log.labels = files.labels ? NULL : labels_of_rows(&table, &log, rows);
    free(columns);
    free(rows);
    table_free(&table);
    return log;
}

static bool holds_distributions(const segue_exit_log *log)
{
    const float *value = log->logits;
    for (int64_t row = 0; row < log->samples * log->exits; row++) {
        double sum = 0;
        for (int64_t c = 0; c < log->classes; c++, value++)
            sum += *value >= 0 ? *value : INFINITY;
        if (fabs(sum - 1) > SUM_TOLERANCE)
            return false;
    }
    return true;
}

segue_exit_log exit_log_read(struct exit_files files)
{
    struct names names = {.path = files.logits};
    segue_exit_log log = is_npy_path(files.logits) ? read_array(files) : read_rows(files, &names);
    if (files.labels)
        log.labels = labels_read(files.labels, &log, names);
    json_decref(names.numbers);
    /* Before any shuffle, so that a message numbers the samples as the file does. */
    segue_error error;
    check_on(files.logits, segue_exit_log_check(&log, &error), &error);
    if (holds_distributions(&log))
        note("every row of %s sums to 1; if they are not logits, say --probabilities",
             files.logits);
    return log;
}

void exit_log_free(segue_exit_log *log)
{
    free((void *)log->logits);
    free((void *)log->labels);
}
