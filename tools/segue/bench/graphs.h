/* What the benchmarks of neural networks share: each times one kind of graph, for a list of shapes
 * and in either precision. */
#ifndef SEGUE_TOOL_BENCH_GRAPHS_H
#define SEGUE_TOOL_BENCH_GRAPHS_H

#include "part.h"

#include <segue/graph.h>

/* One graph, while it is being built. */
struct trial {
    segue_shape sizes;
    bool causal;
    segue_graph *graph;
    segue_context *context;
    uint64_t seed;
    segue_tensor *input;
    segue_value *input_value;
};

/* The graph's one input, of standard normal numbers. */
segue_value *trial_input(struct trial *trial, segue_shape shape);

struct graph_part {
    const char *axes, *shape_help;
    const struct sample_shape *samples;
    size_t sample_count;
    /* The operation of a part that only runs forward. NULL gives `infer` and `train`. */
    const char *only_operation;
    bool attends; /* it takes --causal */
    /* The flag that chose this part of a command, or NULL. */
    const struct command_option *selector;
    /* Adds the forward pass, and returns its result. */
    segue_value *(*build)(struct trial *trial);
    /* The forward pass's multiplications and additions in matrix products. */
    double (*flops)(const struct trial *trial);
};

int run_graph_bench(const struct invocation *call, const struct graph_part *part);

#endif
