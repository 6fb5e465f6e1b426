/* Generated records with their true segments. */
#ifndef TESTS_SEGMENT_CORPUS_H
#define TESTS_SEGMENT_CORPUS_H

#include "../semicrf/random.h"

#include <segue/segmenter.h>

#define COUNT(array) ((int64_t)(sizeof(array) / sizeof *(array)))

enum { LABELS = 3, COLUMNS = 2, VOCABULARY = 12, MOST_RECORDS = 400 };

/* The zero value is empty. It owns its records' arrays. */
typedef struct corpus {
    segue_segmenter_record records[MOST_RECORDS];
    int64_t count;
} corpus;

void free_corpus(corpus *set);

/* Label 0 takes turns with one of the others, in segments of 3 to `longest` positions. Each
 * position hints at its label, and a few are missing. */
segue_segmenter_record *add_record(corpus *set, segue_segmenter_input input, int64_t length,
                                   int64_t longest, uint64_t *random);

/* Leaves that share of the segments unknown, and cuts some of the others in two. */
void blur_labels(segue_segmenter_record *record, double share, uint64_t *random);

/* Appends to a record of genes, which starts out as add_genome left it. */
segue_segmenter_record *add_genome(corpus *set, int64_t capacity);
void add_spacer(segue_segmenter_record *genome, const char *letters);

/* Capitals are coding, and small letters are introns. */
void add_gene(segue_segmenter_record *genome, const char *letters, bool on_minus);

/* Genes of one to three parts, whose codons and introns differ from what lies between them. */
segue_segmenter_record *add_random_genes(corpus *set, int genes, uint64_t *random);

/* Rich in sites, in both cases, and with U, N and other codes. It has no segments. */
segue_segmenter_record *add_messy_dna(corpus *set, int64_t length, uint64_t *random);

/* The other strand, with the same genes. */
segue_segmenter_record *add_mirror(corpus *set, const segue_segmenter_record *genome);

#endif
