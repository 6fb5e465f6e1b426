/* The geometry of the kernels that weigh segments and transitions. */
#include "cost.h"

#include <math.h>

/* Float sums of more rows than this would lose too much. */
enum { MOST_SUMMED_ROWS = 2048 };

/* Sets the pieces that suit these teams best, and returns the cycles for the window. Each piece
 * first fills its ring from K rows beyond it; for marginals it also weighs K rows before it. */
static double choose_pieces(const crf_problem *problem, const crf_pieces *whole, bool marginals,
                            uint64_t most_pieces, crf_sum_geometry *geometry)
{
    const segue_limits *limits = limits_of(problem);
    crf_teams teams = geometry->teams;
    uint32_t durations = problem->durations;
    double slots = (double)divide_up(durations, teams.lanes), best = INFINITY;
    crf_step_cost cost = segue_crf_step_cost(
        problem, teams,
        (crf_step_work){
            .instructions = (marginals ? 7 : 6) * slots + 50 + 100.0 / teams.lanes,
            .exchanges = 2 + (marginals ? segue_crf_exchanges(limits, teams, teams.lanes) : 0),
            .held_registers = 3 * slots,
            .temporary_registers = 40,
        });
    uint64_t longest = MOST_SUMMED_ROWS + (marginals ? durations : 0);
    for (uint64_t per_unit = 1; per_unit <= most(cost.resident, 1); ++per_unit) {
        uint64_t wanted =
            least(per_unit * limits->compute_units * teams.count / problem->labels, most_pieces);
        uint64_t rows = most(segue_crf_rows_for_pieces(problem, whole, wanted), 8);
        rows = divide_up(rows, divide_up(rows, longest));
        uint64_t all_teams =
            (uint64_t)segue_crf_pieces(problem, whole->window, rows).total * problem->labels;
        uint64_t steps =
            least(rows + (marginals ? 3 * durations / 2 : durations / 2), problem->max_length);
        double cycles =
            (double)steps * segue_crf_step_cycles(problem, cost, divide_up(all_teams, teams.count));
        if (cycles < best) {
            best = cycles;
            geometry->piece_rows = rows;
        }
    }
    return best;
}

crf_sum_geometry segue_crf_segments_geometry(const crf_problem *problem, crf_window window,
                                             uint32_t sum, uint64_t most_pieces)
{
    const segue_limits *limits = limits_of(problem);
    crf_pieces whole = segue_crf_pieces(problem, window, UINT32_MAX);
    crf_sum_geometry best = {0};
    double best_cycles = INFINITY;
    uint32_t fewest = lanes_for(limits, problem->durations, 32);
    uint32_t widest = is_cpu(problem) ? fewest : lanes_for(limits, problem->durations, 6);
    for (uint32_t lanes = fewest; lanes <= widest; lanes *= 2) {
        uint32_t teams = limits->vector_width > 1 ? 1 : divide_up(64, lanes);
        crf_sum_geometry tried = {.teams = segue_crf_teams(limits, lanes, teams)};
        double cycles = choose_pieces(problem, &whole, sum == SUM_MARGINALS, most_pieces, &tried);
        if (cycles < best_cycles) {
            best = tried;
            best_cycles = cycles;
        }
    }
    uint64_t steps = least(best.piece_rows + UINT64_C(2) * problem->durations, problem->max_length);
    best.piece_seconds = (double)steps * (problem->durations + 16) * problem->labels *
                         TERM_SECONDS / limits->compute_units;
    return best;
}

crf_sum_geometry segue_crf_transitions_geometry(const crf_problem *problem, crf_window window)
{
    const segue_limits *limits = limits_of(problem);
    uint32_t labels = problem->labels;
    /* With few labels, more lanes than they need, to have threads for the loads. */
    uint32_t lanes = between(power_of_two_below(64 / labels), lanes_for(limits, labels, 16),
                             power_of_two_above(labels));
    crf_teams teams = segue_crf_teams(
        limits, lanes, least(labels, limits->vector_width > 1 ? 64 : divide_up(256, lanes)));

    uint64_t piece_threads = divide_up(labels, teams.count) * teams.threads;
    uint64_t wanted = is_cpu(problem)
                          ? UINT64_C(4) * limits->compute_units
                          : divide_up(UINT64_C(1536) * limits->compute_units, piece_threads);
    crf_pieces whole = segue_crf_pieces(problem, window, UINT32_MAX);
    uint32_t piece_rows =
        between(segue_crf_rows_for_pieces(problem, &whole, wanted), 16, MOST_SUMMED_ROWS);
    uint64_t row_bytes = 8 * (round_up(labels, teams.lanes) + UINT64_C(2) * teams.count + 1);
    return (crf_sum_geometry){
        .teams = teams,
        .piece_rows = piece_rows,
        .block =
            between(12288 / row_bytes, 1, between(UINT64_C(4) * teams.threads / labels, 4, 32)),
        .piece_seconds =
            (double)piece_rows * labels * (labels + 16) * TERM_SECONDS / limits->compute_units,
    };
}
