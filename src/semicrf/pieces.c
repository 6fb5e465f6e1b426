#include "pieces.h"

#include <inttypes.h>

/* Working memory is at most four times the emissions. A small batch may take up to 64 MiB, as
 * cutting it into windows would leave most of a GPU idle. */
static uint64_t working_budget(const crf_problem *problem)
{
    uint64_t emissions = UINT64_C(4) * problem->rows * problem->labels;
    return most(4 * emissions, 64 * MEBIBYTE) - (problem->given.centre ? emissions : 0);
}

crf_windows segue_crf_windows(crf_problem *problem, crf_row_needs needs)
{
    if (!crf_ok(problem) || problem->rows == 0 || problem->sequences == 0)
        return (crf_windows){0};
    const segue_limits *limits = &problem->work.device->limits;
    uint64_t emission_bytes = UINT64_C(4) * problem->labels;
    uint64_t bound_bytes = most(needs.bound_bytes, emission_bytes);
    uint64_t rows = most(working_budget(problem) / most(needs.working_bytes, 1), UINT64_C(2) * needs.margin);
    rows = least(rows, limits->binding_bytes / bound_bytes);
    rows = needs.most_rows ? least(rows, needs.most_rows) : rows;

    if (rows >= problem->rows)
        return (crf_windows){.count = 1, .rows = problem->rows};
    if (!problem->packed && rows >= problem->stride) {
        uint32_t count = divide_up(problem->sequences, rows / problem->stride);
        uint32_t each = divide_up(problem->sequences, count);
        return (crf_windows){.count = divide_up(problem->sequences, each),
                             .rows = each * problem->stride};
    }
    if (rows <= needs.margin) {
        segue_work_fail(&problem->work, SEGUE_PAST_LIMIT,
                        "K = %" PRIu32 " and C = %" PRIu32 " need a buffer of %" PRIu64
                        " bytes, past the %" PRIu64 " that this device can bind at once",
                        problem->durations, problem->labels, (needs.margin + 1) * bound_bytes,
                        limits->binding_bytes);
        return (crf_windows){0};
    }
    uint32_t each = divide_up(problem->rows, divide_up(problem->rows, rows - needs.margin));
    return (crf_windows){divide_up(problem->rows, each), each, needs.margin, true};
}

crf_window segue_crf_window(const crf_problem *problem, const crf_windows *windows, uint32_t index)
{
    uint32_t first = index * windows->rows;
    return (crf_window){first, least((uint64_t)first + windows->rows, problem->rows)};
}

segue_span segue_crf_rows(const segue_tensor *tensor, crf_window window, uint32_t width)
{
    uint64_t row_bytes = UINT64_C(4) * width;
    return segue_span_slice(segue_tensor_span(tensor), window.first * row_bytes,
                            (window.last - window.first) * row_bytes);
}

crf_pieces segue_crf_pieces(const crf_problem *problem, crf_window window, uint32_t rows)
{
    crf_pieces pieces = {
        .window = window,
        .sequences_at = SEQUENCES_AT(problem->labels, problem->durations),
        .sequence_count = problem->sequences,
        .longest = least(problem->max_length, window.last - window.first),
    };
    if (pieces.longest == 0)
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

uint32_t segue_crf_most_pieces(const crf_problem *problem, const crf_windows *windows, uint32_t rows)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < windows->count; ++i)
        count = most(count, segue_crf_pieces(problem, segue_crf_window(problem, windows, i), rows).total);
    return count;
}

bool segue_crf_next_pieces(const crf_problem *problem, crf_pieces *pieces, uint64_t limit)
{
    pieces->first += pieces->count;
    pieces->count = least(pieces->total - pieces->first, most(limit, 1));
    return pieces->count > 0 && crf_ok(problem);
}

segue_grid segue_crf_grid(const crf_problem *problem, uint32_t x, uint32_t y, uint32_t z)
{
    return (segue_grid){problem->threads, {x, y, z}, .seconds = 2e-7 * x * y * z};
}

segue_grid segue_crf_strided_grid(const crf_problem *problem, uint64_t items)
{
    return segue_crf_grid(problem, least(divide_up(items, problem->threads), MAX_GROUPS), 1, 1);
}
