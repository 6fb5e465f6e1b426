/* Compiled kernels kept between runs, one file each.
 *
 * A file is named by a hash of all that its contents depend on, ends in a checksum, and is replaced
 * atomically. So whatever happens to the folder, the worst outcome is compiling again. */
#ifndef SEGUE_CORE_DISK_CACHE_H
#define SEGUE_CORE_DISK_CACHE_H

#include "backends/backend.h"

/* Past this size, storing soon removes the files that have been idle the longest. */
enum { SEGUE_CACHE_BYTES = 512 << 20 };

typedef struct segue_cache_key {
    uint64_t high, low;
} segue_cache_key;

segue_cache_key segue_cache_key_for(const segue_device *device, const segue_recipe *recipe);

/* Empty unless the file is there and whole. The caller frees the data. */
segue_blob segue_cache_load(const char *folder, segue_cache_key key);

bool segue_cache_store(const char *folder, segue_cache_key key, segue_blob blob);

#endif
