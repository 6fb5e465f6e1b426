/* What is counted from the training records before any step is taken. */
#ifndef SEGUE_SEGMENT_PRIORS_H
#define SEGUE_SEGMENT_PRIORS_H

#include "model.h"

/* Of PRIOR "hexamers": which base follows the edge, and for genes how much likelier the next three
 * are as a codon, and in an intron, than between genes. */
enum { HEXAMER_CODING = 4, HEXAMER_INTRON, HEXAMER_CHANNELS = 8 };

segue_status segue_segment_count_priors(segue_segmenter *model, const segment_targets *targets);

/* Its parts. */
segue_status segue_segment_count_lengths(segue_segmenter *model, const segment_targets *targets);
segue_status segue_segment_count_hexamers(segue_segmenter *model, const segment_targets *targets);

/* The longest of each length law's shortest `share` of whole segments, in steps. */
segue_status segue_segment_long_length(const segue_segmenter *model, const segment_targets *targets,
                                       double share, int64_t *steps);

/* Fills in the model's copies of the priors that the host uses, and declares those to a graph. */
segue_status segue_segment_read_priors(segue_segmenter *model);
void segue_segment_declare_host_priors(segue_graph *graph, const segue_segmenter *model);

#endif
