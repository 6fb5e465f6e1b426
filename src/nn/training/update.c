/* The optimizer's step: the gradients' norm, the decision, and the update. */
#include "src/nn/grids.h"
#include "src/nn/training/optimizer.h"

#include "train_decide.kernel.h"
#include "train_squares.kernel.h"
#include "train_update.kernel.h"

static segue_grid grid_of(const segue_work *work, const nn_piece *piece, uint32_t passes)
{
    return (segue_grid){
        segue_nn_group_threads(work), {piece->tile_count}, .bytes = piece->bytes * passes};
}

/* The piece's part of an array that has `words` for each tile. */
static segue_span by_tile(segue_span span, const nn_piece *piece, uint64_t words)
{
    return segue_span_slice(span, piece->first_tile * words * 4, piece->tile_count * words * 4);
}

/* Its part of one that is parallel to the chunk's values. */
static segue_span by_value(const segue_tensor *tensor, const nn_piece *piece)
{
    return segue_span_slice(segue_tensor_span(tensor), piece->offset, piece->bytes);
}

static float share_of(const nn_optimizer *optimizer, nn_setting decay)
{
    return decay == NN_AVERAGE_DECAY && !optimizer->average
               ? 0
               : (float)(1 - optimizer->settings.of[decay]);
}

static void sum_squares(segue_work *work, const nn_optimizer *optimizer, const nn_plan *plan,
                        const nn_piece *piece, segue_span tile_sums)
{
    const nn_chunk *chunk = &optimizer->weights->chunks[piece->chunk];
    launch_train_squares(work, grid_of(work, piece, 1),
                         &(train_squares_launch){
                             .tiles = by_tile(segue_tensor_span(plan->tiles), piece, TILE_WORDS),
                             .gradients = by_value(chunk->planes[NN_GRADIENTS], piece),
                             .tile_sums = by_tile(tile_sums, piece, 1),
                         });
}

static void decide(segue_work *work, const nn_optimizer *optimizer, const nn_plan *plan,
                   segue_span tile_sums, segue_span loss)
{
    static const char *const problems[] = {"diverged: its loss is not finite",
                                           "diverged: its gradients are not finite"};
    const double *settings = optimizer->settings.of;
    train_decide_launch launch = {
        .tile_sums = tile_sums,
        .loss = loss,
        .parameters = segue_tensor_span(plan->parameters),
        .state = segue_tensor_span(optimizer->state),
        .tile_count = plan->tile_count,
        .parameter_count = plan->parameter_count,
        .steps = (uint32_t)settings[NN_STEPS],
        .warm_up_steps = (uint32_t)settings[NN_WARM_UP_STEPS],
        .peak_rate = (float)settings[NN_LEARNING_RATE],
        .final_share = (float)settings[NN_FINAL_SHARE],
        .clip = (float)settings[NN_CLIP],
        .mean_share = share_of(optimizer, NN_BETA1),
        .square_share = share_of(optimizer, NN_BETA2),
        .average_share = share_of(optimizer, NN_AVERAGE_DECAY),
        .is_mixed = optimizer->graph_params.precision == SEGUE_MIXED,
        .growth_steps = (uint32_t)settings[NN_GROWTH_STEPS],
        .first_site = segue_work_watch(work, "training step",
                                       SEGUE_SHAPE((int64_t)settings[NN_STEPS]), problems, 2),
    };
    launch_train_decide(work, segue_nn_lone_grid(work, plan->tile_count + plan->parameter_count),
                        &launch);
}

static void update(segue_work *work, const nn_optimizer *optimizer, const nn_plan *plan,
                   const nn_piece *piece)
{
    const nn_chunk *chunk = &optimizer->weights->chunks[piece->chunk];
    const double *settings = optimizer->settings.of;
    train_update_launch launch = {
        .tiles = by_tile(segue_tensor_span(plan->tiles), piece, TILE_WORDS),
        .state = segue_tensor_span(optimizer->state),
        .gradients = by_value(chunk->planes[NN_GRADIENTS], piece),
        .values = by_value(chunk->planes[NN_VALUES], piece),
        .means = by_value(optimizer->moments[piece->chunk].means, piece),
        .squares = by_value(optimizer->moments[piece->chunk].squares, piece),
        .shadow = segue_span_slice(segue_tensor_span(chunk->planes[NN_SHADOW]), piece->offset / 2,
                                   piece->bytes / 2),
        .mean_share = share_of(optimizer, NN_BETA1),
        .square_share = share_of(optimizer, NN_BETA2),
        .average_share = share_of(optimizer, NN_AVERAGE_DECAY),
        .epsilon = (float)settings[NN_EPSILON],
        .decay = chunk->of_matrices ? (float)settings[NN_WEIGHT_DECAY] : 0,
        .has_shadow = chunk->planes[NN_SHADOW] != NULL,
    };
    if (optimizer->average)
        launch.averages =
            by_value(optimizer->average->chunks[piece->chunk].planes[NN_VALUES], piece);
    launch_train_update(work, grid_of(work, piece, 9), &launch);
}

void segue_optimizer_step(segue_work *work, const nn_optimizer *optimizer, const nn_plan *plan,
                          segue_span loss)
{
    segue_span tile_sums =
        segue_work_scratch(work, plan->tile_count * sizeof(float), "the gradients' norm");
    for (uint32_t index = 0; index < plan->piece_count; index++)
        sum_squares(work, optimizer, plan, &plan->pieces[index], tile_sums);
    decide(work, optimizer, plan, tile_sums, loss);
    for (uint32_t index = 0; index < plan->piece_count; index++)
        update(work, optimizer, plan, &plan->pieces[index]);
    /* The update has no buffer to spare for the average's shadow. */
    for (size_t chunk = 0; optimizer->average && chunk < optimizer->chunk_count; chunk++)
        if (optimizer->moments[chunk].means)
            segue_weights_refresh(work, &optimizer->average->chunks[chunk]);
}

size_t segue_optimizer_count_shadows(const nn_optimizer *optimizer)
{
    size_t count = 0;
    for (size_t chunk = 0; chunk < optimizer->chunk_count; chunk++) {
        count += optimizer->weights->chunks[chunk].planes[NN_SHADOW] != NULL;
        count += optimizer->average && optimizer->average->chunks[chunk].planes[NN_SHADOW];
    }
    return count;
}
