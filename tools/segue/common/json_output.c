#include "json_output.h"

#include "report.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void print_json(json_t *value)
{
    char *text = json_dumps(value, JSON_INDENT(2));
    if (!text)
        fail("cannot express the results as JSON");
    puts(text);
    free(text);
    json_decref(value);
}

json_t *json_number_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *numbers_as_json(const double *numbers, int64_t count)
{
    json_t *list = json_array();
    for (int64_t i = 0; i < count; i++)
        json_array_append_new(list, json_number_or_null(numbers[i]));
    return list;
}
