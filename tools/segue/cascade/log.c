#include "log.h"

#include "arrays.h"
#include "classes.h"
#include "inputs.h"
#include "report.h"
#include "table.h"
#include "text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

enum role { PREDICTION, CONFIDENCE, CORRECT, COST, ROLES };

static const char *const SPELLINGS[ROLES][2] = {
    {"pred", "prediction"}, {"conf", "confidence"}, {"correct"}, {"cost"}};

static void allocate_log(struct log *log, int64_t rows, int64_t models, bool has_costs)
{
    if (models > SEGUE_CASCADE_MAX_NODES)
        fail("%s has more than %d models, which is the limit", log->path, SEGUE_CASCADE_MAX_NODES);
    log->rows = rows;
    log->models = (int32_t)models;
    log->predictions = allocate(rows * models, sizeof *log->predictions);
    log->confidences = allocate(rows * models, sizeof *log->confidences);
    log->correct = allocate(rows * models, sizeof *log->correct);
    log->costs = has_costs ? allocate(rows * models, sizeof *log->costs) : NULL;
}

/* Stores a value and returns NULL, or returns what is wrong with it. */
static const char *store(struct log *log, enum role role, int64_t at, double value)
{
    if (!isfinite(value))
        return "is not a finite number";
    if (role == PREDICTION && !is_class_number(value))
        return "is no prediction; expected a whole number";
    if (role == CORRECT && value != 0 && value != 1)
        return "does not say whether the answer was correct; expected 0 or 1";
    if (role == COST && value < 0)
        return "is a negative cost";
    if (role == PREDICTION)
        log->predictions[at] = (int32_t)value;
    else if (role == CORRECT)
        log->correct[at] = value == 1;
    else
        (role == COST ? log->costs : log->confidences)[at] = value;
    return NULL;
}

static void read_array(struct log *log)
{
    struct input input = input_open(log->path);
    const int64_t *sizes = input.array.shape.size;
    if (input.array.shape.rank != 3 || sizes[1] < 1 || sizes[2] < COST || sizes[2] > ROLES)
        input_reject_shape(&input, "[rows, models, 3] of prediction, confidence and correctness, "
                                   "or [rows, models, 4] with the cost");
    allocate_log(log, sizes[0], sizes[1], sizes[2] == ROLES);
    double values[SEGUE_CASCADE_MAX_NODES * ROLES];
    for (int64_t row = 0, width = sizes[1] * sizes[2]; row < log->rows; row++) {
        input_convert(&input, row * width, width, SEGUE_FLOAT64, values);
        const double *value = values;
        for (int32_t model = 0; model < log->models; model++)
            for (enum role role = 0; role < (log->costs ? ROLES : COST); role++, value++) {
                const char *problem = store(log, role, row * log->models + model, *value);
                if (problem)
                    fail("%s, element [%" PRId64 ", %d, %d]: %g %s", log->path, row, model,
                         (int)role, *value, problem);
            }
    }
    input_check_unchanged(&input);
    input_close(&input);
}

/* The models may be numbered from 0 or from 1. */
struct columns {
    size_t of[SEGUE_CASCADE_MAX_NODES + 2][ROLES], label;
    int first, end;
    bool has[ROLES];
};

static size_t find_column(const struct table *table, enum role role, int number)
{
    static const char *const JOINTS[] = {"", "_", " "};
    size_t column = NO_COLUMN;
    for (size_t i = 0; i < COUNT_OF(SPELLINGS[role]) && SPELLINGS[role][i]; i++)
        for (size_t joint = 0; joint < COUNT_OF(JOINTS) && column == NO_COLUMN; joint++) {
            char name[32];
            snprintf(name, sizeof name, "%s%s%d", SPELLINGS[role][i], JOINTS[joint], number);
            column = table_find(table, name);
        }
    return column;
}

static struct columns find_columns(const struct table *table)
{
    struct columns columns = {.label = table_find(table, "label"), .first = 1};
    for (int number = 0; number < (int)COUNT_OF(columns.of); number++)
        for (enum role role = 0; role < ROLES; role++) {
            columns.of[number][role] = find_column(table, role, number);
            if (columns.of[number][role] == NO_COLUMN)
                continue;
            columns.has[role] = true;
            columns.first = number ? columns.first : 0;
            columns.end = number + 1;
        }
    if (columns.end == 0)
        table_reject(table, "the columns pred0, conf0 and correct0 are missing");
    for (int number = columns.first; number < columns.end; number++)
        for (enum role role = 0; role < ROLES; role++) {
            bool by_label = role == CORRECT && columns.label != NO_COLUMN;
            bool needed = columns.has[role] || (role != COST && !by_label);
            if (needed && columns.of[number][role] == NO_COLUMN)
                table_reject(table,
                             format_text("the column %s%d is missing%s", SPELLINGS[role][0], number,
                                         role == CORRECT && !by_label ? ", as is label" : ""));
        }
    return columns;
}

