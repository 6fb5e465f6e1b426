/* From transcripts, which overlap, to one label for each base. docs/segment-files.md has the rules.
 */
#ifndef SEGUE_TOOL_GENOME_GENES_H
#define SEGUE_TOOL_GENOME_GENES_H

#include "annotation.h"

static inline bool is_intron(int32_t label)
{
    return label == SEGUE_GENE_INTRON_PLUS || label == SEGUE_GENE_INTRON_MINUS;
}

static inline char strand_of(int32_t label)
{
    if (label == SEGUE_GENE_NONE)
        return '.';
    return label < SEGUE_GENE_CODING_MINUS ? '+' : '-';
}

/* Sets a record's truth from its sequence's features, clipped to it. Returns how many genes
 * were left out for overlapping others. What remains of those is unknown, unless `cover`. */
int64_t label_genes(const struct annotation *annotation, struct annotated_sequence *sequence,
                    bool cover, struct record *record);

#endif
