/* The heads' edges and measure, and the tables that kernels read in their place. */
#ifndef SEGUE_PAL_HEADS_H
#define SEGUE_PAL_HEADS_H

#include "call.h"

typedef struct pal_heads {
    const segue_tensor *edges, *measure;
    segue_pal_mode mode;
    uint32_t count, levels, fraction_bits;
} pal_heads;

/* The arguments of everett.inc. */
#define PAL_TABLES(heads, span)                                                                    \
    .tables = (span), .levels = (heads).levels, .fraction_bits = (heads).fraction_bits

typedef struct pal_table_sites {
    uint32_t edges, measure;
} pal_table_sites;

pal_heads segue_pal_check_heads(pal_call *call, const segue_tensor *edges,
                                const segue_tensor *measure, segue_pal_mode mode);

pal_table_sites segue_pal_watch_heads(pal_call *call, const pal_heads *heads);

static inline uint64_t pal_table_bytes(const pal_heads *heads)
{
    return sizeof(float) * TABLE_WORDS(heads->levels);
}

/* For a workgroup to each of `count` heads. */
segue_grid segue_pal_head_grid(const pal_call *call, const pal_heads *heads, uint32_t count);

/* Makes the tables of `count` heads from `first` on. */
void segue_pal_tabulate(pal_call *call, const pal_heads *heads, pal_table_sites sites,
                        uint32_t first, uint32_t count, segue_span tables);

#endif
