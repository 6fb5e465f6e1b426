#include "windows.h"

#include <inttypes.h>
#include <math.h>

/* Four times the emissions, and enough besides that a small batch is not cut into windows, which
 * would leave most of a GPU idle. Hosted data gains nothing from huge windows. */
static uint64_t usual_row_budget(const crf_problem *problem)
{
    uint64_t budget = UINT64_C(16) * problem->rows * problem->labels + 32 * MEBIBYTE;
    return problem->hosted_row_bytes ? least(budget, 512 * MEBIBYTE) : budget;
}

uint64_t segue_crf_allowance(const crf_problem *problem, uint64_t usual, uint32_t one_part_in)
{
    /* The pool rounds sizes up by as much as a sixteenth. */
    uint64_t limit = least(problem->work.scratch_limit, problem->work.free_bytes / 8 * 7);
    return least(usual, limit / one_part_in);
}

/* Rows beyond a window's own that the hosted arrays may be read at. */
static uint64_t staged_reach(const crf_problem *problem)
{
    return problem->durations + UINT64_C(2);
}

/* The most rows for which a window and the checkpoints of all windows fit `budget`, or 0. The
 * least memory is needed near sqrt(N * checkpoint / row) rows, which is of the order of sqrt(T K).
 */
static uint64_t rows_with_checkpoints(const crf_problem *problem, crf_needs needs, uint64_t budget,
                                      uint64_t *least_bytes)
{
    double row = (double)needs.row_bytes;
    /* Even a scan with no checkpoints is held to sqrt(N) / 4 rows: each window costs launches. */
    double all_checkpoints = fmax((double)needs.checkpoint_bytes, row / 16) * problem->rows;
    double room = (double)budget - row * needs.margin;
    double tightest = 2 * sqrt(row * all_checkpoints) + row + (double)needs.checkpoint_bytes;
    *least_bytes = (uint64_t)(tightest + row * needs.margin) + 1;
    if (room < tightest)
        return 0;
    room -= (double)needs.checkpoint_bytes; /* for rounding the number of windows up */
    return (uint64_t)fmin((room + sqrt(room * room - 4 * row * all_checkpoints)) / (2 * row),
                          problem->rows);
}

static void plan_cut_windows(crf_problem *problem, crf_needs needs, uint64_t usual_rows,
                             uint64_t bound_rows, uint64_t budget)
{
    uint64_t least_bytes = 0;
    uint64_t rows = rows_with_checkpoints(problem, needs, budget, &least_bytes);
    if (bound_rows <= needs.margin)
        segue_work_fail(&problem->work, SEGUE_PAST_LIMIT,
                        "K = %" PRIu32 " and C = %" PRIu32 " need a buffer of %" PRIu64
                        " bytes, past the %" PRIu64 " that this device can bind at once",
                        problem->durations, problem->labels, (needs.margin + 2) * needs.bound_bytes,
                        problem->work.device->limits.binding_bytes);
    /* The half is for the buffers that grow with the allowance. */
    uint64_t enough = (problem->work.scratch_bytes + needs.fixed_bytes + least_bytes) * 3 / 2;
    if (rows == 0)
        segue_work_fail(&problem->work, SEGUE_OUT_OF_MEMORY,
                        "this call needs about %" PRIu64
                        " bytes of working memory, and may take %" PRIu64,
                        enough, segue_crf_allowance(problem, UINT64_MAX, 1));
    if (!crf_ok(problem))
        return;
    rows =
        least(rows, least(most(usual_rows, UINT64_C(2) * needs.margin), bound_rows) - needs.margin);
    uint32_t each = divide_up(problem->rows, divide_up(problem->rows, rows));
    problem->windows = (crf_windows){divide_up(problem->rows, each), each, needs.margin, true};
}

/* Adds what the inputs need: room for hosted rows, and copies that are centred or constrained. */
static crf_needs with_inputs(const crf_problem *problem, crf_needs needs)
{
    uint64_t cells = UINT64_C(4) * problem->labels,
             emission = cells + (problem->has_breaks ? 4 : 0);
    needs.bound_bytes = most(needs.bound_bytes, emission);
    needs.row_bytes += problem->hosted_row_bytes + (problem->has_breaks ? cells : 0) +
                       (problem->given.centre || problem->has_constraints ? emission : 0);
    needs.row_bytes = most(needs.row_bytes, 1);
    needs.fixed_bytes += problem->hosted_row_bytes * staged_reach(problem);
    return needs;
}

