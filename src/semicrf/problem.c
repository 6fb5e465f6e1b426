#include "problem.h"

#include <inttypes.h>

void segue_crf_check(crf_problem *problem, const segue_tensor *tensor, const char *name,
                     unsigned use, segue_dtype dtype, segue_shape shape)
{
    segue_check_tensor(&problem->work, &problem->arguments, (segue_argument){name, tensor, use},
                       dtype, shape);
}

void segue_crf_check_by_position(crf_problem *problem, const segue_tensor *tensor, const char *name,
                                 unsigned use, segue_dtype dtype, segue_shape shape)
{
    segue_crf_check(problem, tensor, name, use | SEGUE_MAY_BE_HOSTED, dtype, shape);
    if (segue_tensor_is_hosted(tensor))
        problem->hosted_row_bytes += segue_tensor_bytes(tensor) / most(problem->rows, 1);
}

void segue_crf_check_totals(crf_problem *problem, const segue_tensor *tensor, const char *name)
{
    bool single = tensor && segue_tensor_dtype(tensor) == SEGUE_FLOAT32;
    segue_crf_check(problem, tensor, name, SEGUE_OUTPUT, single ? SEGUE_FLOAT32 : SEGUE_FLOAT64,
                    segue_crf_sequence_shape(problem));
}

void segue_crf_check_constraints(crf_problem *problem, const segue_semicrf_constraints *constraints)
{
    if (!constraints)
        return;
    segue_shape by_position = segue_crf_position_shape(problem);
    segue_crf_check_by_position(problem, constraints->labels, "labels", SEGUE_INPUT, SEGUE_INT32,
                                by_position);
    segue_crf_check_by_position(problem, constraints->allowed, "allowed", SEGUE_INPUT, SEGUE_INT32,
                                segue_crf_cell_shape(problem));
    segue_crf_check_by_position(problem, constraints->boundaries, "boundaries", SEGUE_INPUT,
                                SEGUE_INT32, by_position);
    problem->has_breaks |= constraints->boundaries != NULL;
    problem->has_constraints |= crf_constrains(constraints);
}

uint64_t segue_crf_check_segments(crf_problem *problem, const segue_tensor *segments, unsigned use)
{
    int64_t rows = segue_tensor_shape(segments).size[0];
    segue_crf_check(problem, segments, "segments", use | SEGUE_MAY_BE_HOSTED, SEGUE_INT32,
                    SEGUE_SHAPE(rows, 4));
    return rows;
}

segue_shape segue_crf_cell_shape(const crf_problem *problem)
{
    return segue_tensor_shape(problem->given.emission);
}

segue_shape segue_crf_sequence_shape(const crf_problem *problem)
{
    return SEGUE_SHAPE(problem->sequences);
}

