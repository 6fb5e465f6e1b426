#include "problem.h"

#include <inttypes.h>
#include <string.h>

static const char *dtype_name(segue_dtype dtype)
{
    return dtype == SEGUE_FLOAT32 ? "float32" : dtype == SEGUE_INT32 ? "int32" : "float64";
}

static bool same_shape(segue_shape a, segue_shape b)
{
    return a.rank == b.rank && memcmp(a.size, b.size, (size_t)a.rank * sizeof a.size[0]) == 0;
}

static void refuse_shape(crf_problem *problem, const char *name, segue_shape shape,
                         const char *expected)
{
    segue_work_fail(&problem->work, SEGUE_BAD_ARGUMENT, "%s has shape %s; expected %s", name,
                    segue_shape_format(shape).text, expected);
}

static void check_tensor(crf_problem *problem, const segue_tensor *tensor, crf_argument argument,
                         segue_dtype dtype, segue_shape shape)
{
    segue_work *work = &problem->work;
    if (!tensor || !crf_ok(problem))
        return;
    if (segue_tensor_context(tensor) != work->context)
        segue_work_fail(work, SEGUE_BAD_ARGUMENT, "%s belongs to another context", argument.name);
    if (segue_tensor_dtype(tensor) != dtype)
        segue_work_fail(work, SEGUE_BAD_ARGUMENT, "%s is %s; expected %s", argument.name,
                        dtype_name(segue_tensor_dtype(tensor)), dtype_name(dtype));
    if (!same_shape(segue_tensor_shape(tensor), shape))
        refuse_shape(problem, argument.name, segue_tensor_shape(tensor),
                     segue_shape_format(shape).text);

    argument.span = segue_tensor_span(tensor);
    for (uint32_t i = 0; i < problem->argument_count; ++i) {
        const crf_argument *other = &problem->arguments[i];
        if ((argument.is_output || other->is_output) &&
            segue_spans_overlap(argument.span, other->span))
            segue_work_fail(work, SEGUE_BAD_ARGUMENT,
                            "%s overlaps %s; an output needs memory of its own", argument.name,
                            other->name);
    }
    problem->arguments[problem->argument_count++] = argument;
}

void segue_crf_require(crf_problem *problem, const void *argument, const char *name)
{
    if (!argument)
        segue_work_fail(&problem->work, SEGUE_BAD_ARGUMENT, "%s is required", name);
}

void segue_crf_check_input(crf_problem *problem, const segue_tensor *tensor, const char *name,
                           segue_dtype dtype, segue_shape shape)
{
    check_tensor(problem, tensor, (crf_argument){.name = name}, dtype, shape);
}

void segue_crf_check_output(crf_problem *problem, const segue_tensor *tensor, const char *name,
                            segue_dtype dtype, segue_shape shape)
{
    check_tensor(problem, tensor, (crf_argument){.name = name, .is_output = true}, dtype, shape);
}

void segue_crf_check_totals(crf_problem *problem, const segue_tensor *tensor, const char *name)
{
    bool single = tensor && segue_tensor_dtype(tensor) == SEGUE_FLOAT32;
    segue_crf_check_output(problem, tensor, name, single ? SEGUE_FLOAT32 : SEGUE_FLOAT64,
                           segue_crf_sequence_shape(problem));
}

segue_shape segue_crf_sequence_shape(const crf_problem *problem)
{
    return SEGUE_SHAPE(problem->sequences);
}

segue_shape segue_crf_position_shape(const crf_problem *problem)
{
    return problem->packed ? SEGUE_SHAPE(problem->rows)
                           : SEGUE_SHAPE(problem->sequences, problem->stride);
}

segue_span segue_crf_bound_scratch(crf_problem *problem, uint64_t bytes, const char *purpose)
{
    uint64_t limit = problem->work.device->limits.binding_bytes;
    if (bytes > limit)
        segue_work_fail(&problem->work, SEGUE_PAST_LIMIT,
                        "%s would take %" PRIu64 " bytes, past the %" PRIu64
                        " that this device can bind at once",
                        purpose, bytes, limit);
    return segue_work_scratch(&problem->work, bytes, purpose);
}

static uint32_t limited(crf_problem *problem, int64_t size, const char *what, int64_t limit)
{
    if (size <= limit)
        return (uint32_t)size;
    segue_work_fail(&problem->work, SEGUE_PAST_LIMIT, "%s is %" PRId64 "; the limit is %" PRId64,
                    what, size, limit);
    return 0;
}

