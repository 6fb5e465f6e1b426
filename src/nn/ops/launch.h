/* What the launches of the operations' kernels have in common. */
#ifndef SEGUE_NN_OPS_LAUNCH_H
#define SEGUE_NN_OPS_LAUNCH_H

#include "kernels/modes.h"
#include "src/core/sizes.h"
#include "src/nn/node.h"

/* The result of a kernel that includes kernels/matrix.inc. */
typedef struct nn_matrix {
    nn_target to;
    uint32_t rows, width;
} nn_matrix;

static inline uint32_t nn_quads(nn_matrix matrix)
{
    return divide_up(matrix.to.half.bytes ? HALF_PITCH(matrix.width) : matrix.width, 4);
}

/* Its fields of a launch. */
#define NN_MATRIX(matrix)                                                                          \
    .addend = (matrix).to.addend, .full = (matrix).to.full, .halves = (matrix).to.half,            \
    .rows = (matrix).rows, .width = (matrix).width, .quads = nn_quads(matrix),                     \
    .addend_form = nn_optional_form((matrix).to.addend, (matrix).width, false),                    \
    .full_form = nn_optional_form((matrix).to.full, (matrix).width, false),                        \
    .halves_form = nn_optional_form((matrix).to.half, (matrix).width, true)

static inline nn_matrix nn_result_matrix(segue_work *work, nn_node *node, unsigned abilities)
{
    return (nn_matrix){segue_nn_target(work, node, abilities), node->rows, node->width};
}

static inline nn_matrix nn_gradient_matrix(segue_work *work, segue_value *input, unsigned abilities)
{
    return (nn_matrix){segue_nn_gradient_target(work, input, abilities), input->rows, input->width};
}

/* Whether a kernel that includes kernels/octets.inc can write it, from float16. */
static inline bool nn_is_only_half(nn_matrix matrix)
{
    return matrix.to.half.bytes && !matrix.to.full.bytes && !matrix.to.addend.bytes;
}

static inline uint32_t nn_elements(const segue_value *value)
{
    return value->rows * value->width;
}

/* A thread for each item, each of about `accesses` accesses to memory. */
segue_grid segue_nn_item_grid(uint64_t items, uint64_t accesses);

/* A thread for each quad. */
segue_grid segue_nn_quad_grid(nn_matrix matrix);

/* The lanes of a team of kernels/team.inc: a power of two, `wanted` or more if it can be. */
uint32_t segue_nn_team_lanes(const segue_work *work, uint64_t wanted);

/* For teams that make about `accesses` accesses between them. */
segue_grid segue_nn_team_grid(const segue_work *work, uint64_t teams, uint32_t lanes,
                              uint64_t accesses);

#endif
