/* Reading GFF3 and GTF, and writing GFF3. */
#ifndef SEGUE_TOOL_GENOME_GFF_H
#define SEGUE_TOOL_GENOME_GFF_H

#include "annotation.h"
#include "segment/formats.h"

/* Reads the rows whose types are among the annotation's labels; or, if it has none, transcripts. */
void read_gff(struct annotation *annotation, struct text_file *file);

extern const struct writer GFF_WRITER;

#endif
