/* Device memory in reference-counted blocks, carved from the driver's buffers.
 *
 * A released block is reusable at once, even while queued work still uses it: its next user is
 * later in the same queue, and hazards are found by address. */
#ifndef SEGUE_CORE_POOL_H
#define SEGUE_CORE_POOL_H

#include "src/core/queue.h"
#include "src/core/work.h"

typedef struct segue_block {
    segue_range range;
    struct segue_slab *slab; /* NULL if it is a whole buffer that was exported or borrowed */
    /* In a free list; or, while it is working memory, in the list of a call or a recording; or in
     * the list of those borrowed. */
    struct segue_block *next;
    uint64_t references;
    uint64_t held_by; /* the number of the latest recording to take a reference */
} segue_block;

enum { SEGUE_CLASSES_PER_DOUBLING = 16, SEGUE_SIZE_CLASSES = 64 * SEGUE_CLASSES_PER_DOUBLING };

typedef struct segue_size_class {
    segue_block *free;
    uint64_t block_count; /* free or not */
} segue_size_class;

typedef struct segue_pool {
    segue_queue *queue;
    const segue_limits *limits;
    segue_usage *usage;
    struct segue_slab *slabs;
    segue_block *borrowed;
    segue_size_class classes[SEGUE_SIZE_CLASSES];
} segue_pool;

/* Fails if no buffer on the device can be that large. */
segue_status segue_pool_check_size(const segue_pool *pool, uint64_t bytes, const char *purpose);

/* Gives a block of at least `bytes`, which is not 0, with one reference. */
segue_status segue_pool_take(segue_pool *pool, uint64_t bytes, const char *purpose,
                             segue_block **block);

/* The same in a buffer of its own, which is exported and is never reused. */
segue_status segue_pool_take_exported(segue_pool *pool, uint64_t bytes,
                                      segue_exported_memory *memory, segue_block **block);

/* Gives a reference to the one block for an application's buffer, so that overlaps and hazards are
 * found as for any other. It takes over `buffer`, even if it fails. */
segue_status segue_pool_borrow(segue_pool *pool, segue_buffer *buffer, segue_block **block);

/* Drops one reference. NULL is ignored. */
void segue_pool_release(segue_pool *pool, segue_block *block);
/* Drops one reference to each block of a list. */
void segue_pool_release_list(segue_pool *pool, segue_block *list);

/* Waits for the queue, then frees each buffer that has no block in use. */
segue_status segue_pool_trim(segue_pool *pool);

/* Frees every buffer. The queue must be idle. */
void segue_pool_close(segue_pool *pool);

/* An empty span gives a range of no bytes. */
segue_range segue_span_range(segue_span span);

#endif
