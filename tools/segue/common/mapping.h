/* Memory that files stand behind, so that the system can page it out however large it is. */
#ifndef SEGUE_TOOL_MAPPING_H
#define SEGUE_TOOL_MAPPING_H

#include <stdbool.h>
#include <stddef.h>
#include <time.h>

struct mapping {
    void *data;
    size_t bytes;
    size_t touched; /* since its pages were last given up */
    int descriptor; /* of the file given to map_file, or -1 */
    struct timespec modified;
};

/* Read-only. The file must be regular and not empty. */
struct mapping map_file(const char *path);

/* Zeros. Unless they are few, they live in a nameless file in $TMPDIR. */
struct mapping map_scratch(size_t bytes);

/* Zeros that take memory only where they are written. */
struct mapping map_sparse(size_t bytes);

/* Whether its file was written to since it was mapped. */
bool mapping_has_changed(const struct mapping *mapping);

/* Counts bytes that were read or written. Now and then it leaves the pages to the page cache, so
 * that a pass over a huge file does not swell the process. */
void mapping_touch(struct mapping *mapping, size_t bytes);

void mapping_close(struct mapping *mapping);

#endif
