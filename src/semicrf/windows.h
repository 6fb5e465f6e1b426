/* Cutting a batch into windows of rows that fit the device and the working memory, and reaching
 * a window of an array by position, wherever it is. */
#ifndef SEGUE_SEMICRF_WINDOWS_H
#define SEGUE_SEMICRF_WINDOWS_H

#include "problem.h"

typedef struct crf_needs {
    uint64_t bound_bytes;      /* of a row in the widest buffer */
    uint64_t row_bytes;        /* of working memory for each row */
    uint64_t fixed_bytes;      /* of working memory yet to be taken, whatever the rows */
    uint64_t checkpoint_bytes; /* for each window, if sequences are cut */
    uint32_t margin;           /* likewise */
    uint32_t most_rows;        /* or 0 */
} crf_needs;

/* Sets problem->windows, which all passes of the call share. */
void segue_crf_plan_windows(crf_problem *problem, crf_needs needs);

/* A share of the call's limit on working memory, but no more than `usual`. */
uint64_t segue_crf_allowance(const crf_problem *problem, uint64_t usual, uint32_t one_part_in);

/* The most rows that a window has, with its margin. */
uint32_t segue_crf_held_rows(const crf_problem *problem);

crf_window segue_crf_window(const crf_problem *problem, uint32_t index);

/* Tells the application that a pass over hosted tensors has done so many windows. */
void segue_crf_progress(crf_problem *problem, const char *stage, uint32_t windows_done);

/* These give the rows on the device, or nothing for a NULL tensor; those of a hosted one stay valid
 * until the next call for it. An output is opened, with `padding` in each word that no sequence
 * has, or else read; then it is written to, and closed. */
segue_span segue_crf_read_rows(crf_problem *problem, const segue_tensor *tensor, crf_window window);
segue_span segue_crf_open_rows(crf_problem *problem, segue_tensor *tensor, crf_window window,
                               uint32_t padding);
void segue_crf_close_rows(crf_problem *problem, segue_tensor *tensor, crf_window window);

#endif