void segue_crf_plan_windows(crf_problem *problem, crf_needs needs)
{
    if (!crf_ok(problem) || problem->rows == 0)
        return;
    needs = with_inputs(problem, needs);
    uint64_t budget = segue_crf_allowance(problem, UINT64_MAX, 1);
    budget -= least(problem->work.scratch_bytes + needs.fixed_bytes, budget);
    uint64_t usual_rows = problem->given.options.working_bytes
                              ? UINT32_MAX
                              : usual_row_budget(problem) / needs.row_bytes;
    /* One row fewer, as boundaries are read a row ahead. */
    uint64_t bound_rows =
        most(problem->work.device->limits.binding_bytes / needs.bound_bytes, 1) - 1;
    if (needs.most_rows)
        bound_rows = least(bound_rows, (uint64_t)needs.most_rows + needs.margin);

    uint64_t rows = least(least(usual_rows, bound_rows), budget / most(needs.row_bytes, 1));
    if (rows >= problem->rows) {
        problem->windows = (crf_windows){.count = 1, .rows = problem->rows};
    } else if (!problem->packed && rows >= most(problem->stride, 1)) {
        uint32_t each =
            divide_up(problem->sequences, divide_up(problem->sequences, rows / problem->stride));
        problem->windows = (crf_windows){.count = divide_up(problem->sequences, each),
                                         .rows = each * problem->stride};
    } else {
        plan_cut_windows(problem, needs, most(usual_rows, 1), bound_rows, budget);
    }
}

uint32_t segue_crf_held_rows(const crf_problem *problem)
{
    return least((uint64_t)problem->windows.rows + problem->windows.margin, problem->rows);
}

crf_window segue_crf_window(const crf_problem *problem, uint32_t index)
{
    uint32_t first = index * problem->windows.rows;
    return (crf_window){first, least((uint64_t)first + problem->windows.rows, problem->rows)};
}

void segue_crf_progress(crf_problem *problem, const char *stage, uint32_t windows_done)
{
    if (problem->hosted_row_bytes)
        segue_work_progress(&problem->work, stage,
                            least((uint64_t)windows_done * problem->windows.rows, problem->rows),
                            problem->rows);
}

typedef struct located_rows {
    segue_span span;
    crf_staged *staged; /* NULL unless the tensor is hosted */
    const char *name;
    int64_t first_element;
} located_rows;

static located_rows locate(crf_problem *problem, const segue_tensor *tensor, crf_window window)
{
    if (!tensor || !crf_ok(problem))
        return (located_rows){0};
    uint64_t row_bytes = segue_tensor_bytes(tensor) / most(problem->rows, 1);
    uint64_t bytes = (window.last - window.first) * row_bytes;
    if (!segue_tensor_is_hosted(tensor))
        return (located_rows){
            .span = segue_span_slice(segue_tensor_span(tensor), window.first * row_bytes, bytes)};

    uint32_t index = 0;
    while (problem->arguments.list[index].tensor != tensor)
        ++index;
    crf_staged *staged = &problem->staged[index];
    if (!staged->span.bytes) {
        uint64_t rows = least(segue_crf_held_rows(problem) + staged_reach(problem), problem->rows);
        staged->span =
            segue_work_scratch(&problem->work, rows * row_bytes, "the rows of a hosted tensor");
    }
    return (located_rows){segue_span_slice(staged->span, 0, bytes), staged,
                          problem->arguments.list[index].name,
                          (int64_t)(window.first * row_bytes / 4)};
}

segue_span segue_crf_read_rows(crf_problem *problem, const segue_tensor *tensor, crf_window window)
{
    located_rows rows = locate(problem, tensor, window);
    if (rows.staged &&
        (rows.staged->window.first != window.first || rows.staged->window.last < window.last)) {
        segue_work_upload(&problem->work, rows.span, tensor, rows.name, rows.first_element);
        rows.staged->window = window;
    }
    return rows.span;
}

segue_span segue_crf_open_rows(crf_problem *problem, segue_tensor *tensor, crf_window window,
                               uint32_t padding)
{
    located_rows rows = locate(problem, tensor, window);
    if (rows.staged)
        rows.staged->window = window;
    if (problem->given.lengths)
        segue_work_fill(&problem->work, rows.span, padding);
    return rows.span;
}

void segue_crf_close_rows(crf_problem *problem, segue_tensor *tensor, crf_window window)
{
    located_rows rows = locate(problem, tensor, window);
    if (rows.staged)
        segue_work_download(&problem->work, tensor, rows.name, rows.first_element, rows.span);
}
