/* Hosted tensors over a problem's inputs, which the library converts a range at a time. */
#ifndef SEGUE_TOOL_SOURCES_H
#define SEGUE_TOOL_SOURCES_H

#include "problem.h"

/* Each of these takes over the input, and keeps it until the problem is destroyed. */
segue_tensor *host_input(struct problem *problem, struct input input, segue_dtype dtype);

/* Padding may hold anything, even values that do not convert, so it is passed over. */
segue_tensor *host_by_position(struct problem *problem, struct input input, segue_dtype dtype);

/* An int32 tensor of zeros, that both the library and the host may read and write. */
segue_tensor *host_scratch(struct problem *problem, segue_shape shape, int32_t **values);

/* As host_by_position for scores, but copies them to the device and closes the input. */
segue_tensor *upload_by_position(const struct problem *problem, struct input input);

void sources_close(struct source *sources);

#endif
