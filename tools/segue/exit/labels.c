#include "labels.h"

#include "arrays.h"
#include "inputs.h"
#include "report.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

int32_t *column_labels(const struct table *table, size_t column, int64_t classes)
{
    double *numbers = table_numbers(table, column);
    int32_t *labels = allocate((int64_t)table->count, sizeof *labels);
    for (size_t row = 0; row < table->count; row++) {
        if (numbers[row] < 0 || numbers[row] >= (double)classes ||
            numbers[row] != floor(numbers[row]))
            fail("%s, line %zu: the label is %g; expected a class from 0 to %" PRId64,
                 table->rows.path, table->data[row].line, numbers[row], classes - 1);
        labels[row] = (int32_t)numbers[row];
    }
    free(numbers);
    return labels;
}

/* Labels without names follow the log's order. If its samples are numbers out of order, they might
 * as well follow those. */
static void check_order(const char *path, struct names names, int64_t count, int64_t samples)
{
    if (count != samples)
        fail("%s has %" PRId64 " labels, but %s has %" PRId64 " samples", path, count, names.path,
             samples);
    double previous = -INFINITY, number;
    bool ascend = true;
    const char *name;
    json_t *sample;
    json_object_foreach (names.numbers, name, sample) {
        if (!parse_number(name, &number))
            return;
        ascend &= number > previous;
        previous = number;
    }
    if (!ascend)
        fail("the samples of %s are not in the order of their numbers, so %s may follow either; "
             "give the log a column 'label', or the labels a column 'sample'",
             names.path, path);
}

/* Labels of samples that the log lacks are ignored. */
static int32_t *join_labels(const struct table *table, size_t column, const int32_t *given,
                            struct names names)
{
    int32_t *labels = allocate((int64_t)json_object_size(names.numbers), sizeof *labels);
    bool *found = allocate((int64_t)json_object_size(names.numbers), sizeof *found);
    const char *name;
    json_t *sample;
    for (size_t row = 0; row < table->count; row++) {
        sample = json_object_get(names.numbers, table_field(table, row, column));
        if (!sample)
            continue;
        json_int_t at = json_integer_value(sample);
        if (found[at] && labels[at] != given[row])
            table_reject_field(table, row, column, "has another label on an earlier line");
        found[at] = true;
        labels[at] = given[row];
    }
    json_object_foreach (names.numbers, name, sample)
        if (!found[json_integer_value(sample)])
            fail("%s has no label for the sample '%.40s' of %s", table->rows.path, name,
                 names.path);
    free(found);
    return labels;
}

static int32_t *read_label_table(const char *path, const segue_exit_log *log, struct names names)
{
    struct table table = table_read_records(path);
    size_t named = table_find(&table, "sample");
    size_t column = table.columns == 1 && named == NO_COLUMN ? 0 : table_find(&table, "label");
    if (column == NO_COLUMN)
        table_reject(&table, "the column 'label' is missing");
    int32_t *labels = column_labels(&table, column, log->classes), *given = labels;
    if (names.numbers && named != NO_COLUMN) {
        labels = join_labels(&table, named, given, names);
        free(given);
    } else {
        check_order(path, names, (int64_t)table.count, log->samples);
    }
    table_free(&table);
    return labels;
}

static int32_t *read_label_array(const char *path, const segue_exit_log *log, struct names names)
{
    struct input input = input_open(path);
    segue_shape shape = input.array.shape;
    if (shape.rank != 1 && !(shape.rank == 2 && shape.size[1] == 1))
        input_reject_shape(&input, "[N], a class for each sample");
    check_order(path, names, shape.size[0], log->samples);
    int32_t *labels = input_values(&input, SEGUE_INT32);
    for (int64_t i = 0; i < log->samples; i++)
        if (labels[i] < 0 || labels[i] >= log->classes)
            fail("%s: label %" PRId64 " is %" PRId32 "; expected a class from 0 to %" PRId64, path,
                 i, labels[i], log->classes - 1);
    input_close(&input);
    return labels;
}

int32_t *labels_read(const char *path, const segue_exit_log *log, struct names names)
{
    return (is_npy_path(path) ? read_label_array : read_label_table)(path, log, names);
}
