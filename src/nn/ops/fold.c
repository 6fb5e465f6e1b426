#include "fold.h"

#include "nn_fold.kernel.h"

enum {
    MOST_ACROSS = 8,  /* quads, which make a line of a GPU's cache */
    LEAST_STEPS = 4,  /* for which a lane is worth having */
    LANE_STEPS = 16,  /* in a stage, so that long axes spread over the device */
    ALONE_STEPS = 256 /* the same for a team of one thread */
};

void segue_nn_fold(segue_work *work, nn_folding folding)
{
    const uint32_t outer = folding.axes.outer, inner = folding.axes.inner;
    const uint64_t quads = divide_up(inner, 4);
    const uint32_t across = segue_nn_team_lanes(work, least(quads, MOST_ACROSS));
    for (uint32_t length = folding.axes.length, parts = 0; parts != 1; length = parts) {
        uint64_t steps = inner == 1 ? divide_up(length, 4) : length;
        uint32_t lanes = segue_nn_team_lanes(work, across * most(divide_up(steps, LEAST_STEPS), 1));
        uint32_t part_steps = lanes == 1 ? ALONE_STEPS : lanes / across * LANE_STEPS;
        parts = most(divide_up(steps, part_steps), 1);
        nn_matrix result = {folding.to, outer * parts, inner};
        if (parts > 1)
            result.to = (nn_target){.full = segue_work_scratch(
                                        work, sizeof(float) * result.rows * inner, "partial sums")};
        launch_nn_fold(work,
                       segue_nn_team_grid(work, result.rows * divide_up(quads, across), lanes,
                                          outer * steps * quads),
                       &(nn_fold_launch){
                           NN_MATRIX(result),
                           .lanes = lanes,
                           .x = folding.x,
                           .maxima = folding.maxima,
                           .how = folding.how,
                           .x_form = nn_form(folding.x, inner == 1 ? length : inner, false),
                           .axis_length = length,
                           .parts = parts,
                           .part_steps = part_steps,
                           .across = across,
                           .scale = parts > 1 ? 1 : folding.scale,
                       });
        folding.x = result.to.full;
        folding.how = folding.how == FOLD_PLACE ? FOLD_LEAST : folding.how;
    }
}

/* Each fold takes one run of neighbouring axes, from the first on. */
void segue_nn_sum_to_shape(segue_work *work, nn_operand x, float scale, segue_shape shape,
                           nn_target to)
{
    const uint32_t wanted = segue_shape_elements(shape);
    nn_split axes = {1, 1, segue_shape_elements(x.shape)};
    for (int back = x.shape.rank - 1; back >= 0; back--) {
        uint32_t size = nn_size_from_end(x.shape, back);
        axes.inner /= size;
        *(nn_size_from_end(shape, back) == 1 ? &axes.length : &axes.outer) *= size;
        if (axes.length == 1 || (back > 0 && nn_size_from_end(shape, back - 1) == 1))
            continue;
        uint32_t left = axes.outer * axes.inner;
        nn_folding folding = {FOLD_SUM, x.span, axes, .scale = scale, .to = to};
        if (left != wanted) {
            x.span = segue_work_scratch(work, sizeof(float) * left, "a broadcast's gradient");
            folding.scale = 1;
            folding.to = (nn_target){.full = x.span};
        }
        segue_nn_fold(work, folding);
        axes.length = 1;
    }
}
