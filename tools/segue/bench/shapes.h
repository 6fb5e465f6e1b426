/* The shapes that a benchmark times, by name or by their sizes. */
#ifndef SEGUE_TOOL_BENCH_SHAPES_H
#define SEGUE_TOOL_BENCH_SHAPES_H

#include "command.h"

#include <jansson.h>
#include <segue/tensor.h>

/* Reads `count` positive sizes with commas between them, and nothing else. */
bool scan_sizes(const char *text, int count, segue_shape *sizes);
json_t *sizes_as_json(segue_shape sizes);

/* The devices on which a shape runs unasked. */
enum audience { ON_CPU = 1, ON_GPU = 2, ON_BOTH = ON_CPU | ON_GPU };

struct sample_shape {
    const char *name; /* may be NULL */
    segue_shape sizes;
    enum audience audience;
};

struct shape_list {
    struct sample_shape *items;
    size_t count;
};

/* The shapes that --shape gives, by their sizes or a sample's name; or the samples if none. */
struct shape_list parse_shapes(struct text_list texts, const char *axes,
                               const struct sample_shape *samples, size_t sample_count);

#endif
