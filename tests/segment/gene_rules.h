/* The rules for genes in docs/segmenter.md, checked by splicing and translating. */
#ifndef TESTS_SEGMENT_GENE_RULES_H
#define TESTS_SEGMENT_GENE_RULES_H

#include <segue/segmenter.h>

/* It keeps the case. */
char opposite_letter(char letter);

/* A, C, G, T or N, at any position of a strand, counted from its 5' end. */
char letter_at(const segue_segmenter_record *record, bool on_minus, int64_t position);

/* Whether the strand has these letters there. */
bool reads(const segue_segmenter_record *record, bool on_minus, int64_t position, const char *word);

bool is_stop_codon(const char codon[3]);

/* NULL, or the first rule that the segments break. `least` is the length of the shortest intron
 * with its split codon, and of the shortest spacer with its stop codons. */
const char *broken_rule(const segue_segmenter_record *record, const segue_segment *segments,
                        int64_t count, int64_t least);

#endif
