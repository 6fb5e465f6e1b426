/* Genomes: a FASTA, and for the truth an annotation. */
#include "arrays.h"
#include "bed.h"
#include "fasta.h"
#include "gff.h"
#include "segment/tables.h"
#include "truth.h"

#include <stdlib.h>

struct genome {
    struct fasta *fasta;
    struct genome_truth *truth; /* or NULL */
};

static void *open_genome(const struct source *source, struct schema *schema)
{
    struct genome *genome = allocate(1, sizeof *genome);
    genome->fasta = fasta_open(source->input);
    if (source->truth != TRUTH_UNUSED && source->annotation)
        genome->truth = genome_truth_open(source, schema);
    return genome;
}

static bool next_sequence(void *reader, struct record *record)
{
    struct genome *genome = reader;
    bool found = fasta_next(genome->fasta, record);
    if (genome->truth && found)
        genome_truth_label(genome->truth, record);
    else if (genome->truth)
        genome_truth_finish(genome->truth);
    return found;
}

static void close_genome(void *reader)
{
    struct genome *genome = reader;
    if (genome->truth)
        genome_truth_close(genome->truth);
    fasta_close(genome->fasta);
    free(genome);
}

const struct format GENOME_FORMAT = {
    .name = "genome",
    .extensions = (const char *const[]){".fa", ".fasta", ".fna", ".fas", ".fsa", ".mfa", NULL},
    .record_noun = "sequence",
    .position_noun = "base",
    .is_annotated_apart = true,
    .open = open_genome,
    .next = next_sequence,
    .close = close_genome,
    .segment_writers =
        (const struct writer *const[]){&BED_WRITER, &GFF_WRITER, &SEGMENT_TABLE_WRITER, NULL},
    .track_writers = (const struct writer *const[]){&BEDGRAPH_WRITER, &TRACK_TABLE_WRITER, NULL},
};
