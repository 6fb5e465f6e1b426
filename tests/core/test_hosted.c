#include "support.h"
#include "tests/host_array.h"

#include <stdlib.h>

static segue_tensor *hosted(segue_context *context, host_array *array, bool writable)
{
    segue_tensor *tensor;
    OK(segue_tensor_create_hosted(context, SEGUE_INT32, SEGUE_SHAPE(array->count),
                                  host_array_store(array, writable), &tensor));
    return tensor;
}

/* Copies `count` words by way of working memory. */
static segue_status relay(segue_tensor *to, int64_t to_first, const segue_tensor *from,
                          int64_t from_first, int64_t count)
{
    segue_work work = segue_work_begin(segue_tensor_context(to));
    segue_span between = segue_work_scratch(&work, (uint64_t)count * 4, "the words");
    segue_work_upload(&work, between, from, "source", from_first);
    segue_work_download(&work, to, "target", to_first, between);
    return segue_work_end(&work);
}

DEVICE_TEST(hosted, tensors_take_no_memory_and_only_operations_use_them)
{
    host_array untouchable = {.count = INT64_C(1) << 40};
    segue_tensor *tensor = hosted(context, &untouchable, true), *view;
    cr_expect_eq(segue_tensor_bytes(tensor), UINT64_C(4) << 40);
    cr_expect_eq(segue_context_usage(context).bytes_reserved, 0);
    int32_t word = 0;
    FAILS(segue_tensor_view(tensor, 0, SEGUE_SHAPE(1), &view), SEGUE_BAD_ARGUMENT, "hosted");
    FAILS(segue_tensor_read(tensor, &word, 4), SEGUE_BAD_ARGUMENT, "hosted");
    FAILS(segue_tensor_write(tensor, &word, 4), SEGUE_BAD_ARGUMENT, "hosted");
    segue_tensor_destroy(tensor);

    segue_host_store store = host_array_store(&untouchable, true);
    FAILS(segue_tensor_create_hosted(context, SEGUE_INT32, SEGUE_SHAPE(-1), store, &tensor),
          SEGUE_BAD_ARGUMENT, "negative");
    cr_expect_null(tensor);
    FAILS(segue_tensor_create_hosted(context, SEGUE_INT32, SEGUE_SHAPE(1), store, NULL),
          SEGUE_BAD_ARGUMENT, "tensor is NULL");
}

DEVICE_TEST(hosted, large_transfers_go_in_parts)
{
    enum { COUNT = 2500003 };
    host_array from = {.words = malloc((COUNT + 5) * sizeof(int32_t)), .count = COUNT + 5};
    host_array to = {.words = calloc(COUNT + 2, sizeof(int32_t)), .count = COUNT + 2};
    for (int32_t i = 0; i < from.count; i++)
        from.words[i] = i;
    OK(relay(hosted(context, &to, true), 1, hosted(context, &from, false), 5, COUNT));
    cr_expect(from.accesses > 1 && to.accesses > 1);
    cr_expect_arr_eq(to.words + 1, from.words + 5, COUNT * sizeof(int32_t));
    cr_expect(to.words[0] == 0 && to.words[COUNT + 1] == 0);
    free(from.words);
    free(to.words);
}

DEVICE_TEST(hosted, failures_name_the_array_and_stop_the_work)
{
    host_array from = {.words = (int32_t[]){7, 8}, .count = 2, .failing_access = 1};
    host_array to = {.words = (int32_t[]){0, 0}, .count = 2, .failing_access = 1};
    segue_tensor *source = hosted(context, &from, false), *target = hosted(context, &to, true);
    FAILS(relay(target, 0, source, 0, 2), SEGUE_BAD_FILE, "source: " HOST_ARRAY_FAILURE);
    cr_expect_eq(to.accesses, 0);
    FAILS(relay(target, 0, source, 0, 2), SEGUE_BAD_FILE, "target: " HOST_ARRAY_FAILURE);
    FAILS(relay(source, 0, target, 0, 2), SEGUE_BAD_ARGUMENT, "target");
    OK(relay(target, 0, source, 0, 2));
    cr_expect_eq(to.words[1], 8);
}

DEVICE_TEST(hosted, stores_are_not_touched_while_recording_or_measuring)
{
    host_array untouchable = {.count = 10};
    segue_tensor *tensor = hosted(context, &untouchable, true);
    segue_recording *recording;
    OK(segue_recording_begin(context));
    FAILS(relay(tensor, 0, tensor, 5, 5), SEGUE_BAD_ARGUMENT, "cannot be recorded");
    cr_expect_neq(segue_recording_end(context, &recording), SEGUE_OK);

    uint64_t bytes;
    OK(segue_measure_begin(context));
    OK(relay(tensor, 0, tensor, 5, 5));
    OK(segue_measure_end(context, &bytes));
    cr_expect_eq(bytes, 20);
}
