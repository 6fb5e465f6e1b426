/* Reading and writing BED, and writing bedGraph. */
#ifndef SEGUE_TOOL_GENOME_BED_H
#define SEGUE_TOOL_GENOME_BED_H

#include "annotation.h"
#include "segment/formats.h"

/* If the annotation has labels, only rows of those names are read. Otherwise, with
 * `genes_are_wanted`, BED12 gives transcripts. */
void read_bed(struct annotation *annotation, struct text_file *file, bool genes_are_wanted);

extern const struct writer BED_WRITER, BEDGRAPH_WRITER;

#endif
