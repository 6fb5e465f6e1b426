/* Drivers take host memory for each of their objects, so the heap shows a leak of those too. */
#include "application.h"
#include "job.h"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

static int64_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return (int64_t)(heap.uordblks + heap.hblkhd);
}

static int lowest_free_descriptor(void)
{
    int fd = open("/dev/null", O_RDONLY);
    close(fd);
    return fd;
}

/* The allocator's and the drivers' caches grow now and then, but a leak grows in every round. In
 * 10,000 cycles, even the smallest allocation would stand out from the noise. */
static void expect_no_leak(segue_context *context, int cycles,
                           void (*cycle)(void *state, int number), void *state)
{
    enum { ROUNDS = 10, NOISE_BYTES = 8192 };
    cycle(state, 0);
    OK(segue_wait(context));
    segue_usage before = segue_context_usage(context);
    int fd = lowest_free_descriptor();
    int64_t least_growth = INT64_MAX;
    for (int round = 0, number = 0; round < ROUNDS; round++) {
        int64_t heap = heap_bytes();
        while (number < (round + 1) * cycles / ROUNDS)
            cycle(state, number++);
        OK(segue_wait(context));
        int64_t growth = heap_bytes() - heap;
        least_growth = growth < least_growth ? growth : least_growth;
    }
    cr_expect_lt(least_growth, NOISE_BYTES, "%s: each round leaked at least %lld bytes",
                 device_id(context), (long long)least_growth);
    segue_usage after = segue_context_usage(context);
    cr_expect_eq(lowest_free_descriptor(), fd);
    cr_expect_eq(after.bytes_in_use, 0);
    cr_expect_eq(after.bytes_reserved, before.bytes_reserved);
    cr_expect_eq(after.kernels_built, before.kernels_built);
    OK(segue_context_trim(context));
    cr_expect_eq(segue_context_usage(context).bytes_reserved, 0);
}

static void run_a_job(void *context, int number)
{
    double error;
    OK(run_job(context, number, &error));
    if (!(error < JOB_TOLERANCE))
        cr_assert_fail("job %d is off by %g", number, error);
}

DEVICE_TEST(slow_leaks, tensors_recordings_and_graphs)
{
    expect_no_leak(context, 10000, run_a_job, context);
}

/* The host does not wait here, as in an application that only passes the results on. */
static void borrow(void *state, int number)
{
    application *app = state;
    segue_context *context = app->context;
    segue_tensor *tensor = wrap_words(app, (size_t)number % 100, 10);
    OK(add_two(tensor));
    segue_tensor_destroy(tensor);
    if (!is_opencl(context)) {
        segue_exported_memory memory;
        OK(segue_interop_export_tensor(context, SEGUE_INT32, SEGUE_SHAPE(10), &memory, &tensor));
        close(memory.fd);
        write_ramp(tensor, 0);
        segue_tensor_destroy(tensor);
    }
    OK(app->signal(app));
}

APPLICATION_TEST(slow_leaks, wrapped_and_exported_tensors)
{
    expect_no_leak(context, 10000, borrow, app);
}

static void open_and_close(void *like, int number)
{
    (void)number;
    segue_context *context = open_sibling(like, (segue_context_params){0});
    expect_words(ramp(context, 10, 0), 0, 1);
    segue_context_destroy(context);
}

DEVICE_TEST(slow_leaks, contexts)
{
    expect_no_leak(context, 200, open_and_close, context);
}
