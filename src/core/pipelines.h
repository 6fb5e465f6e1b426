/* A context's kernels, each built on first use and then found by its recipe. */
#ifndef SEGUE_CORE_PIPELINES_H
#define SEGUE_CORE_PIPELINES_H

#include "backends/backend.h"

typedef struct segue_pipeline_entry {
    segue_recipe recipe;
    segue_pipeline *pipeline; /* NULL in a free entry */
} segue_pipeline_entry;

/* A hash table with linear probing, at most half full. The zero value is empty. */
typedef struct segue_pipelines {
    segue_pipeline_entry *entries;
    size_t capacity, count;
} segue_pipelines;

segue_status segue_pipelines_find(segue_context *context, const segue_recipe *recipe,
                                  segue_pipeline **pipeline);

void segue_pipelines_close(segue_context *context);

#endif