/* Whole numbers stand for themselves, unless a name is among them. */
static bool read_numbered_classes(struct log *log, const struct table *table, const size_t *columns)
{
    for (int64_t at = 0; at < log->rows * log->models; at++) {
        const char *field =
            table_field(table, (size_t)(at / log->models), columns[at % log->models]);
        double value;
        if (!parse_number(field, &value) || store(log, PREDICTION, at, value))
            return false;
    }
    return true;
}

static void compare_with_labels(struct log *log, const struct classes *classes, int32_t model,
                                size_t column, size_t label)
{
    const struct table *table = classes->table;
    bool is_ever_right = false;
    for (size_t row = 0; row < table->count; row++)
        is_ever_right |= log->correct[(int64_t)row * log->models + model] =
            classes_agree(classes, row, column, label);
    if (!is_ever_right && log->rows >= SEGUE_CASCADE_MIN_ROWS)
        table_reject_field(table, 0, column,
                           format_text("is not the label '%.40s', nor is any answer in this column "
                                       "its row's; spell the classes alike, or add the columns "
                                       "correct0 and so on",
                                       table_field(table, 0, label)));
}

static void read_answers(struct log *log, const struct table *table, const struct columns *columns)
{
    size_t named[SEGUE_CASCADE_MAX_NODES + 1] = {0}, count = 0;
    for (int number = columns->first; number < columns->end; number++)
        named[count++] = columns->of[number][PREDICTION];
    if (!columns->has[CORRECT])
        named[count++] = columns->label;
    if (!log->classes && !read_numbered_classes(log, table, named))
        log->classes = json_array();
    struct classes classes = classes_begin(table, named, count, log->classes);
    for (int64_t at = 0; log->classes && at < log->rows * log->models; at++)
        log->predictions[at] =
            classes_number(&classes, (size_t)(at / log->models), named[at % log->models]);
    for (int32_t model = 0; !columns->has[CORRECT] && model < log->models; model++)
        compare_with_labels(log, &classes, model, named[model], columns->label);
    classes_end(&classes);
}

/* -1 for what is neither a number nor a truth value. */
static double truth_in(const char *field)
{
    static const char *const WORDS[] = {"false", "true", "no", "yes"};
    for (size_t i = 0; i < COUNT_OF(WORDS); i++)
        if (strcasecmp(field, WORDS[i]) == 0)
            return (double)(i % 2);
    double value;
    return parse_number(field, &value) ? value : -1;
}

static void read_column(struct log *log, const struct table *table, enum role role, int32_t model,
                        size_t column)
{
    double *numbers = role == CORRECT ? NULL : table_numbers(table, column);
    for (size_t row = 0; row < table->count; row++) {
        double value = numbers ? numbers[row] : truth_in(table_field(table, row, column));
        const char *problem = store(log, role, (int64_t)row * log->models + model, value);
        if (problem)
            table_reject_field(table, row, column, problem);
    }
    free(numbers);
}

static void read_table(struct log *log)
{
    struct table table = table_read_records(log->path);
    struct columns columns = find_columns(&table);
    allocate_log(log, (int64_t)table.count, columns.end - columns.first, columns.has[COST]);
    read_answers(log, &table, &columns);
    for (int32_t model = 0; model < log->models; model++)
        for (enum role role = CONFIDENCE; role < ROLES; role++)
            if (columns.has[role])
                read_column(log, &table, role, model, columns.of[columns.first + model][role]);
    table_free(&table);
}

struct log log_read(const char *path, json_t *classes)
{
    struct log log = {path, .classes = classes};
    if (!is_npy_path(path))
        read_table(&log);
    else
        read_array(&log);
    return log;
}

void log_free(struct log *log)
{
    free(log->predictions);
    free(log->confidences);
    free(log->correct);
    free(log->costs);
    json_decref(log->classes);
}

void log_arrange(struct log *log, const struct split *split)
{
    size_t models = (size_t)log->models;
    struct log old = *log;
    log->predictions = split_arrange(split, old.predictions, models * sizeof *old.predictions);
    log->confidences = split_arrange(split, old.confidences, models * sizeof *old.confidences);
    log->correct = split_arrange(split, old.correct, models * sizeof *old.correct);
    log->costs = old.costs ? split_arrange(split, old.costs, models * sizeof *old.costs) : NULL;
    old.classes = NULL;
    log_free(&old);
}

segue_cascade_log log_rows(const struct log *log, int64_t first, int64_t count)
{
    int64_t at = first * log->models;
    return (segue_cascade_log){count, log->predictions + at, log->confidences + at,
                               log->correct + at, log->costs ? log->costs + at : NULL};
}
