#ifndef SEGUE_TOOL_DEVICES_H
#define SEGUE_TOOL_DEVICES_H

#include <jansson.h>

/* Every device with its limits, the one that `name` chooses marked. Fails if there is none. */
json_t *list_devices(const char *name);

#endif
