/* From labelled stretches, which may overlap, to one label for each base. */
#ifndef SEGUE_TOOL_GENOME_STRETCHES_H
#define SEGUE_TOOL_GENOME_STRETCHES_H

#include "annotation.h"

/* Sets a record's truth from its sequence's features, clipped to it. Where they overlap, the
 * one that begins later wins. What none covers gets NO_LABEL. */
void label_stretches(struct annotated_sequence *sequence, struct record *record);

#endif
