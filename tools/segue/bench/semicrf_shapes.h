/* The shapes that `bench semicrf` times: named, spelt out or random. */
#ifndef SEGUE_TOOL_BENCH_SEMICRF_SHAPES_H
#define SEGUE_TOOL_BENCH_SEMICRF_SHAPES_H

#include "crf/synthetic.h"

struct shape {
    const char *name; /* NULL if it was spelt out */
    struct sizes sizes;
    bool needs_gpu; /* too slow on a CPU to run unasked */
};

enum { NAMED_SHAPE_COUNT = 6 };
extern const struct shape NAMED_SHAPES[NAMED_SHAPE_COUNT];

/* A name, or B,T,K,C. */
struct shape parse_shape(const char *text);

/* Log-uniform, among the shapes whose work is at most about that of `long`. */
struct shape random_shape(uint64_t *random);

#endif
