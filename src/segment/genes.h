/* The grammar of coding genes, with a step of three bases.
 *
 * A hidden coding segment holds only whole codons, without the stop codon, so its offset is its
 * reading frame. A codon that an intron splits belongs to the intron's hidden segment. A class is
 * the site at which a segment is entered: on each strand a start, a stop, six donors and six
 * acceptors. Those tell the split codon's bases apart just enough that no two halves make a stop.
 */
#ifndef SEGUE_SEGMENT_GENES_H
#define SEGUE_SEGMENT_GENES_H

#include "grammar.h"

enum { CODON = 3, GENE_CLASSES = 28 };

/* What the encoder scores at each edge between bases of one strand. The first two are of the three
 * bases after the edge. */
enum { SCORE_CODING, SCORE_INTRON, SCORE_START, SCORE_STOP, SCORE_DONOR, SCORE_ACCEPTOR };
enum { STRAND_SCORES = 6, GENE_SCORES = 2 * STRAND_SCORES, GENE_TAPS = 2 * CODON + 1 };

void segue_gene_grammar(segment_grammar *grammar);

/* Between two classes, or -1. The strands share their junctions. */
int32_t segue_gene_junction(int32_t from, int32_t to);

/* What the bases on one side of an edge add to the score of entering a class there: 0, a prior or
 * FORBIDDEN. */
float segue_gene_entry_bias(int32_t class_id, uint32_t quartet, bool is_after);

/* The same for a step in the class, given the bases after the edge. */
float segue_gene_step_bias(int32_t class_id, uint32_t quartet);

/* Sets the ones of the two convolutions that take both strands' scores to those of the classes. */
void segue_gene_score_maps(float emission[GENE_TAPS][GENE_SCORES][GENE_CLASSES],
                           float start[GENE_TAPS][GENE_SCORES][GENE_CLASSES]);

static inline bool is_coding(int32_t label)
{
    return label == SEGUE_GENE_CODING_PLUS || label == SEGUE_GENE_CODING_MINUS;
}

static inline bool is_on_minus(int32_t label)
{
    return label >= SEGUE_GENE_CODING_MINUS;
}

#endif