segue_shape segue_crf_position_shape(const crf_problem *problem)
{
    return problem->packed || problem->stream_part
               ? SEGUE_SHAPE(problem->rows)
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

static void measure_batch(crf_problem *problem)
{
    const segue_semicrf *given = &problem->given;
    segue_shape shape = segue_tensor_shape(given->emission);
    if (problem->stream_part)
        shape = SEGUE_SHAPE(1, shape.size[0], shape.size[1]);
    problem->packed = shape.rank == 2;
    if ((shape.rank != 3 && !problem->packed) || shape.size[shape.rank - 1] < 1) {
        segue_refuse_shape(&problem->work, "emission", shape,
                           "[B, T, C] or [N, C], with C at least 1");
        return;
    }
    problem->labels =
        segue_check_size(&problem->work, shape.size[shape.rank - 1],
                         "C, the number of labels in emission,", SEGUE_SEMICRF_MAX_LABELS);
    int64_t sequences = shape.size[0];
    if (problem->packed) {
        segue_require(&problem->work, given->lengths, "with an emission of shape [N, C], lengths");
        if (!crf_ok(problem))
            return;
        segue_shape lengths = segue_tensor_shape(given->lengths);
        if (lengths.rank != 1)
            segue_refuse_shape(&problem->work, "lengths", lengths, "[B]");
        sequences = lengths.size[0];
    } else {
        problem->stride =
            segue_check_size(&problem->work, shape.size[1], "T, the length of emission,",
                             SEGUE_SEMICRF_MAX_POSITIONS);
    }
    problem->sequences = segue_check_size(&problem->work, sequences, "B, the number of sequences,",
                                          SEGUE_SEMICRF_MAX_POSITIONS);
    problem->rows = segue_check_size(
        &problem->work,
        problem->packed ? shape.size[0] : (int64_t)problem->sequences * problem->stride,
        "the number of positions in emission", SEGUE_SEMICRF_MAX_POSITIONS);
    /* A report of a bad score names it by a 32-bit index, which no user of computed scores sees. */
    if (!segue_tensor_is_computed(given->emission))
        segue_check_size(&problem->work, (int64_t)problem->rows * problem->labels,
                         "the size of emission", SEGUE_SEMICRF_MAX_EMISSIONS);

    if (given->max_length < 0)
        segue_work_fail(&problem->work, SEGUE_BAD_ARGUMENT,
                        "max_length is %" PRId64 "; expected 0 or more", given->max_length);
    problem->max_length = problem->packed ? problem->rows : problem->stride;
    if (given->max_length > 0 && given->max_length < problem->max_length) {
        segue_require(&problem->work, given->lengths, "with a max_length below T, lengths");
        problem->max_length = (uint32_t)given->max_length;
    }
}

static void check_tables(crf_problem *problem)
{
    const segue_semicrf *given = &problem->given;
    int64_t labels = problem->labels;
    segue_shape duration = segue_tensor_shape(given->duration);
    if (duration.rank != 2 || duration.size[0] < 1) {
        segue_refuse_shape(&problem->work, "duration", duration, "[K, C], with K at least 1");
        return;
    }
    int64_t durations =
        segue_check_size(&problem->work, duration.size[0], "K, the number of rows of duration,",
                         SEGUE_SEMICRF_MAX_DURATIONS);
    problem->by_duration = segue_tensor_shape(given->transition).rank == 3;
    if (problem->by_duration && durations * labels * labels > SEGUE_SEMICRF_MAX_TRANSITIONS)
        segue_work_fail(&problem->work, SEGUE_PAST_LIMIT,
                        "transition has shape %s; the limit is %d entries",
                        segue_shape_format(SEGUE_SHAPE(durations, labels, labels)).text,
                        SEGUE_SEMICRF_MAX_TRANSITIONS);
    uint32_t longest = problem->stream_part ? UINT32_MAX : problem->max_length;
    /* A power of two, so that batches of many lengths share a few compiled kernels. */
    problem->durations = least(durations, power_of_two_above(longest));
    problem->has_tail = given->tail && problem->durations < longest;

    segue_crf_check(problem, given->duration, "duration", SEGUE_INPUT, SEGUE_FLOAT32,
                    SEGUE_SHAPE(durations, labels));
    segue_crf_check(problem, given->transition, "transition", SEGUE_INPUT, SEGUE_FLOAT32,
                    problem->by_duration ? SEGUE_SHAPE(durations, labels, labels)
                                         : SEGUE_SHAPE(labels, labels));
    segue_crf_check(problem, given->tail, "tail", SEGUE_INPUT, SEGUE_FLOAT32, SEGUE_SHAPE(labels));
    segue_crf_check(problem, given->initial, "initial", SEGUE_INPUT, SEGUE_FLOAT32,
                    SEGUE_SHAPE(labels));
    segue_crf_check(problem, given->final, "final", SEGUE_INPUT, SEGUE_FLOAT32,
                    SEGUE_SHAPE(labels));
}

void segue_crf_begin(crf_problem *problem, segue_context *context, const segue_semicrf *model)
{
    segue_crf_begin_part(problem, context, model, NOT_A_PART);
}

void segue_crf_begin_part(crf_problem *problem, segue_context *context, const segue_semicrf *model,
                          uint32_t stream_part)
{
    *problem = (crf_problem){.work = segue_work_begin(context), .stream_part = stream_part};
    /* Every device allows 128. A CPU driver that has vectors does best without barriers. */
    problem->threads = problem->work.device->limits.vector_width > 1 ? 1 : 128;
    segue_require(&problem->work, model, "model");
    if (!model)
        return;
    problem->given = *model;
    segue_require(&problem->work, model->emission, "emission");
    segue_require(&problem->work, model->duration, "duration");
    segue_require(&problem->work, model->transition, "transition");
    if (crf_ok(problem))
        measure_batch(problem);
    if (!crf_ok(problem))
        return;
    segue_shape by_position = segue_tensor_shape(model->emission);
    segue_crf_check_by_position(problem, model->emission, "emission", SEGUE_INPUT, SEGUE_FLOAT32,
                                by_position);
    segue_crf_check_by_position(problem, model->start, "start", SEGUE_INPUT, SEGUE_FLOAT32,
                                by_position);
    segue_crf_check_by_position(problem, model->end, "end", SEGUE_INPUT, SEGUE_FLOAT32,
                                by_position);
    segue_crf_check(problem, model->lengths, "lengths", SEGUE_INPUT, SEGUE_INT32,
                    segue_crf_sequence_shape(problem));
    check_tables(problem);
    segue_crf_check_constraints(problem, &model->constraints);
    segue_crf_check(problem, model->options.chunk_counts, "chunk_counts", SEGUE_OUTPUT, SEGUE_INT32,
                    SEGUE_SHAPE(2));
    if (model->options.working_bytes)
        problem->work.scratch_limit = model->options.working_bytes;
}
