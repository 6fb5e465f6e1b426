/* Checks of graphs: results are compared with plain loops in double precision, and gradients with
 * those loops' slopes. */
#ifndef SEGUE_TOOL_SELFTEST_GRAPHS_H
#define SEGUE_TOOL_SELFTEST_GRAPHS_H

#include "checks.h"

#include <segue/nn.h>

/* These fill no tile evenly. Rows are packed sequences, of FIRST_LENGTH, none and the rest. */
enum { ROWS = 75, FIRST_LENGTH = 40, SEQUENCES = 3, WIDTH = 48, MAX_INPUTS = 5 };

/* A graph, with what it needs. */
struct network {
    struct trial *trial;
    segue_weights *weights;
    segue_graph *graph;
    segue_value *inputs[MAX_INPUTS];
};

/* Fills in `weights` and `seed`. */
struct network network_create(struct trial *trial, segue_graph_params params);
void network_destroy(const struct network *network);

/* Returns the tensor that each run writes the value to. */
segue_tensor *network_output(const struct network *network, segue_value *value);

segue_value *network_integers(const struct network *network, segue_shape shape,
                              const int32_t *values);
segue_sequences network_sequences(const struct network *network);

/* The first row of the row's sequence, and the one after its last. */
int sequence_begin(int row);
int sequence_end(int row);

struct operation {
    const char *name;
    segue_value *(*build)(const struct network *network);
    double (*element)(double *const *inputs, int row, int column);
    struct operand {
        segue_shape shape; /* of rank 0 after the last */
        double deviation;
        const char *parameter; /* its name, if a layer looks for it among the weights */
    } inputs[MAX_INPUTS];
};

/* Operands of normal numbers, with the sizes last. */
#define PARAMETER(name, deviation, ...)                                                            \
    {                                                                                              \
        {sizeof((int[]){__VA_ARGS__}) / sizeof(int), {__VA_ARGS__}}, deviation, name               \
    }
#define INPUT(deviation, ...) PARAMETER(NULL, deviation, __VA_ARGS__)

/* Their subject is an operation. */
void check_in_fp32(struct trial *trial);
void check_in_mixed(struct trial *trial);

#endif
