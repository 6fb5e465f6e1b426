#include "guesses.h"

#include "arrays.h"
#include "report.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* In the order of preference. A name may go on, as in "time (s)" and "subject_id". */
static const char *const LABEL_NAMES[] = {"label",      "labels", "class", "state", "activity",
                                          "annotation", "target", "tag",   "stage", NULL};
static const char *const PREDICTION_NAMES[] = {"predicted", "prediction", "pred", NULL};
static const char *const RECORD_NAMES[] = {
    "record",  "recording",   "sequence", "session", "series", "trial", "subject",
    "patient", "participant", "user",     "device",  "file",   "id",    NULL};
/* With other endings, a name may well be a measurement's: state_of_charge, file_size. */
static const char *const ENDINGS[] = {"",       "id",   "no",   "no.",   "nr", "num",
                                      "number", "name", "code", "index", NULL};
static const char *const TIME_NAMES[] = {"time",  "timestamp", "datetime", "date",
                                         "index", "unnamed",   NULL};
/* These name a clock only if it never goes back: t may be a temperature. */
static const char *const COUNTER_NAMES[] = {"t",     "ts",  "seconds", "ms", "sample",   "step",
                                            "frame", "row", "idx",     "id", "position", NULL};

enum {
    RISING_ROWS = 20, /* fewer may rise by chance */
    STEPS_FOR_A_SLIP = 10
};

/* What follows `word` in a column's name, or NULL if the name does not begin with that word. */
static const char *name_after(const struct table *table, size_t column, const char *word)
{
    const char *name = table_name(table, column), *rest = name + strnlen(name, strlen(word));
    if (strncasecmp(name, word, strlen(word)) != 0)
        return NULL;
    return !isalnum((unsigned char)*rest) || strcasecmp(rest, "id") == 0 ? rest : NULL;
}

static bool has_name_among(const struct table *table, size_t column, const char *const *words)
{
    while (*words && !name_after(table, column, *words))
        words++;
    return *words != NULL;
}

static bool is_among(const char *text, const char *const *words)
{
    while (*words && strcasecmp(text, *words) != 0)
        words++;
    return *words != NULL;
}

struct contents {
    size_t numbers, texts; /* the rest are missing */
    size_t changes;        /* of text, from a row to the next */
    bool has_fractions;
};

static struct contents survey(const struct table *table, size_t column)
{
    struct contents contents = {0};
    const char *last = "";
    for (size_t row = 0; row < table->count; row++) {
        const char *field = table_field(table, row, column);
        if (is_missing(field))
            continue;
        double number = 0;
        ++*(parse_number(field, &number) ? &contents.numbers : &contents.texts);
        contents.has_fractions |= number != floor(number);
        contents.changes += strcmp(field, last) != 0;
        last = field;
    }
    return contents;
}

/* As labels and records' names do: they recur, and are no fractions. */
static bool names_groups(const struct table *table, size_t column, bool must_run)
{
    struct groups groups = group_by(table, &column, 1);
    size_t count = must_run ? groups.runs : groups.count;
    groups_free(&groups);
    return 2 * count <= table->count && !survey(table, column).has_fractions;
}

static bool is_plain_ending(const char *rest)
{
    return is_among(rest + strspn(rest, " _-.#"), ENDINGS);
}

static bool names_labels(const struct table *table, size_t column, const char *word)
{
    const char *rest = name_after(table, column, word);
    if (!rest || !names_groups(table, column, false))
        return false;
    struct contents contents = survey(table, column);
    return contents.texts > contents.numbers || is_plain_ending(rest) ||
           strcmp(word, LABEL_NAMES[0]) == 0 || is_among(word, PREDICTION_NAMES) ||
           is_among(rest + 1, LABEL_NAMES);
}

/* A sequence that comes in no runs is a counter of packets, which wraps round. */
static bool names_records(const struct table *table, size_t column, const char *word)
{
    const char *rest = name_after(table, column, word);
    return rest && is_plain_ending(rest) &&
           names_groups(table, column, strcmp(word, "sequence") == 0);
}

static bool holds(struct columns columns, size_t column)
{
    for (size_t i = 0; i < columns.count; i++)
        if (columns.items[i] == column)
            return true;
    return false;
}

bool is_taken(const struct roles *roles, size_t column)
{
    return column == roles->label || column == roles->time || holds(roles->values, column) ||
           holds(roles->records, column);
}

static size_t find_whole_name(const struct table *table, const struct roles *roles,
                              const char *const *words)
{
    for (; *words; words++)
        for (size_t column = 0; column < table->columns; column++)
            if (strcasecmp(table_name(table, column), *words) == 0 && !is_taken(roles, column))
                return column;
    return NO_COLUMN;
}

