/* AdamW over the chunks of a set of weights, from their gradients and a loss. It knows no graph. */
#ifndef SEGUE_NN_TRAINING_OPTIMIZER_H
#define SEGUE_NN_TRAINING_OPTIMIZER_H

#include "src/nn/kernels/state.h"
#include "src/nn/training/kernels/layout.h"
#include "src/nn/training/settings.h"
#include "src/nn/weights.h"

/* Arrays parallel to a chunk's values; NULL if none of its parameters is trained. */
typedef struct nn_moments {
    segue_tensor *means, *squares;
} nn_moments;

/* The caller sets the first three, and zeroes the rest. */
typedef struct nn_optimizer {
    segue_weights *weights;
    nn_settings settings;
    segue_graph_params graph_params; /* for the seed, the precision and the first loss scale */

    size_t parameter_count, chunk_count; /* of the weights when it was opened */
    segue_tensor *state;                 /* the words of kernels/layout.h */
    nn_moments *moments;                 /* by chunk */
    bool *is_trained;                    /* by parameter: whether some plan has it */
    segue_weights *average;              /* with the same layout; NULL for none */
} nn_optimizer;

/* The tiles of one launch: those in a range of a chunk that fits a binding. */
typedef struct nn_piece {
    size_t chunk;
    uint64_t offset, bytes;
    uint32_t first_tile, tile_count;
} nn_piece;

/* The parameters that a step changes, cut up for the kernels. The zero value is empty. */
typedef struct nn_plan {
    segue_tensor *tiles, *parameters;
    nn_piece *pieces;
    uint32_t tile_count, parameter_count, piece_count;
} nn_plan;

/* Close it even if this fails. */
void segue_optimizer_open(segue_work *work, nn_optimizer *optimizer);
void segue_optimizer_close(nn_optimizer *optimizer);

/* `chosen` is by parameter. Destroy the plan even if this fails. */
void segue_optimizer_plan(segue_work *work, nn_optimizer *optimizer, const bool *chosen,
                          nn_plan *plan);
void segue_plan_destroy(nn_plan *plan);

void segue_optimizer_step(segue_work *work, const nn_optimizer *optimizer, const nn_plan *plan,
                          segue_span loss);

/* A recorded step updates only the shadows that it knew, so it is stale once this has changed. */
size_t segue_optimizer_count_shadows(const nn_optimizer *optimizer);

#endif
