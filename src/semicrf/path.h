/* A given segmentation: its description row by row, and its score. */
#ifndef SEGUE_SEMICRF_PATH_H
#define SEGUE_SEMICRF_PATH_H

#include "model.h"
#include "pieces.h"

void segue_crf_check_path(crf_problem *problem, const segue_semicrf_segmentation *path);

/* Fills in ROW_PATH and ROW_PREVIOUS of `row_words`, which starts at the window. */
void segue_crf_mark_path(crf_problem *problem, const segue_semicrf_segmentation *path,
                         crf_window window, segue_span row_words);

/* What scoring needs of the plan, if it cannot borrow the row words of a weighing. */
crf_needs segue_crf_path_needs(void);

/* Adds the score to `sums`, and zeroes the weight of each sequence whose segmentation is
 * forbidden. `row_words` may be empty. */
void segue_crf_score_path(crf_problem *problem, const segue_semicrf_segmentation *path,
                          segue_span row_words, crf_sums sums);

#endif
