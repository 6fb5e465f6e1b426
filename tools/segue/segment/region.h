/* The part of the input that a track or a picture shows. */
#ifndef SEGUE_TOOL_SEGMENT_REGION_H
#define SEGUE_TOOL_SEGMENT_REGION_H

#include "records.h"

/* NAME, NAME:FIRST-LAST or FIRST-LAST, counted from 1 and inclusive, as in samtools. Without a name
 * it is in the first record. */
struct region {
    const char *text;
    bool was_found;
};

/* Whether it lies in this record, and if so where. Only the first such record counts. */
bool region_locate(struct region *region, const struct record *record, int64_t *begin,
                   int64_t *end);

#endif
