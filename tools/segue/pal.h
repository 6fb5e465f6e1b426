/* What the commands on Preisach attention share. */
#ifndef SEGUE_TOOL_PAL_H
#define SEGUE_TOOL_PAL_H

#include <segue/pal.h>

enum { PAL_MODES = SEGUE_PAL_RELAY + 1 };

extern const char *const PAL_MODE_NAMES[PAL_MODES];

#endif
