/* Matching an annotation to the records of a FASTA, as they are read. */
#ifndef SEGUE_TOOL_GENOME_TRUTH_H
#define SEGUE_TOOL_GENOME_TRUTH_H

#include "segment/formats.h"

struct genome_truth;

/* Reads the source's annotation, and sets an unsettled schema's input and labels. */
struct genome_truth *genome_truth_open(const struct source *source, struct schema *schema);
void genome_truth_close(struct genome_truth *truth);

void genome_truth_label(struct genome_truth *truth, struct record *record);

/* After the last record: fails if the names do not match, and tells what was left out. */
void genome_truth_finish(const struct genome_truth *truth);

#endif
