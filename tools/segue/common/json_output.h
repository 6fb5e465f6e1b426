/* Results as JSON. */
#ifndef SEGUE_TOOL_JSON_OUTPUT_H
#define SEGUE_TOOL_JSON_OUTPUT_H

#include <jansson.h>
#include <stdint.h>

/* Prints and releases `value`. */
void print_json(json_t *value);

/* JSON has no infinities or NaN, so they become null. */
json_t *json_number_or_null(double value);
json_t *numbers_as_json(const double *numbers, int64_t count);

#endif
