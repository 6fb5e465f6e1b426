/* What the training records tell of their hidden segments. */
#ifndef SEGUE_SEGMENT_TARGETS_H
#define SEGUE_SEGMENT_TARGETS_H

#include "grammar.h"

typedef struct segment_target {
    int64_t begin, end;
    int32_t class_id;
    /* The segment may have begun earlier, and is then of any class with the same label. */
    bool is_open;
} segment_target;

/* Whether neighbours in the list need a transition, or may need one in the unknown between them. */
static inline bool may_meet(const segment_target *first, const segment_target *second)
{
    return !second->is_open || first->class_id != second->class_id;
}

typedef struct segment_targets {
    const segue_segmenter_record *records;
    int64_t record_count;
    segment_target *list;
    int64_t *firsts; /* in the list: of each record, and then its length */
    int64_t known_positions, genes, genes_left_out;
} segment_targets;

/* Checks the records, with their segments if `are_labelled`. */
segue_status segue_segment_check_records(const segue_segmenter_config *config,
                                         const segue_segmenter_record *records, int64_t count,
                                         bool are_labelled, segue_error *error);

/* Checks the records too. The targets are to be freed, even after a failure. */
segue_status segue_segment_find_targets(const segue_segmenter_config *config,
                                        const segment_grammar *grammar,
                                        const segue_segmenter_record *records, int64_t count,
                                        segment_targets *targets, segue_error *error);
void segue_segment_free_targets(segment_targets *targets);

/* For one record. It writes at most a target for each segment, and returns their number. */
int64_t segue_gene_targets(const segment_grammar *grammar, const segue_segmenter_record *record,
                           segment_target *list, segment_targets *counts);

#endif
