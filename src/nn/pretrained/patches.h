/* Cutting images into patches. */
#ifndef SEGUE_NN_PATCHES_H
#define SEGUE_NN_PATCHES_H

#include <segue/graph.h>

enum { NN_MAX_PATCHES = 65535, NN_MAX_PATCH_VALUES = 1 << 20 };

/* From [B, channels, height, width] to [B, patches, values]. Patches go row by row, and their
 * values by channel, row and column. Pixels beyond the last whole patch are left out. */
segue_value *segue_nn_patches(segue_graph *graph, segue_value *pixels, const int64_t patch[2]);

#endif
