#include "pieces.h"

crf_pieces segue_crf_pieces(const crf_problem *problem, crf_window window, uint32_t rows)
{
    crf_pieces pieces = {
        .window = window,
        .sequences_at = SEQUENCES_AT(problem->labels, problem->durations),
        .sequence_count = problem->sequences,
        .longest = least(problem->max_length, window.last - window.first),
    };
    if (pieces.longest == 0 || problem->sequences == 0)
        return pieces;
    pieces.rows = between(rows, 1, pieces.longest);
    if (!problem->packed) {
        pieces.first_sequence = window.first / problem->stride;
        pieces.sequence_count = divide_up(window.last, problem->stride) - pieces.first_sequence;
    }
    pieces.each = divide_up(pieces.longest, pieces.rows);
    uint64_t by_sequence = (uint64_t)pieces.each * pieces.sequence_count;
    uint64_t by_row = problem->sequences + (uint64_t)(window.last - window.first) / pieces.rows;
    if (problem->packed && by_row < by_sequence)
        pieces.each = 0;
    pieces.total = pieces.each ? by_sequence : by_row;
    return pieces;
}

uint32_t segue_crf_most_pieces(const crf_problem *problem, uint32_t rows)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < problem->windows.count; ++i)
        count = most(count, segue_crf_pieces(problem, segue_crf_window(problem, i), rows).total);
    return count;
}

bool segue_crf_next_pieces(const crf_problem *problem, crf_pieces *pieces, uint64_t limit)
{
    pieces->first += pieces->count;
    pieces->count = least(pieces->total - pieces->first, most(limit, 1));
    return pieces->count > 0 && crf_ok(problem);
}

uint32_t segue_crf_sum_parts(const crf_problem *problem)
{
    uint64_t mean_length = problem->rows / most(problem->sequences, 1);
    return between(mean_length / 2048, 1, 128);
}

segue_grid segue_crf_grid(const crf_problem *problem, uint32_t x, uint32_t y, uint32_t z)
{
    return (segue_grid){problem->threads, {x, y, z}, .seconds = 2e-7 * x * y * z};
}

segue_grid segue_crf_strided_grid(const crf_problem *problem, uint64_t items)
{
    return segue_crf_grid(problem, least(divide_up(items, problem->threads), MAX_GROUPS), 1, 1);
}
