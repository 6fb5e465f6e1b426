#include "pieces.h"

#include "model.h"

/* NULL if the call cannot wait for them. */
static const uint32_t *read_records(crf_problem *problem)
{
    segue_work *work = &problem->work;
    if (problem->host_records || segue_work_is_recorded(work) || segue_work_is_measured(work))
        return problem->host_records;
    segue_span records = segue_crf_records(problem);
    uint32_t *copy = segue_work_host_scratch(work, records.bytes);
    if (copy)
        segue_work_read(work, copy, records);
    return copy;
}

void segue_crf_locate_sequences(crf_problem *problem)
{
    if (problem->packed && problem->windows.count > 4 && problem->sequences > 64)
        problem->host_records = read_records(problem);
}

uint32_t segue_crf_find_longest(crf_problem *problem)
{
    if (!problem->packed || problem->given.max_length || problem->sequences == 1)
        return problem->max_length;
    const uint32_t *records = problem->found_longest ? NULL : read_records(problem);
    for (uint64_t sequence = 0; records && sequence < problem->sequences; sequence++)
        problem->found_longest = most(
            problem->found_longest, most(records[sequence * SEQUENCE_WORDS + SEQUENCE_LENGTH], 1));
    return problem->found_longest ? problem->found_longest : problem->max_length;
}

/* The last sequence that begins at the row or before it. */
static uint32_t sequence_at(const crf_problem *problem, uint32_t row)
{
    if (!problem->packed)
        return row / problem->stride;
    uint32_t low = 0, high = problem->sequences;
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        if (problem->host_records[(uint64_t)middle * SEQUENCE_WORDS + SEQUENCE_BEGIN] <= row)
            low = middle;
        else
            high = middle;
    }
    return low;
}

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
    if (!problem->packed || problem->host_records) {
        pieces.first_sequence = sequence_at(problem, window.first);
        pieces.sequence_count = sequence_at(problem, window.last - 1) + 1 - pieces.first_sequence;
    }
    pieces.each = divide_up(pieces.longest, pieces.rows);
    uint64_t by_sequence = (uint64_t)pieces.each * pieces.sequence_count;
    uint64_t by_row = pieces.sequence_count + (uint64_t)(window.last - window.first) / pieces.rows;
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

uint64_t segue_crf_rows_of_launch(const crf_pieces *pieces)
{
    return least((uint64_t)pieces->count * pieces->rows,
                 pieces->window.last - pieces->window.first);
}

segue_grid segue_crf_grid(const crf_problem *problem, uint32_t x, uint32_t y, uint64_t bytes)
{
    return (segue_grid){problem->threads, {x, y}, .seconds = 2e-7 * x * y, .bytes = bytes};
}

segue_grid segue_crf_piece_grid(const crf_problem *problem, const crf_pieces *pieces, uint32_t y,
                                uint64_t row_bytes)
{
    return segue_crf_grid(problem, pieces->count, y, segue_crf_rows_of_launch(pieces) * row_bytes);
}

segue_grid segue_crf_strided_grid(const crf_problem *problem, uint64_t items, uint64_t item_bytes)
{
    return segue_crf_grid(problem, least(divide_up(items, problem->threads), MAX_GROUPS), 1,
                          items * item_bytes);
}

segue_grid segue_crf_sequence_grid(const crf_problem *problem, uint32_t count)
{
    return segue_crf_strided_grid(problem, count, 2 * sizeof(uint32_t) * SEQUENCE_WORDS);
}
