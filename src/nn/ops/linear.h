#ifndef SEGUE_NN_OPS_LINEAR_H
#define SEGUE_NN_OPS_LINEAR_H

#include "src/nn/node.h"

/* Makes a SwiGLU node the product that feeds it, with the gate as its last step, if it can. The
 * gates then never reach memory, so the node has no gradient. */
void segue_nn_fuse_gate(nn_node *gate);

#endif
