#include "src/core/pool.h"

#include "src/core/error.h"
#include "src/core/sizes.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MIN_SLAB_BYTES = 64 << 10, MAX_SLAB_BYTES = 64 << 20 };

/* One buffer, cut into equal blocks. */
typedef struct segue_slab {
    struct segue_slab *next;
    uint64_t block_count, blocks_in_use;
    segue_block blocks[];
} segue_slab;

typedef struct size_step {
    size_t index;
    uint64_t bytes;
} size_step;

/* Sizes rise by 256 bytes at first, and then by at most one part in 16. */
static size_step round_to_class(uint64_t bytes)
{
    uint64_t step = SEGUE_MAX_ALIGNMENT;
    size_t doublings = 0;
    for (; bytes > 2 * SEGUE_CLASSES_PER_DOUBLING * step; step *= 2)
        doublings++;
    uint64_t rounded = round_up(bytes, step);
    return (size_step){doublings * SEGUE_CLASSES_PER_DOUBLING + rounded / step, rounded};
}

static segue_size_class *class_of(segue_pool *pool, const segue_block *block)
{
    return &pool->classes[round_to_class(block->range.bytes).index];
}

static void add_to_free_list(segue_pool *pool, segue_block *block)
{
    segue_size_class *class = class_of(pool, block);
    block->next = class->free;
    class->free = block;
}

/* Takes a block of about the smallest size that fits, up to twice the size asked for, so that calls
 * of varying shapes share their memory. Under a tight limit, that much waste would starve others.
 */
static segue_block *take_free(segue_pool *pool, uint64_t bytes)
{
    size_t last = round_to_class(bytes + least(bytes, pool->limits->memory_bytes / 512)).index;
    for (size_t index = round_to_class(bytes).index; index <= last; index++)
        for (segue_block **link = &pool->classes[index].free; *link; link = &(*link)->next) {
            segue_block *block = *link;
            if (block->range.bytes >= bytes) {
                *link = block->next;
                return block;
            }
        }
    return NULL;
}

static segue_status check_room(const segue_pool *pool, uint64_t bytes)
{
    if (bytes > pool->limits->memory_bytes - pool->usage->bytes_reserved)
        return segue_error_set(pool->queue->device->error, SEGUE_OUT_OF_MEMORY,
                               "the limit was reached");
    return SEGUE_OK;
}

static void count_reserved(segue_usage *usage, uint64_t bytes)
{
    usage->bytes_reserved += bytes;
    usage->peak_bytes_reserved = most(usage->peak_bytes_reserved, usage->bytes_reserved);
}

static segue_status add_slab(segue_pool *pool, uint64_t block_bytes, uint64_t block_count)
{
    segue_device *device = pool->queue->device;
    uint64_t bytes = block_bytes * block_count;
    SEGUE_TRY(check_room(pool, bytes));
    segue_slab *slab = malloc(sizeof *slab + block_count * sizeof *slab->blocks);
    if (!slab)
        return segue_error_no_host_memory(device->error);
    segue_buffer *buffer;
    pool->usage->allocations++;
    segue_status status = device->backend->buffer_create(device, bytes, false, &buffer);
    if (status != SEGUE_OK) {
        free(slab);
        return status;
    }
    *slab = (segue_slab){.next = pool->slabs, .block_count = block_count};
    for (uint64_t index = block_count; index-- > 0;) {
        slab->blocks[index] =
            (segue_block){.range = {buffer, index * block_bytes, block_bytes}, .slab = slab};
        add_to_free_list(pool, &slab->blocks[index]);
    }
    class_of(pool, slab->blocks)->block_count += block_count;
    pool->slabs = slab;
    count_reserved(pool->usage, bytes);
    return SEGUE_OK;
}

/* A size class grows by a quarter at a time. So its buffers number about the logarithm of its
 * blocks, far below the 4,096 allocations that some drivers allow. */
static segue_status grow(segue_pool *pool, uint64_t bytes)
{
    size_step size = round_to_class(bytes);
    uint64_t largest = round_up(pool->limits->buffer_bytes, 4);
    uint64_t wanted = pool->classes[size.index].block_count / 4 * size.bytes;
    uint64_t allowed = least(least(MAX_SLAB_BYTES, largest), pool->limits->memory_bytes / 256);
    uint64_t slab_bytes = least(most(wanted, MIN_SLAB_BYTES), allowed);
    return add_slab(pool, least(size.bytes, largest), most(slab_bytes / size.bytes, 1));
}

segue_status segue_pool_check_size(const segue_pool *pool, uint64_t bytes, const char *purpose)
{
    if (bytes > pool->limits->buffer_bytes)
        return segue_error_set(pool->queue->device->error, SEGUE_PAST_LIMIT,
                               "%s needs %" PRIu64 " bytes, but a buffer on this device holds at "
                               "most %" PRIu64,
                               purpose, bytes, pool->limits->buffer_bytes);
    return SEGUE_OK;
}

static segue_status explain_failure(const segue_pool *pool, segue_status status, uint64_t bytes,
                                    const char *purpose)
{
    if (status != SEGUE_OUT_OF_MEMORY)
        return status;
    segue_error *error = pool->queue->device->error, cause = *error;
    return segue_error_set(error, status,
                           "no device memory for %s: it needs %" PRIu64 " bytes, with %" PRIu64
                           " of %" PRIu64 " in use (%s)",
                           purpose, bytes, pool->usage->bytes_reserved, pool->limits->memory_bytes,
                           cause.message);
}

