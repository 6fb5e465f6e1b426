#include "problem.h"

#include "device.h"
#include "report.h"

#include <stdlib.h>

const char *const SCORE_NAMES[SCORE_ARRAYS] = {
    [EMISSION] = "emission", [DURATION] = "duration", [TRANSITION] = "transition",
    [TAIL] = "tail",         [START] = "start",       [END] = "end",
    [INITIAL] = "initial",   [FINAL] = "final",
};

void problem_destroy(struct problem *problem)
{
    for (int array = 0; array < SCORE_ARRAYS; array++)
        segue_tensor_destroy(problem->scores[array]);
    segue_tensor_destroy(problem->lengths);
    free(problem->sequences);
}

segue_semicrf problem_model(const struct problem *problem)
{
    segue_tensor *const *scores = problem->scores;
    return (segue_semicrf){
        .emission = scores[EMISSION],
        .duration = scores[DURATION],
        .transition = scores[TRANSITION],
        .tail = scores[TAIL],
        .start = scores[START],
        .end = scores[END],
        .initial = scores[INITIAL],
        .final = scores[FINAL],
        .lengths = problem->lengths,
        .max_length = problem_longest(problem),
        .centre = problem->centre,
    };
}

segue_shape problem_rows(const struct problem *problem)
{
    segue_shape shape = segue_tensor_shape(problem->scores[EMISSION]);
    shape.size[--shape.rank] = 0;
    return shape;
}

int64_t problem_positions(const struct problem *problem)
{
    int64_t positions = 0;
    for (int64_t b = 0; b < problem->batch; b++)
        positions += problem->sequences[b].length;
    return positions;
}

int64_t problem_longest(const struct problem *problem)
{
    int64_t longest = 0;
    for (int64_t b = 0; b < problem->batch; b++)
        if (problem->sequences[b].length > longest)
            longest = problem->sequences[b].length;
    return longest;
}

segue_tensor *problem_new_totals(const struct problem *problem)
{
    return new_tensor(problem->context, SEGUE_FLOAT64, SEGUE_SHAPE(problem->batch), NULL);
}

segue_semicrf_gradients problem_new_gradients(const struct problem *problem, bool boundaries,
                                              segue_tensor *tensors[SCORE_ARRAYS])
{
    for (int array = 0; array < SCORE_ARRAYS; array++) {
        bool as_emission = boundaries && (array == START || array == END);
        const segue_tensor *like = problem->scores[as_emission ? EMISSION : array];
        tensors[array] =
            like ? new_tensor(problem->context, SEGUE_FLOAT32, segue_tensor_shape(like), NULL)
                 : NULL;
    }
    return (segue_semicrf_gradients){
        .emission = tensors[EMISSION],
        .duration = tensors[DURATION],
        .transition = tensors[TRANSITION],
        .tail = tensors[TAIL],
        .start = tensors[START],
        .end = tensors[END],
        .initial = tensors[INITIAL],
        .final = tensors[FINAL],
    };
}

segue_semicrf_decoding problem_new_decoding(const struct problem *problem)
{
    int64_t rows = problem_positions(problem);
    return (segue_semicrf_decoding){
        .score = problem_new_totals(problem),
        .segments = new_tensor(problem->context, SEGUE_INT32, SEGUE_SHAPE(rows, 4), NULL),
        .segment_count = new_tensor(problem->context, SEGUE_INT32, SEGUE_SHAPE(1), NULL),
    };
}

segue_tensor *decoded_segments(const struct problem *problem,
                               const segue_semicrf_decoding *decoding)
{
    int32_t count;
    segue_tensor *view;
    check(problem->context, segue_tensor_read(decoding->segment_count, &count, sizeof count));
    check(problem->context, segue_tensor_view(decoding->segments, 0, SEGUE_SHAPE(count, 4), &view));
    return view;
}
