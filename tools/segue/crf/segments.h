/* From the rows of segments that decoding writes to a segmentation by position. */
#ifndef SEGUE_TOOL_SEGMENTS_H
#define SEGUE_TOOL_SEGMENTS_H

#include "problem.h"

/* The [N,4] rows may come in any order, but must cover each position of each sequence exactly once.
 * A sequence may have no rows only if it is empty or has no valid segmentation. */
segue_semicrf_segmentation segments_load(struct problem *problem, const struct input *input);

#endif
