/* What the commands on Preisach attention share. */
#ifndef SEGUE_TOOL_PAL_H
#define SEGUE_TOOL_PAL_H

#include "command.h"

#include <segue/pal.h>

enum { PAL_MODES = SEGUE_PAL_RELAY + 1 };

extern const char *const PAL_MODE_NAMES[PAL_MODES];

/* `bench pal --layer`. The flag decides which other options there are, so it is looked for first.
 */
struct command_option pal_layer_option(bool *given);
bool asks_for_pal_layer(const struct invocation *call);
int run_bench_pal_layer(const struct invocation *call);

/* Fails if a scan would refuse these shapes, before any time or memory is spent on their data.
 * `lengths` may be NULL. */
void check_pal_shapes(segue_context *context, segue_pal pal, segue_shape signal, segue_shape edges,
                      segue_shape measure, const segue_shape *lengths);

#endif
