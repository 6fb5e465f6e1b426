/* Cutting a window into pieces of work. kernels/pieces.inc is the other half. */
#ifndef SEGUE_SEMICRF_PIECES_H
#define SEGUE_SEMICRF_PIECES_H

#include "windows.h"

typedef struct crf_pieces {
    crf_window window;
    uint32_t sequences_at, first_sequence, sequence_count;
    uint32_t longest; /* the most rows of one sequence in the window */
    uint32_t rows, each, total;
    uint32_t first, count; /* those of the current launch */
} crf_pieces;

/* The host does not know where a packed batch's sequences lie, so each window launches work for all
 * of them. With many windows that would grow faster than the batch, and this waits to find out. */
void segue_crf_locate_sequences(crf_problem *problem);

/* A bound on the lengths. If a packed batch gives none, this waits once to find the longest. */
uint32_t segue_crf_find_longest(crf_problem *problem);

crf_pieces segue_crf_pieces(const crf_problem *problem, crf_window window, uint32_t rows);

/* The most that any window has. */
uint32_t segue_crf_most_pieces(const crf_problem *problem, uint32_t rows);

/* Moves on to the next launch's pieces, at most `limit` of them. False after the last. */
bool segue_crf_next_pieces(const crf_problem *problem, crf_pieces *pieces, uint64_t limit);

/* The arguments that pieces.inc declares. */
#define CRF_PIECES(problem, pieces)                                                                \
    .model = (problem)->model, .sequences_at = (pieces).sequences_at,                              \
    .first_sequence = (pieces).first_sequence, .sequence_count = (pieces).sequence_count,          \
    .first_row = (pieces).window.first, .last_row = (pieces).window.last,                          \
    .piece_rows = (pieces).rows, .pieces_each = (pieces).each, .first_piece = (pieces).first

/* How many workgroups share the rows of one sequence in a sum over them. */
uint32_t segue_crf_sum_parts(const crf_problem *problem);

/* The bytes of one float for each label. */
static inline uint64_t crf_row_bytes(const crf_problem *problem)
{
    return sizeof(float) * problem->labels;
}

/* The most rows that the current launch's pieces have. */
uint64_t segue_crf_rows_of_launch(const crf_pieces *pieces);

/* Grids for light kernels, which do little but move bytes. The second has `y` workgroups for each
 * of the current pieces, and the third is for threads that stride over items. */
segue_grid segue_crf_grid(const crf_problem *problem, uint32_t x, uint32_t y, uint64_t bytes);
segue_grid segue_crf_piece_grid(const crf_problem *problem, const crf_pieces *pieces, uint32_t y,
                                uint64_t row_bytes);
segue_grid segue_crf_strided_grid(const crf_problem *problem, uint64_t items, uint64_t item_bytes);
/* A strided grid over the sequences, which reads and writes their records. */
segue_grid segue_crf_sequence_grid(const crf_problem *problem, uint32_t count);

#endif
