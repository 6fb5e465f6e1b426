#include "problem.h"

#include "device.h"
#include "report.h"
#include "sources.h"

#include <inttypes.h>
#include <stdlib.h>

const char *const SCORE_NAMES[SCORE_ARRAYS] = {
    [EMISSION] = "emission", [DURATION] = "duration", [TRANSITION] = "transition",
    [TAIL] = "tail",         [START] = "start",       [END] = "end",
    [INITIAL] = "initial",   [FINAL] = "final",
};

bool is_by_position(enum score_array array)
{
    return array == EMISSION || array == START || array == END;
}

static void check_limit(const char *what, int64_t size, int64_t limit)
{
    if (size > limit)
        fail("%s is %" PRId64 "; the limit is %" PRId64, what, size, limit);
}

/* In this order no product overflows. */
void check_limits(struct sizes sizes, bool dense)
{
    check_limit("B, the number of sequences,", sizes.batch, SEGUE_SEMICRF_MAX_POSITIONS);
    check_limit("T, the length of emission,", sizes.length, SEGUE_SEMICRF_MAX_POSITIONS);
    check_limit("K, the number of rows of duration,", sizes.durations, SEGUE_SEMICRF_MAX_DURATIONS);
    check_limit("C, the number of labels in emission,", sizes.labels, SEGUE_SEMICRF_MAX_LABELS);
    int64_t positions = sizes.batch * sizes.length;
    check_limit("the number of positions in emission", positions, SEGUE_SEMICRF_MAX_POSITIONS);
    check_limit("the size of emission", positions * sizes.labels, SEGUE_SEMICRF_MAX_EMISSIONS);
    if (dense)
        check_limit("K * C * C, the size of transition,",
                    sizes.durations * sizes.labels * sizes.labels, SEGUE_SEMICRF_MAX_TRANSITIONS);
}

void problem_destroy(struct problem *problem)
{
    for (int array = 0; array < SCORE_ARRAYS; array++)
        segue_tensor_destroy(problem->scores[array]);
    segue_tensor_destroy(problem->lengths);
    sources_close(problem->sources);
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
        .constraints = problem->constraints,
        .options = problem->options,
    };
}

bool problem_is_constrained(const struct problem *problem)
{
    const segue_semicrf_constraints *known = &problem->constraints;
    return known->labels || known->allowed || known->boundaries;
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

segue_semicrf_gradients as_gradients(segue_tensor *const tensors[SCORE_ARRAYS])
{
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

segue_semicrf_gradients problem_new_gradients(const struct problem *problem,
                                              segue_tensor *tensors[SCORE_ARRAYS])
{
    for (int array = 0; array < SCORE_ARRAYS; array++) {
        const segue_tensor *given = problem->scores[array];
        tensors[array] =
            given ? new_tensor(problem->context, SEGUE_FLOAT32, segue_tensor_shape(given), NULL)
                  : NULL;
    }
    return as_gradients(tensors);
}

segue_semicrf_decoding problem_new_segment_list(const struct problem *problem)
{
    int64_t rows = problem_positions(problem);
    return (segue_semicrf_decoding){
        .segments = new_tensor(problem->context, SEGUE_INT32, SEGUE_SHAPE(rows, 4), NULL),
        .segment_count = new_tensor(problem->context, SEGUE_INT32, SEGUE_SHAPE(1), NULL),
    };
}

int32_t decoded_count(const segue_context *context, const segue_semicrf_decoding *decoding)
{
    int32_t count;
    check(context, segue_tensor_read(decoding->segment_count, &count, sizeof count));
    return count;
}

segue_tensor *new_chunk_counts(segue_context *context)
{
    return new_tensor(context, SEGUE_INT32, SEGUE_SHAPE(2), NULL);
}

struct chunk_counts read_chunk_counts(const segue_context *context, const segue_tensor *tensor)
{
    struct chunk_counts counts;
    check(context, segue_tensor_read(tensor, &counts, sizeof counts));
    return counts;
}
