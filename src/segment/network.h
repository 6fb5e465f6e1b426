/* The model as parts of a graph. */
#ifndef SEGUE_SEGMENT_NETWORK_H
#define SEGUE_SEGMENT_NETWORK_H

#include "rows.h"

#include <segue/nn.h>

/* The Semi-CRF's arrays by position. Genes have no scores for ends. */
typedef enum segment_array { EMISSIONS, STARTS, ENDS, SCORE_ARRAYS } segment_array;

static inline int array_count(const segue_segmenter *model)
{
    return model->grammar.of_genes ? ENDS : SCORE_ARRAYS;
}

/* The encoder's few scores for each row, from which the arrays follow cheaply. */
segue_value *segue_segment_encode(segue_graph *graph, const segue_segmenter *model,
                                  const segment_rows *rows, float dropout);

/* One array, [steps, states], from those scores and the rows' edges. */
segue_value *segue_segment_expand(segue_graph *graph, const segue_segmenter *model,
                                  segue_value *scores, segue_value *edges, segment_array array);

/* Only the tables and `centre` are set. */
segue_nn_semicrf segue_segment_tables(segue_graph *graph, const segue_segmenter *model);

/* How far from a row its arrays look, as a multiple of the stride. PAL's stacks reach any distance
 * back, and get a run-up of this length. */
int64_t segue_segment_reach(const segue_segmenter *model);

/* The most rows, a multiple of the stride, whose widest array still fits the device. */
int64_t segue_segment_most_rows(const segue_segmenter *model);

/* A constant [rows, columns] whose entries `entry` gives, of either type. */
typedef double segment_entry(const segue_segmenter *model, int32_t row, int32_t column);
segue_value *segue_segment_table(segue_graph *graph, const segue_segmenter *model,
                                 segue_dtype dtype, int64_t rows, int64_t columns,
                                 segment_entry *entry);

#endif
