#include "src/pal/fit/records.h"

#include "src/core/sizes.h"
#include "src/pal/fit/model.h"

#include <inttypes.h>
#include <math.h>
#include <segue/pal.h>

/* Demagnetising swings shrink by a hundredth each, to about 2^-15 of the first. */
enum { SWINGS = 1024 };
static const double SWING_RATIO = -0.99;

/* The most floats in one tensor of a set of heads, unless one head needs more. */
enum { HEAD_FLOATS = 1 << 21 };

static size_t steps_before(const segue_record *record)
{
    return record->length == 0 ? 0 : record->start == SEGUE_START_DEMAGNETISED ? 1 + SWINGS : 1;
}

static void check_values(segue_work *work, const double *values, int64_t length, size_t record,
                         const char *name, segue_interval *range)
{
    if (!values && length > 0)
        segue_work_fail(work, SEGUE_BAD_ARGUMENT, "records[%zu].%s is NULL", record, name);
    for (int64_t t = 0; values && t < length && work->status == SEGUE_OK; t++) {
        if (!(fabs(values[t]) <= HYSTERESIS_MAX_VALUE))
            segue_work_fail(work, SEGUE_BAD_VALUE,
                            "records[%zu].%s[%" PRId64 "] is %g; expected a number within %g of 0",
                            record, name, t, values[t], HYSTERESIS_MAX_VALUE);
        *range = (segue_interval){fmin(range->low, values[t]), fmax(range->high, values[t])};
    }
}

segue_records segue_records_check(segue_work *work, const segue_record *list, size_t count,
                                  bool with_outputs)
{
    segue_records records = {.list = list,
                             .count = count,
                             .input = {INFINITY, -INFINITY},
                             .output = {INFINITY, -INFINITY}};
    size_t limit = with_outputs ? SEGUE_HYSTERESIS_MAX_SAMPLES : SEGUE_PAL_MAX_POSITIONS;
    if (segue_work_is_recorded(work) || segue_work_is_measured(work))
        segue_work_fail(work, SEGUE_BAD_ARGUMENT,
                        "fitting and predicting hysteresis cannot be recorded or measured");
    if (!list && count > 0)
        segue_work_fail(work, SEGUE_BAD_ARGUMENT, "records is NULL");
    for (size_t i = 0; list && i < count && work->status == SEGUE_OK; i++) {
        const segue_record *record = &list[i];
        if (record->length < 0)
            segue_work_fail(work, SEGUE_BAD_ARGUMENT,
                            "records[%zu].length is %" PRId64 "; expected 0 or more", i,
                            record->length);
        if ((uint64_t)record->length > limit - records.samples)
            segue_work_fail(work, SEGUE_PAST_LIMIT,
                            "the records hold more than the limit of %zu samples", limit);
        if ((unsigned)record->start > SEGUE_START_DEMAGNETISED)
            segue_work_fail(work, SEGUE_BAD_ARGUMENT,
                            "records[%zu].start is %d; expected a segue_start", i,
                            (int)record->start);
        check_values(work, record->input, record->length, i, "input", &records.input);
        if (with_outputs)
            check_values(work, record->output, record->length, i, "output", &records.output);
        records.samples += (size_t)record->length;
        records.steps += (size_t)record->length + steps_before(record);
    }
    return records;
}

/* The device sees edges from -1 to 1, so that neither a unit nor an origin costs precision. */
static float rescale(double input, segue_interval span)
{
    double scaled = (input - interval_middle(span)) / (span.high / 2 - span.low / 2);
    return (float)fmax(-2, fmin(scaled, 2));
}

static void join_records(const segue_records *records, segue_interval span, float *signal,
                         size_t *sample_steps)
{
    size_t step = 0;
    for (size_t r = 0; r < records->count; r++) {
        const segue_record *record = &records->list[r];
        double swing = fmax(span.high, -span.low);
        for (size_t i = 0; i < steps_before(record); i++) {
            double saturation = record->start == SEGUE_START_LOW ? -INFINITY : INFINITY;
            signal[step++] = rescale(i == 0 ? saturation : swing, span);
            swing *= SWING_RATIO;
        }
        for (int64_t t = 0; t < record->length; t++) {
            *sample_steps++ = step;
            signal[step++] = rescale(record->input[t], span);
        }
    }
}

static segue_tensor *new_tensor(segue_work *work, segue_shape shape, const char *purpose)
{
    uint64_t bytes = (uint64_t)segue_shape_elements(shape) * sizeof(float);
    return segue_work_tensor(work, segue_work_scratch(work, bytes, purpose), SEGUE_FLOAT32, shape);
}

segue_heads segue_heads_create(segue_work *work, const segue_records *records, const double *edges,
                               size_t cells, size_t wanted)
{
    /* The scan's own tables are several times the size of its arguments. */
    uint64_t floats = least(HEAD_FLOATS, work->device->limits.binding_bytes / 8 / sizeof(float));
    size_t steps = records->steps;
    size_t count = between(floats / most(steps, cells * cells), 1, wanted);
    int64_t H = (int64_t)count, T = (int64_t)steps, L = (int64_t)cells;
    segue_heads heads = {.count = count};
    heads.signal = new_tensor(work, SEGUE_SHAPE(1, T, H), "the records' inputs");
    heads.output = new_tensor(work, SEGUE_SHAPE(1, T, H), "the model's outputs");
    heads.edges = new_tensor(work, SEGUE_SHAPE(H, L + 1), "the edges");
    heads.measure = new_tensor(work, SEGUE_SHAPE(H, L, L), "the measure");
    heads.measures = segue_work_host_scratch(work, count * cells * cells * sizeof(float));
    heads.outputs = segue_work_host_scratch(work, steps * count * sizeof(float));
    heads.sample_steps = segue_work_host_scratch(work, records->samples * sizeof(size_t));
    if (work->status != SEGUE_OK)
        return heads;

    /* The arrays on the host are free until the heads run. */
    segue_interval span = {edges[0], edges[cells]};
    for (size_t i = 0; i < count * (cells + 1); i++)
        heads.measures[i] = rescale(edges[i % (cells + 1)], span);
    segue_work_write(work, segue_tensor_span(heads.edges), heads.measures);
    join_records(records, span, heads.outputs, heads.sample_steps);
    for (size_t i = steps * count; i-- > 0;)
        heads.outputs[i] = heads.outputs[i / count];
    segue_work_write(work, segue_tensor_span(heads.signal), heads.outputs);
    return heads;
}

bool segue_heads_run(segue_work *work, segue_heads *heads)
{
    segue_work_write(work, segue_tensor_span(heads->measure), heads->measures);
    segue_pal pal = {.signal = heads->signal,
                     .edges = heads->edges,
                     .measure = heads->measure,
                     .mode = SEGUE_PAL_DENSITY};
    if (work->status == SEGUE_OK)
        work->status = segue_pal_apply(work->context, &pal, heads->output);
    if (work->status == SEGUE_OK)
        work->status =
            segue_tensor_read(heads->output, heads->outputs, segue_tensor_bytes(heads->output));
    return work->status == SEGUE_OK;
}