/* A whole name comes before one that only begins so. */
static size_t find_labels(const struct table *table, const struct roles *roles,
                          const char *const *words)
{
    size_t found = find_whole_name(table, roles, words);
    for (; *words && found == NO_COLUMN; words++)
        for (size_t column = 0; column < table->columns; column++)
            if (!is_taken(roles, column) && names_labels(table, column, *words))
                return column;
    return found;
}

size_t guess_named_labels(const struct table *table, const struct roles *roles)
{
    return find_labels(table, roles, LABEL_NAMES);
}

size_t guess_predictions(const struct table *table, const struct roles *roles)
{
    return find_labels(table, roles, PREDICTION_NAMES);
}

/* All of them, as each subject's trials may count from 1. */
void guess_records(const struct table *table, struct roles *roles)
{
    for (size_t column = 0; column < table->columns; column++)
        for (const char *const *word = RECORD_NAMES; *word; word++)
            if (names_records(table, column, *word) && !is_taken(roles, column))
                roles->records.items[roles->records.count++] = column;
}

/* The one column of text that comes in runs, as dates and remarks do not. */
size_t guess_unnamed_labels(const struct table *table, const struct roles *roles)
{
    size_t found = NO_COLUMN;
    for (size_t column = 0; column < table->columns; column++) {
        if (is_taken(roles, column))
            continue;
        struct contents contents = survey(table, column);
        if (contents.texts <= contents.numbers || contents.changes < 2 ||
            2 * contents.changes > table->count)
            continue;
        if (found != NO_COLUMN)
            return NO_COLUMN;
        found = column;
    }
    return found;
}

/* A name that only begins as a clock's does may be a measurement's, such as a hand's index_x. */
static bool is_clock(const struct table *table, size_t column, const struct groups *records)
{
    if (is_among(table_name(table, column), TIME_NAMES))
        return true;
    bool may_slip = has_name_among(table, column, TIME_NAMES);
    double *latest = allocate((int64_t)records->count, sizeof *latest), number;
    for (size_t record = 0; record < records->count; record++)
        latest[record] = NAN;
    size_t rises = 0, falls = 0;
    for (size_t row = 0; row < table->count && (falls == 0 || may_slip); row++) {
        if (!parse_number(table_field(table, row, column), &number))
            continue;
        double *before = &latest[records->numbers[row]];
        rises += number > *before;
        falls += number < *before;
        *before = number;
    }
    free(latest);
    if (may_slip)
        return STEPS_FOR_A_SLIP * (rises < falls ? rises : falls) <= rises + falls;
    return falls == 0 && (has_name_among(table, column, COUNTER_NAMES) ||
                          (rises == table->count - records->count && rises >= RISING_ROWS));
}

size_t guess_time(const struct table *table, const struct roles *roles)
{
    size_t found = find_whole_name(table, roles, TIME_NAMES);
    for (const char *const *word = TIME_NAMES; *word && found == NO_COLUMN; word++)
        for (size_t column = 0; column < table->columns; column++)
            if (name_after(table, column, *word) && !is_taken(roles, column) &&
                is_clock(table, column, &roles->groups))
                return column;
    return found;
}

/* As activity_id does beside activity. A model would learn nothing but to read it. */
static bool repeats_labels(const struct table *table, size_t column, size_t label)
{
    const char *label_name = label == NO_COLUMN ? "" : table_name(table, label);
    if (is_among(table_name(table, column), PREDICTION_NAMES))
        return true;
    if (label == NO_COLUMN || !(has_name_among(table, column, LABEL_NAMES) ||
                                (*label_name && name_after(table, column, label_name))))
        return false;
    struct groups labels = group_by(table, &label, 1);
    struct groups pairs = group_by(table, (size_t[]){label, column}, 2);
    bool repeats = labels.count == pairs.count;
    groups_free(&labels);
    groups_free(&pairs);
    return repeats;
}

/* A clock would let the model learn when things happened in training, which never recurs. */
void guess_values(const struct table *table, struct roles *roles)
{
    for (size_t column = 0; column < table->columns; column++) {
        if (is_taken(roles, column))
            continue;
        struct contents contents = survey(table, column);
        bool counts = is_clock(table, column, &roles->groups);
        const char *fault = counts                                        ? "counts time or rows"
                            : contents.numbers <= contents.texts          ? "holds text"
                            : repeats_labels(table, column, roles->label) ? "gives the labels away"
                                                                          : NULL;
        if (counts && roles->time == NO_COLUMN)
            roles->time = column;
        else if (!fault)
            roles->values.items[roles->values.count++] = column;
        else if (contents.numbers + contents.texts > 0)
            note("%s: column %zu, '%.40s', is left out, as it %s", table->rows.path, column + 1,
                 table_name(table, column), fault);
    }
    if (roles->values.count == 0)
        table_reject(table, "no column holds a signal's values; choose some with --columns");
}
