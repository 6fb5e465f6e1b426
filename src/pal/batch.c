#include "batch.h"

#include "pal_extents.kernel.h"

#include <inttypes.h>

static void check_lengths(pal_call *call, pal_batch *batch, const segue_tensor *lengths)
{
    segue_work *work = &call->work;
    if (batch->form == FORM_PACKED) {
        segue_require(work, lengths, "with a packed signal, of shape [N, H], lengths");
        if (!lengths)
            return;
        segue_shape shape = segue_tensor_shape(lengths);
        if (shape.rank != 1)
            segue_refuse_shape(work, "lengths", shape, "[B]");
        batch->sequences = segue_check_size(work, shape.size[0], "B, the number of sequences,",
                                            SEGUE_PAL_MAX_POSITIONS);
    }
    pal_check(call, (segue_argument){"lengths", lengths, SEGUE_INPUT}, SEGUE_INT32,
              SEGUE_SHAPE(batch->sequences));
    batch->extents = segue_tensor_span(lengths);
}

pal_batch segue_pal_check_batch(pal_call *call, const segue_tensor *signal,
                                const segue_tensor *lengths, int64_t max_length, uint32_t heads)
{
    segue_work *work = &call->work;
    pal_batch batch = {.heads = heads};
    segue_require(work, signal, "signal");
    if (work->status != SEGUE_OK)
        return batch;
    segue_shape shape = batch.shape = segue_tensor_shape(signal);
    if (shape.rank < 2 || shape.rank > 3 || shape.size[shape.rank - 1] != heads) {
        segue_work_fail(work, SEGUE_BAD_ARGUMENT,
                        "signal has shape %s; expected [B, T, %u] or [N, %u], as edges has H = %u",
                        segue_shape_format(shape).text, heads, heads, heads);
        return batch;
    }
    int64_t samples = segue_shape_elements(shape);
    segue_check_size(work, samples, "the number of samples", SEGUE_PAL_MAX_SAMPLES);
    batch.rows = batch.longest =
        segue_check_size(work, samples / heads, "the number of positions", SEGUE_PAL_MAX_POSITIONS);
    batch.form = shape.rank == 2 ? FORM_PACKED : lengths ? FORM_PADDED : FORM_FULL;
    if (batch.form != FORM_PACKED) {
        batch.sequences = segue_check_size(work, shape.size[0], "B, the number of sequences,",
                                           SEGUE_PAL_MAX_POSITIONS);
        batch.padded_length = batch.longest =
            segue_check_size(work, shape.size[1], "T, the length,", SEGUE_PAL_MAX_POSITIONS);
    }
    if (max_length < 0 || (!lengths && max_length > 0 && max_length < batch.longest))
        segue_work_fail(work, SEGUE_BAD_ARGUMENT,
                        "max_length is %" PRId64 "; expected 0 or a bound on the lengths",
                        max_length);
    if (max_length > 0)
        batch.longest = least(batch.longest, max_length);
    pal_check(call, (segue_argument){"signal", signal, SEGUE_INPUT}, SEGUE_FLOAT32, shape);
    check_lengths(call, &batch, lengths);
    return batch;
}

static uint32_t watch_lengths(pal_call *call, const pal_batch *batch)
{
    static const char past_rows[] = "takes the sum of the lengths past N, the rows of signal";
    static const char *const by_bound[][3] = {
        {"is negative", "is more than T, the length of signal", past_rows},
        {"is negative", "is more than N, the number of rows of signal", past_rows},
        {"is negative", "is more than max_length", past_rows},
    };
    bool packed = batch->form == FORM_PACKED;
    bool bounded = batch->longest < (packed ? batch->rows : batch->padded_length);
    return segue_work_watch(&call->work, "lengths", SEGUE_SHAPE(batch->sequences),
                            by_bound[bounded ? 2 : packed], 3);
}

void segue_pal_place_sequences(pal_call *call, pal_batch *batch)
{
    if (batch->form != FORM_FULL)
        batch->length_site = watch_lengths(call, batch);
    if (batch->form != FORM_PACKED)
        return;
    segue_span lengths = batch->extents;
    batch->extents = segue_work_scratch(&call->work, sizeof(uint32_t) * (batch->sequences + 1),
                                        "the sequences' first rows");
    if (batch->sequences == 0)
        segue_work_fill(&call->work, batch->extents, 0);
    const uint32_t threads = pal_threads(call, 128), per_launch = threads * 4096;
    for (uint32_t first = 0; first < batch->sequences; first += per_launch) {
        uint32_t count = least(batch->sequences - first, per_launch);
        segue_grid grid = {threads, {1}, .seconds = 2 * SEGUE_TURN_SECONDS * count / threads};
        launch_pal_extents(&call->work, grid,
                           &(pal_extents_launch){
                               .lengths = lengths,
                               .extents = batch->extents,
                               .first = first,
                               .count = count,
                               .rows = batch->rows,
                               .longest = batch->longest,
                               .length_site = batch->length_site,
                           });
    }
}