static void measure_batch(crf_problem *problem)
{
    const segue_semicrf *given = &problem->given;
    segue_shape shape = segue_tensor_shape(given->emission);
    problem->packed = shape.rank == 2;
    if ((shape.rank != 3 && !problem->packed) || shape.size[shape.rank - 1] < 1) {
        refuse_shape(problem, "emission", shape, "[B, T, C] or [N, C], with C at least 1");
        return;
    }
    problem->labels = limited(problem, shape.size[shape.rank - 1],
                              "C, the number of labels in emission,", SEGUE_SEMICRF_MAX_LABELS);
    int64_t sequences = shape.size[0];
    if (problem->packed) {
        segue_crf_require(problem, given->lengths, "with an emission of shape [N, C], lengths");
        if (!crf_ok(problem))
            return;
        segue_shape lengths = segue_tensor_shape(given->lengths);
        if (lengths.rank != 1)
            refuse_shape(problem, "lengths", lengths, "[B]");
        sequences = lengths.size[0];
    } else {
        problem->stride = limited(problem, shape.size[1], "T, the length of emission,",
                                  SEGUE_SEMICRF_MAX_POSITIONS);
    }
    problem->sequences =
        limited(problem, sequences, "B, the number of sequences,", SEGUE_SEMICRF_MAX_POSITIONS);
    problem->rows = limited(
        problem, problem->packed ? shape.size[0] : (int64_t)problem->sequences * problem->stride,
        "the number of positions in emission", SEGUE_SEMICRF_MAX_POSITIONS);
    limited(problem, (int64_t)problem->rows * problem->labels, "the size of emission",
            SEGUE_SEMICRF_MAX_EMISSIONS);

    if (given->max_length < 0)
        segue_work_fail(&problem->work, SEGUE_BAD_ARGUMENT,
                        "max_length is %" PRId64 "; expected 0 or more", given->max_length);
    problem->max_length = problem->packed ? problem->rows : problem->stride;
    if (given->max_length > 0 && given->max_length < problem->max_length) {
        segue_crf_require(problem, given->lengths, "with a max_length below T, lengths");
        problem->max_length = (uint32_t)given->max_length;
    }
}

static void check_tables(crf_problem *problem)
{
    const segue_semicrf *given = &problem->given;
    int64_t labels = problem->labels;
    segue_shape duration = segue_tensor_shape(given->duration);
    if (duration.rank != 2 || duration.size[0] < 1) {
        refuse_shape(problem, "duration", duration, "[K, C], with K at least 1");
        return;
    }
    int64_t durations = limited(problem, duration.size[0], "K, the number of rows of duration,",
                                SEGUE_SEMICRF_MAX_DURATIONS);
    problem->by_duration = segue_tensor_shape(given->transition).rank == 3;
    if (problem->by_duration)
        limited(problem, durations * labels * labels, "K * C * C, the size of transition,",
                SEGUE_SEMICRF_MAX_TRANSITIONS);
    /* A power of two, so that batches of many lengths share a few compiled kernels. */
    problem->durations = least(durations, power_of_two_above(problem->max_length));
    problem->has_tail = given->tail && problem->durations < problem->max_length;

    segue_crf_check_input(problem, given->duration, "duration", SEGUE_FLOAT32,
                          SEGUE_SHAPE(durations, labels));
    segue_crf_check_input(problem, given->transition, "transition", SEGUE_FLOAT32,
                          problem->by_duration ? SEGUE_SHAPE(durations, labels, labels)
                                               : SEGUE_SHAPE(labels, labels));
    segue_crf_check_input(problem, given->tail, "tail", SEGUE_FLOAT32, SEGUE_SHAPE(labels));
    segue_crf_check_input(problem, given->initial, "initial", SEGUE_FLOAT32, SEGUE_SHAPE(labels));
    segue_crf_check_input(problem, given->final, "final", SEGUE_FLOAT32, SEGUE_SHAPE(labels));
}

void segue_crf_begin(crf_problem *problem, segue_context *context, const segue_semicrf *model)
{
    *problem = (crf_problem){.work = segue_work_begin(context)};
    /* Every device allows 128. A CPU driver that has vectors does best without barriers. */
 problem->threads = problem->work.device->limits.vector_width > 1 ? 1 : 128;
 segue_crf_require(problem, model, "model");
    if (!model)
        return;
    problem->given = *model;
    segue_crf_require(problem, model->emission, "emission");
    segue_crf_require(problem, model->duration, "duration");
    segue_crf_require(problem, model->transition, "transition");
    if (crf_ok(problem))
        measure_batch(problem);
    if (!crf_ok(problem))
        return;
    segue_shape by_position = segue_tensor_shape(model->emission);
    segue_crf_check_input(problem, model->emission, "emission", SEGUE_FLOAT32, by_position);
    segue_crf_check_input(problem, model->start, "start", SEGUE_FLOAT32, by_position);
    segue_crf_check_input(problem, model->end, "end", SEGUE_FLOAT32, by_position);
    segue_crf_check_input(problem, model->lengths, "lengths", SEGUE_INT32,
                          segue_crf_sequence_shape(problem));
    check_tables(problem);
}
