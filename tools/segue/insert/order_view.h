/* The order in which samples were built, as text and as SVG. */
#ifndef SEGUE_TOOL_INSERT_ORDER_VIEW_H
#define SEGUE_TOOL_INSERT_ORDER_VIEW_H

#include "vocabulary.h"

#include <stdio.h>

/* A line for each step, with every token so far in its final column. */
void print_order(const struct vocabulary *vocabulary, const segue_insertion_sample *sample);

/* A row of boxes for each sample, numbered and coloured by step. */
void draw_orders(FILE *file, const struct vocabulary *vocabulary,
                 const segue_insertion_sample *samples, int64_t count);

#endif
