/* The curves that `pal fit` and `pal predict` read, from tables and from MicroMag's files of
 * first-order reversal curves. */
#ifndef SEGUE_TOOL_CURVES_H
#define SEGUE_TOOL_CURVES_H

#include "command.h"

#include <segue/hysteresis.h>

/* The values of the options, each NULL if it is absent. */
struct curve_choices {
    struct text_list paths;
    const char *x, *y, *curve, *start;
    /* In predicting, the notes of the model, which stand in for absent options. */
    bool predicting;
    const segue_note *remembered;
};

struct curves {
    segue_record *records; /* each owns its arrays; `output` is NULL if it was not measured */
    size_t count, capacity, samples;
    char *x_name, *y_name; /* from the first file; "" if it has no such column */
    char *curve_name;
    segue_start start; /* of the first curve */
};

struct curves curves_read(const struct curve_choices *choices);
void curves_free(struct curves *curves);

/* What a model should remember of them. The list points into them. */
enum { CURVE_NOTES = 5 };
void curves_describe(const struct curves *curves, segue_note notes[CURVE_NOTES]);

#endif
