/* Drawing curves and models of hysteresis as SVG. */
#ifndef SEGUE_TOOL_HYSTERESIS_PLOTS_H
#define SEGUE_TOOL_HYSTERESIS_PLOTS_H

#include "curves.h"

#include <stdio.h>

/* `predicted` has a value for each sample. With `hold_out`, odd curves get another colour. */
void draw_loops(FILE *file, const char *title, const struct curves *curves, const double *predicted,
                bool hold_out);

void draw_measure(FILE *file, const char *title, const struct curves *curves,
                  const segue_hysteresis *model);

#endif
