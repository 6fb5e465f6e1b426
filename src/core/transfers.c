/* Moving data between the host and working memory in the middle of an operation. */
#include "src/core/sizes.h"
#include "src/core/tensor.h"

#include <stdlib.h>
#include <string.h>

/* Large enough to hide the wait for each download, and small enough to stay in a CPU's cache. */
#define BOUNCE_BYTES (8 * MEBIBYTE)

static bool may_transfer(segue_work *work)
{
    if (work->context->recorder)
        segue_work_fail(work, SEGUE_BAD_ARGUMENT,
                        "this call moves data to or from the host, so it cannot be recorded");
    return work->status == SEGUE_OK && !work->context->measuring;
}

void segue_work_write(segue_work *work, segue_span to, const void *from)
{
    if (may_transfer(work))
        work->status = segue_queue_upload(&work->context->queue, segue_span_range(to), from);
}

void segue_work_read(segue_work *work, void *to, segue_span from)
{
    if (may_transfer(work)) {
        work->status = segue_queue_download(&work->context->queue, to, segue_span_range(from));
        if (work->status == SEGUE_OK)
            work->status = segue_queue_finish(&work->context->queue);
    }
    if (work->status != SEGUE_OK || work->context->measuring)
        memset(to, 0, from.bytes);
}

static void transfer(segue_work *work, const segue_tensor *tensor, const char *name, int64_t first,
                     segue_span span, bool uploads)
{
    const segue_host_store *store = &tensor->store;
    if (tensor->compute) {
        if (may_transfer(work) && span.bytes > 0)
            tensor->compute(work, store->user, first, span);
        return;
    }
    if (uploads ? !store->read : !store->write) {
        segue_work_fail(work, SEGUE_BAD_ARGUMENT, "%s is hosted, but its store cannot be %s", name,
                        uploads ? "read" : "written");
        return;
    }
    if (!may_transfer(work) || span.bytes == 0)
        return;
    void *bounce = malloc(least(span.bytes, BOUNCE_BYTES));
    if (!bounce) {
        work->status = segue_error_no_host_memory(&work->context->error);
        return;
    }
    for (uint64_t done = 0; done < span.bytes && work->status == SEGUE_OK; done += BOUNCE_BYTES) {
        segue_span part = segue_span_slice(span, done, BOUNCE_BYTES);
        int64_t count = (int64_t)(part.bytes / segue_dtype_bytes(tensor->dtype));
        segue_error error = {"its store gave no reason"};
        if (!uploads)
            segue_work_read(work, bounce, part);
        if (work->status != SEGUE_OK)
            break;
        segue_status status = uploads ? store->read(store->user, first, count, bounce, &error)
                                      : store->write(store->user, first, count, bounce, &error);
        if (status != SEGUE_OK)
            segue_work_fail(work, status, "%s: %s", name, error.message);
        if (uploads)
            segue_work_write(work, part, bounce);
        first += count;
    }
    free(bounce);
}

void segue_work_upload(segue_work *work, segue_span to, const segue_tensor *hosted,
                       const char *name, int64_t first)
{
    transfer(work, hosted, name, first, to, true);
}

segue_status segue_tensor_create_computed(segue_context *context, segue_shape shape,
                                          segue_compute *compute, void *user, segue_tensor **tensor)
{
    SEGUE_TRY(segue_tensor_create_hosted(context, SEGUE_FLOAT32, shape,
                                         (segue_host_store){.user = user}, tensor));
    (*tensor)->compute = compute;
    return SEGUE_OK;
}

bool segue_tensor_is_computed(const segue_tensor *tensor)
{
    return tensor && tensor->compute;
}

void segue_work_download(segue_work *work, const segue_tensor *hosted, const char *name,
                         int64_t first, segue_span from)
{
    transfer(work, hosted, name, first, from, false);
}

void segue_work_progress(segue_work *work, const char *stage, uint64_t done, uint64_t total)
{
    const segue_context *context = work->context;
    if (context->progress && work->status == SEGUE_OK && !context->measuring)
        context->progress(context->user, stage, done, total);
}
