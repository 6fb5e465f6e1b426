/* Nucleotide sequences in FASTA. A record's name is the first word of its header. */
#ifndef SEGUE_TOOL_GENOME_FASTA_H
#define SEGUE_TOOL_GENOME_FASTA_H

#include "segment/records.h"

struct fasta;

struct fasta *fasta_open(const char *path);
void fasta_close(struct fasta *fasta);

/* Sets the name, the length and the data, or returns false at the end. */
bool fasta_next(struct fasta *fasta, struct record *record);

#endif
