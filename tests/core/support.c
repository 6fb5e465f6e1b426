#include "support.h"

#include "add_words.kernel.h"
#include "check_words.kernel.h"
#include "src/core/error.h"

#include <stdlib.h>

bool is_opencl(const segue_context *context)
{
    return strncmp(device_id(context), "opencl", 6) == 0;
}

segue_tensor *zeros(segue_context *context, int64_t count)
{
    segue_tensor *tensor;
    OK(segue_tensor_create(context, SEGUE_INT32, SEGUE_SHAPE(count), NULL, &tensor));
    return tensor;
}

static int32_t *host_ramp(size_t bytes, int32_t first)
{
    int32_t *words = malloc(bytes + 1);
    for (size_t index = 0; index < bytes / 4; index++)
        words[index] = first + (int32_t)index;
    return words;
}

segue_tensor *ramp(segue_context *context, int64_t count, int32_t first)
{
    int32_t *words = host_ramp((size_t)count * 4, first);
    segue_tensor *tensor;
    OK(segue_tensor_create(context, SEGUE_INT32, SEGUE_SHAPE(count), words, &tensor));
    free(words);
    return tensor;
}

void write_ramp(segue_tensor *tensor, int32_t first)
{
    size_t bytes = segue_tensor_bytes(tensor);
    int32_t *words = host_ramp(bytes, first);
    require_ok(segue_tensor_context(tensor), segue_tensor_write(tensor, words, bytes));
    free(words);
}

segue_tensor *view_of(segue_tensor *base, int64_t offset, int64_t count)
{
    segue_tensor *view;
    require_ok(segue_tensor_context(base),
               segue_tensor_view(base, offset, SEGUE_SHAPE(count), &view));
    return view;
}

void expect_words(const segue_tensor *tensor, int32_t first, int32_t step)
{
    segue_context *context = segue_tensor_context(tensor);
    size_t bytes = segue_tensor_bytes(tensor);
    int32_t *words = host_ramp(bytes, first + 1);
    OK(segue_tensor_read(tensor, words, bytes));
    for (size_t index = 0; index < bytes / 4; index++) {
        int32_t expected = first + step * (int32_t)index;
        if (words[index] != expected)
            cr_assert_fail("%s: word %zu is %d, not %d", device_id(context), index, words[index],
                           expected);
    }
    free(words);
}

void queue_add(segue_work *work, segue_span sum, segue_span first, segue_span second, uint32_t step,
               double seconds)
{
    uint32_t count = (uint32_t)(sum.bytes / 4);
    segue_grid grid = {ADD_THREADS, {(count + ADD_THREADS - 1) / ADD_THREADS}, .seconds = seconds};
    launch_add_words(work, grid,
                     &(add_words_launch){.first = first,
                                         .second = second,
                                         .sum = sum,
                                         .count = count,
                                         .has_second = second.bytes > 0,
                                         .STEP = step});
}

segue_status add_one(segue_tensor *to, const segue_tensor *from)
{
    segue_work work = segue_work_begin(segue_tensor_context(to));
    queue_add(&work, segue_tensor_span(to), segue_tensor_span(from), (segue_span){0}, 1, 0);
    return segue_work_end(&work);
}

segue_status add_two(segue_tensor *tensor)
{
    segue_work work = segue_work_begin(segue_tensor_context(tensor));
    segue_span span = segue_tensor_span(tensor);
    segue_span between = segue_work_scratch(&work, span.bytes, "the first sum");
    queue_add(&work, between, span, (segue_span){0}, 1, 0);
    queue_add(&work, span, between, (segue_span){0}, 1, 0);
    return segue_work_end(&work);
}

segue_status use_everything(segue_context *context)
{
    segue_tensor *tensor;
    segue_recording *recording;
    int32_t word = 1;
    SEGUE_TRY(segue_tensor_create(context, SEGUE_INT32, SEGUE_SHAPE(1), &word, &tensor));
    SEGUE_TRY(add_two(tensor));
    SEGUE_TRY(segue_recording_begin(context));
    add_two(tensor);
    SEGUE_TRY(segue_recording_end(context, &recording));
    SEGUE_TRY(segue_recording_replay(recording));
    SEGUE_TRY(segue_submit(context));
    SEGUE_TRY(segue_tensor_read(tensor, &word, sizeof word));
    cr_expect_eq(word, 5);
    return SEGUE_OK;
}

segue_status check_range(const segue_tensor *tensor, const char *name)
{
    static const char *const problems[] = {"is negative", "is above 100"};
    segue_work work = segue_work_begin(segue_tensor_context(tensor));
    check_words_launch launch = {
        .words = segue_tensor_span(tensor),
        .count = (uint32_t)(segue_tensor_bytes(tensor) / 4),
        .site = segue_work_watch(&work, name, segue_tensor_shape(tensor), problems, 2),
    };
    launch_check_words(&work, (segue_grid){.threads = 4, .groups = {1}}, &launch);
    return segue_work_end(&work);
}
