/* A problem from its files. Only what the host itself indexes by is checked here: the library
 * checks the other shapes and the scores. */
#include "problem.h"

#include "device.h"
#include "report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool is_packed(const struct input *emission)
{
    return emission->array.shape.rank == 2;
}

static void check_emission(const struct input *emission)
{
    const segue_shape *shape = &emission->array.shape;
    if (shape->rank != 2 && shape->rank != 3)
        input_reject_shape(emission, "[B, T, C], [T, C], or [N, C] with lengths");
    for (int axis = 0; axis < shape->rank - 1; axis++)
        if (shape->size[axis] > SEGUE_SEMICRF_MAX_POSITIONS)
            input_reject_shape(emission, format_text("at most %d sequences and positions",
                                                     SEGUE_SEMICRF_MAX_POSITIONS));
}

/* `lengths` is NULL if the problem has none. */
static void lay_out_sequences(struct problem *problem, const struct input *emission,
                              const struct input *lengths)
{
    bool packed = is_packed(emission);
    const int64_t *size = emission->array.shape.size;
    int64_t rows = size[packed ? 0 : 1];
    problem->batch = packed ? 1 : size[0];
    int32_t *values = NULL;
    if (lengths) {
        const segue_shape *shape = &lengths->array.shape;
        if (shape->rank != 1 || (!packed && shape->size[0] != size[0]))
            input_reject_shape(lengths, packed ? "[B]" : format_text("[%" PRId64 "]", size[0]));
        problem->batch = shape->size[0];
        values = input_values(lengths, SEGUE_INT32);
    }

    problem->sequences = allocate(problem->batch, sizeof *problem->sequences);
    for (int64_t b = 0, row = 0; b < problem->batch; b++) {
        int32_t length = values ? values[b] : (int32_t)rows;
        int64_t room = packed ? rows - row : rows;
        if (length < 0 || length > room)
            fail("lengths[%" PRId64 "] is %" PRId32 "; expected 0 to %" PRId64 ", %s", b, length,
                 room, packed ? "the rows of emission that are left" : "emission's T");
        problem->sequences[b] = (struct sequence){row, length};
        row += packed ? length : rows;
    }

    if (values || packed)
        problem->lengths = new_tensor(problem->context, SEGUE_INT32, SEGUE_SHAPE(problem->batch),
                                      values ? values : &problem->sequences[0].length);
    free(values);
}

static bool same_shape(const segue_shape *first, const segue_shape *second)
{
    return first->rank == second->rank &&
           memcmp(first->size, second->size, (size_t)first->rank * sizeof *first->size) == 0;
}

/* Padding may hold anything, even values that do not convert, so it is left as zeros. */
static float *unpadded_values(const struct problem *problem, const struct input *input)
{
    const segue_shape *shape = &input->array.shape;
    int64_t labels = shape->size[shape->rank - 1];
    float *values = allocate(segue_shape_elements(*shape), sizeof *values);
    for (int64_t b = 0; b < problem->batch; b++) {
        int64_t first = problem->sequences[b].first_row * labels;
        input_convert(input, first, problem->sequences[b].length * labels, SEGUE_FLOAT32,
                      values + first);
    }
    return values;
}

static segue_tensor *upload(const struct problem *problem, const struct input *input,
                            bool by_position)
{
    const segue_npy *array = &input->array;
    if (segue_npy_is_native(array, SEGUE_FLOAT32))
        return new_tensor(problem->context, SEGUE_FLOAT32, array->shape, array->data);
    float *values =
        by_position ? unpadded_values(problem, input) : input_values(input, SEGUE_FLOAT32);
    segue_tensor *tensor = new_tensor(problem->context, SEGUE_FLOAT32, array->shape, values);
    free(values);
    return tensor;
}

struct problem problem_load(segue_context *context, const struct archive *archive)
{
    struct problem problem = {.context = context};
    struct input input = archive_require(archive, SCORE_NAMES[EMISSION]), lengths;
    check_emission(&input);
    bool has_lengths = archive_find(archive, "lengths", &lengths);
    lay_out_sequences(&problem, &input, has_lengths ? &lengths : NULL);
    if (has_lengths)
        input_close(&lengths);
    segue_shape emission_shape = input.array.shape;
    problem.scores[EMISSION] = upload(&problem, &input, true);
    input_close(&input);

    for (int array = DURATION; array < SCORE_ARRAYS; array++) {
        if (array <= TRANSITION)
            input = archive_require(archive, SCORE_NAMES[array]);
        else if (!archive_find(archive, SCORE_NAMES[array], &input))
            continue;
        bool by_position =
            (array == START || array == END) && same_shape(&input.array.shape, &emission_shape);
        problem.scores[array] = upload(&problem, &input, by_position);
        input_close(&input);
    }
    return problem;
}