segue_status segue_pool_take(segue_pool *pool, uint64_t bytes, const char *purpose,
                             segue_block **block)
{
    segue_error *error = pool->queue->device->error;
    SEGUE_TRY(segue_pool_check_size(pool, bytes, purpose));
    *block = take_free(pool, bytes);
    if (!*block) {
        /* A failure that the retry makes good must not replace the context's message. */
        segue_error before = *error;
        segue_status status = grow(pool, bytes);
        if (status == SEGUE_OUT_OF_MEMORY) {
            SEGUE_TRY(segue_pool_trim(pool));
            status = add_slab(pool, round_up(bytes, 4), 1);
        }
        if (status != SEGUE_OK)
            return explain_failure(pool, status, bytes, purpose);
        *error = before;
        *block = take_free(pool, bytes);
    }
    (*block)->next = NULL;
    (*block)->references = 1;
    (*block)->slab->blocks_in_use++;
    pool->usage->bytes_in_use += (*block)->range.bytes;
    return SEGUE_OK;
}

static segue_status export_buffer(segue_pool *pool, segue_range *range,
                                  segue_exported_memory *memory)
{
    segue_device *device = pool->queue->device;
    SEGUE_TRY(check_room(pool, range->bytes));
    pool->usage->allocations++;
    return device->backend->exporter->export_buffer(device, range->bytes, memory, &range->buffer);
}

segue_status segue_pool_take_exported(segue_pool *pool, uint64_t bytes,
                                      segue_exported_memory *memory, segue_block **block)
{
    *block = malloc(sizeof **block);
    if (!*block)
        return segue_error_no_host_memory(pool->queue->device->error);
    **block = (segue_block){.range.bytes = bytes, .references = 1};
    segue_status status = export_buffer(pool, &(*block)->range, memory);
    if (status == SEGUE_OUT_OF_MEMORY && segue_pool_trim(pool) == SEGUE_OK)
        status = export_buffer(pool, &(*block)->range, memory);
    if (status != SEGUE_OK) {
        free(*block);
        return explain_failure(pool, status, bytes, "an exported tensor");
    }
    count_reserved(pool->usage, bytes);
    pool->usage->bytes_in_use += bytes;
    return SEGUE_OK;
}

/* The link that holds the buffer's block, or else the end of the list. */
static segue_block **find_borrowed(segue_pool *pool, const segue_buffer *buffer)
{
    segue_block **link = &pool->borrowed;
    while (*link && (*link)->range.buffer->lent_handle != buffer->lent_handle)
        link = &(*link)->next;
    return link;
}

segue_status segue_pool_borrow(segue_pool *pool, segue_buffer *buffer, segue_block **block)
{
    segue_device *device = pool->queue->device;
    segue_block **link = find_borrowed(pool, buffer);
    if (!*link && (*link = malloc(sizeof **link)))
        **link = (segue_block){.range.buffer = buffer};
    else
        device->backend->buffer_destroy(device, buffer);
    if (!*link)
        return segue_error_no_host_memory(device->error);
    *block = *link;
    (*block)->references++;
    return SEGUE_OK;
}

static void free_whole(segue_pool *pool, segue_block *block)
{
    segue_queue *queue = pool->queue;
    segue_buffer *buffer = block->range.buffer;
    if (buffer->lent_handle) {
        *find_borrowed(pool, buffer) = block->next;
        queue->device->backend->buffer_destroy(queue->device, buffer);
        /* If it is lent again, its hazards will go by another name. */
        segue_hazards_add_unknown(&queue->hazards);
    } else {
        pool->usage->bytes_in_use -= block->range.bytes;
        pool->usage->bytes_reserved -= block->range.bytes;
        segue_queue_discard_buffer(queue, buffer);
    }
    free(block);
}

void segue_pool_release(segue_pool *pool, segue_block *block)
{
    if (!block || --block->references > 0)
        return;
    if (!block->slab) {
        free_whole(pool, block);
        return;
    }
    block->slab->blocks_in_use--;
    pool->usage->bytes_in_use -= block->range.bytes;
    add_to_free_list(pool, block);
}

void segue_pool_release_list(segue_pool *pool, segue_block *list)
{
    while (list) {
        segue_block *block = list;
        list = block->next;
        segue_pool_release(pool, block);
    }
}

static void free_slab(segue_pool *pool, segue_slab **link)
{
    segue_device *device = pool->queue->device;
    segue_slab *slab = *link;
    *link = slab->next;
    class_of(pool, slab->blocks)->block_count -= slab->block_count;
    pool->usage->bytes_reserved -= slab->block_count * slab->blocks->range.bytes;
    device->backend->buffer_destroy(device, slab->blocks->range.buffer);
    free(slab);
}

segue_status segue_pool_trim(segue_pool *pool)
{
    SEGUE_TRY(segue_queue_finish(pool->queue));
    for (size_t index = 0; index < SEGUE_SIZE_CLASSES; index++)
        for (segue_block **link = &pool->classes[index].free; *link;) {
            if ((*link)->slab->blocks_in_use == 0)
                *link = (*link)->next;
            else
                link = &(*link)->next;
        }
    for (segue_slab **link = &pool->slabs; *link;) {
        if ((*link)->blocks_in_use == 0)
            free_slab(pool, link);
        else
            link = &(*link)->next;
    }
    return SEGUE_OK;
}

void segue_pool_close(segue_pool *pool)
{
    while (pool->slabs)
        free_slab(pool, &pool->slabs);
}
