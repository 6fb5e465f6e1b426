/* Telling the classes in a table's fields apart, however each model spells them. */
#ifndef SEGUE_TOOL_CASCADE_CLASSES_H
#define SEGUE_TOOL_CASCADE_CLASSES_H

#include "table.h"

#include <jansson.h>

struct classes {
    const struct table *table;
    json_t *names, *numbers; /* a list, and an object from each one's key to its place */
    bool case_matters;
};

bool is_class_number(double value);

/* `names` lists the classes that have their numbers already, and gets the others. It is NULL if the
 * predictions are all numbers. Letter case matters only if that list or one of the columns has two
 * names that differ in nothing else. */
struct classes classes_begin(const struct table *table, const size_t *columns, size_t count,
                             json_t *names);
void classes_end(struct classes *classes);

/* A field's place among the names. */
int32_t classes_number(struct classes *classes, size_t row, size_t column);

bool classes_agree(const struct classes *classes, size_t row, size_t column, size_t other_column);

#endif
