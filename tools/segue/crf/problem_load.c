/* A problem from its files. Only the limits and what the host itself indexes by are checked here:
 * the library checks the other shapes and the scores. */
#include "problem.h"

#include "arrays.h"
#include "device.h"
#include "report.h"
#include "sources.h"
#include "text.h"

#include <inttypes.h>
#include <stdlib.h>

static bool is_packed(const struct input *emission)
{
    return emission->array.shape.rank == 2;
}

static segue_shape peek_shape(const struct archive *archive, enum score_array array, int least_rank,
                              int most_rank, const char *expected)
{
    struct input input = archive_peek(archive, SCORE_NAMES[array]);
    segue_shape shape = input.array.shape;
    if (shape.rank < least_rank || shape.rank > most_rank)
        input_reject_shape(&input, expected);
    input_close(&input);
    return shape;
}

static void check_headers(const struct archive *archive)
{
    segue_shape emission =
        peek_shape(archive, EMISSION, 2, 3, "[B, T, C], [T, C], or [N, C] with lengths");
    segue_shape duration = peek_shape(archive, DURATION, 2, 2, "[K, C]");
    segue_shape transition = peek_shape(archive, TRANSITION, 2, 3, "[C, C] or [K, C, C]");
    struct sizes sizes = {
        .batch = emission.rank == 3 ? emission.size[0] : 1,
        .length = emission.size[emission.rank - 2],
        .durations = duration.size[0],
        .labels = emission.size[emission.rank - 1],
    };
    check_limits(sizes, transition.rank == 3);
}

/* Other files are ignored, so a slip in the name of an optional array would change the model
 * unnoticed. */
static void note_near_names(const struct archive *archive)
{
    static const struct {
        const char *near, *meant;
    } NAMES[] = {{"length", "lengths"}, {"tails", "tail"},       {"starts", "start"},
                 {"ends", "end"},       {"initials", "initial"}, {"finals", "final"}};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (archive_has(archive, NAMES[i].near) && !archive_has(archive, NAMES[i].meant))
            note("%s/%s.npy is ignored; to use it, name it %s.npy", archive->path, NAMES[i].near,
                 NAMES[i].meant);
}

/* `lengths` is NULL if the problem has none. */
static void lay_out_sequences(struct problem *problem, const struct input *emission,
                              const struct input *lengths)
{
    bool packed = is_packed(emission);
    const int64_t *size = emission->array.shape.size;
    int64_t rows = size[packed ? 0 : 1];
    problem->rows = packed ? SEGUE_SHAPE(rows) : SEGUE_SHAPE(size[0], rows);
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

/* Takes over the input. */
static segue_tensor *load_scores(struct problem *problem, enum score_array array,
                                 struct input input, enum placement placement)
{
    if (is_by_position(array))
        return placement == HOSTED ? host_by_position(problem, input, SEGUE_FLOAT32)
                                   : upload_by_position(problem, input);
    float *values = input_values(&input, SEGUE_FLOAT32);
    segue_tensor *tensor = new_tensor(problem->context, SEGUE_FLOAT32, input.array.shape, values);
    free(values);
    input_close(&input);
    return tensor;
}

struct problem problem_load(segue_context *context, const struct archive *archive,
                            enum placement placement)
{
    check_headers(archive);
    note_near_names(archive);
    struct problem problem = {.context = context};
    struct input input = archive_require(archive, SCORE_NAMES[EMISSION]), lengths;
    bool has_lengths = archive_find(archive, "lengths", &lengths);
    lay_out_sequences(&problem, &input, has_lengths ? &lengths : NULL);
    if (has_lengths)
        input_close(&lengths);
    problem.scores[EMISSION] = load_scores(&problem, EMISSION, input, placement);

    for (int array = DURATION; array < SCORE_ARRAYS; array++) {
        if (array <= TRANSITION)
            input = archive_require(archive, SCORE_NAMES[array]);
        else if (!archive_find(archive, SCORE_NAMES[array], &input))
            continue;
        problem.scores[array] = load_scores(&problem, array, input, placement);
    }
    return problem;
}

static segue_tensor *load_constraint(struct problem *problem, const struct archive *archive,
                                     const char *name)
{
    struct input input;
    return archive_find(archive, name, &input) ? host_by_position(problem, input, SEGUE_INT32)
                                               : NULL;
}

void problem_load_constraints(struct problem *problem, const char *path)
{
    struct archive archive = archive_open(path);
    problem->constraints.labels = load_constraint(problem, &archive, "labels");
    problem->constraints.allowed = load_constraint(problem, &archive, "allowed");
    problem->constraints.boundaries = load_constraint(problem, &archive, "boundaries");
    archive_close(&archive);
    if (!problem_is_constrained(problem))
        fail("%s has none of labels.npy, allowed.npy and boundaries.npy", path);
}
