/* Arrays on the host that grow one item at a time. */
#ifndef SEGUE_NN_LISTS_H
#define SEGUE_NN_LISTS_H

#include <stdlib.h>

/* Returns the array with room for one more item, or NULL, leaving it as it was. Its capacity is
 * the count rounded up to a power of two, and so need not be stored. */
static inline void *nn_make_room(void *items, size_t count, size_t item_bytes)
{
    return count & (count - 1) ? items : realloc(items, (count ? 2 * count : 1) * item_bytes);
}

#endif
