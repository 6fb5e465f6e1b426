#include "src/core/pool.h"
#include "src/core/sizes.h"

segue_span segue_span_slice(segue_span span, uint64_t offset, uint64_t bytes)
{
    if (offset >= span.bytes || bytes == 0)
        return (segue_span){0};
    return (segue_span){span.block, span.offset + offset, least(bytes, span.bytes - offset)};
}

bool segue_spans_overlap(segue_span first, segue_span second)
{
    return first.block && first.block == second.block &&
           most(first.offset, second.offset) <
               least(first.offset + first.bytes, second.offset + second.bytes);
}

segue_range segue_span_range(segue_span span)
{
    if (span.bytes == 0)
        return (segue_range){0};
    segue_range whole = span.block->range;
    return (segue_range){whole.buffer, whole.offset + span.offset, span.bytes};
}
