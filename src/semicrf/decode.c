#include "crf_segment_list.kernel.h"
#include "crf_trace.kernel.h"
#include "model.h"
#include "scan.h"

typedef struct tracing {
    crf_problem *problem;
    const segue_semicrf_decoding *outputs;
    crf_pieces tiles; /* of the current window */
    segue_span pointers, path, records;
} tracing;

static void check_decoding(crf_problem *problem, const segue_semicrf_decoding *outputs)
{
    segue_shape by_position = segue_crf_position_shape(problem);
    segue_crf_check_totals(problem, outputs->score, "score");
    segue_crf_check_output(problem, outputs->labels, "labels", SEGUE_INT32, by_position);
    segue_crf_check_output(problem, outputs->boundaries, "boundaries", SEGUE_INT32, by_position);
    segue_crf_check_output(problem, outputs->segment_count, "segment_count", SEGUE_INT32, SEGUE_SHAPE(1));
    if (outputs->segments)
        segue_crf_check_output(problem, outputs->segments, "segments", SEGUE_INT32,
                               SEGUE_SHAPE(segue_tensor_shape(outputs->segments).size[0], 4));
}

/* One thread walks a tile, so they are short where that leaves the device enough of them. */
static uint32_t tile_rows(const crf_problem *problem, uint32_t window_rows)
{
    uint32_t rows = between(window_rows / (8 * problem->work.device->compute_units), 256, 2048);
    return problem->max_length <= 2 * rows ? problem->max_length : rows;
}

/* With `stretch` 0, traces every tile from a guess; else mends every other stretch. */
static void launch_trace(const tracing *trace, uint32_t stretch, uint32_t parity)
{
    crf_problem *problem = trace->problem;
    uint32_t shared_words = least(problem->work.device->limits.shared_bytes / 4 - 4, 4096);
    uint64_t tile_loops = trace->tiles.rows * (3 + (uint64_t)problem->labels / problem->threads);
    uint32_t per_launch = between(least(problem->work.loop_budget, 1U << 20) / tile_loops, 1, most(stretch, 1));
    for (uint32_t first = 0; first < most(stretch, 1); first += per_launch) {
        crf_pieces tiles = trace->tiles;
        while (segue_crf_next_pieces(problem, &tiles, MAX_GROUPS)) {
            segue_grid grid = segue_crf_grid(problem, tiles.count, 1, 1);
            grid.seconds += 1e-7 * per_launch * tiles.rows;
            launch_crf_trace(&problem->work, grid,
                             &(crf_trace_launch){
                                 CRF_PIECES(problem, tiles),
                                 .pointers = trace->pointers,
                                 .tiles = trace->records,
                                 .path = trace->path,
                                 .labels = problem->labels,
                                 .durations = problem->durations,
                                 .by_duration = problem->by_duration,
                                 .run_up = tiles.rows / 4,
                                 .stretch = stretch,
                                 .parity = parity,
                                 .first_tile = first,
                                 .tile_count = least(per_launch, most(stretch, 1) - first),
                                 .SHARED_WORDS = shared_words,
                             });
        }
    }
}

static void trace_window(const tracing *trace)
{
    uint32_t tiles = divide_up(trace->tiles.longest, trace->tiles.rows);
    launch_trace(trace, 0, 0);
    for (uint32_t stretch = 1; stretch <= tiles / 16; stretch *= 4) {
        launch_trace(trace, stretch, 1);
        launch_trace(trace, stretch, 0);
    }
    if (tiles > 1)
        launch_trace(trace, tiles, 0);
}

static void list_window(const tracing *trace, bool is_first)
{
    static const char *const problems[] = {"has too few rows for the segments found"};
    crf_problem *problem = trace->problem;
    const segue_semicrf_decoding *outputs = trace->outputs;
    crf_window window = trace->tiles.window;
    uint32_t site = segue_work_watch(&problem->work, "segments", (segue_shape){0}, problems, 1);
    segue_crf_sum_offsets(problem, (crf_offsets){
                                       .records = trace->records,
                                       .first_word = TILE_AT(0) + TILE_SEGMENTS_BEFORE,
                                       .stride = TILE_WORDS,
                                       .count = trace->tiles.total,
                                       .restarts = is_first,
                                       .limit = problem->rows,
                                       .site = site,
                                   });
    uint64_t capacity = outputs->segments ? segue_tensor_shape(outputs->segments).size[0] : 0;
    uint64_t reached = least(capacity, window.last), step = problem->work.device->limits.binding_bytes / 16;
    for (uint64_t first = 0; first < most(reached, 1); first += step) {
        crf_window bound = {first, least(first + step, reached)};
        crf_pieces tiles = trace->tiles;
        while (segue_crf_next_pieces(problem, &tiles, MAX_GROUPS))
            launch_crf_segment_list(&problem->work, segue_crf_grid(problem, tiles.count, 1, 1),
                                    &(crf_segment_list_launch){
                                        CRF_PIECES(problem, tiles),
                                        .path = trace->path,
                                        .tiles = trace->records,
                                        .path_labels = segue_crf_rows(outputs->labels, window, 1),
                                        .boundaries = segue_crf_rows(outputs->boundaries, window, 1),
                                        .segments = segue_crf_rows(outputs->segments, bound, 4),
                                        .segment_count = segue_tensor_span(outputs->segment_count),
                                        .wants_labels = outputs->labels && first == 0,
                                        .wants_boundaries = outputs->boundaries && first == 0,
                                        .wants_count = outputs->segment_count != NULL,
                                        .first_segment = bound.first,
                                        .bound_segments = bound.last - bound.first,
                                        .capacity = outputs->segments ? least(capacity, UINT32_MAX) : UINT32_MAX,
                                        .site = site,
                                    });
    }
}

/* Viterbi runs mirrored, so that the traceback meets the windows, and the segments, in order. */
static void decode(crf_problem *problem, const segue_semicrf_decoding *outputs)
{
    segue_work *work = &problem->work;
    uint64_t pointer_bytes = UINT64_C(4) * problem->labels;
    crf_windows windows = segue_crf_windows(problem, (crf_row_needs){.working_bytes = pointer_bytes + 4});
    if (problem->given.lengths) {
        segue_work_fill(work, segue_tensor_span(outputs->labels), PATH_NONE);
        segue_work_fill(work, segue_tensor_span(outputs->boundaries), 0);
    }
    if (windows.count == 0)
        segue_work_fill(work, segue_tensor_span(outputs->segment_count), 0);
    crf_scan scan;
    segue_crf_scan_begin(&scan, problem, KEEP_POINTERS, windows);

    uint32_t rows = tile_rows(problem, windows.rows);
    uint64_t tiles = segue_crf_most_pieces(problem, &windows, rows);
    tracing trace = {
        .problem = problem,
        .outputs = outputs,
        .pointers = segue_work_scratch(work, windows.rows * pointer_bytes, "Viterbi's pointers"),
        .path = segue_work_scratch(work, UINT64_C(4) * windows.rows, "the best path"),
        .records = segue_crf_bound_scratch(problem, 4 * TILE_AT(tiles), "the traceback's tiles"),
    };
    for (uint32_t i = 0; i < windows.count && crf_ok(problem); ++i) {
        crf_window window = segue_crf_window(problem, &windows, i);
        crf_inputs inputs = segue_crf_inputs(problem, window);
        segue_crf_scan_window(&scan, i, &inputs, trace.pointers);
        if (i + 1 == windows.count)
            segue_crf_write_scan_totals(problem, MIRRORED, outputs->score);
        trace.tiles = segue_crf_pieces(problem, window, rows);
        trace_window(&trace);
        list_window(&trace, i == 0);
    }
    if (windows.count == 0)
        segue_crf_write_scan_totals(problem, MIRRORED, outputs->score);
}

segue_status segue_semicrf_decode(segue_context *context, const segue_semicrf *model,
                                  const segue_semicrf_decoding *decoding)
{
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    crf_problem problem;
    segue_crf_begin(&problem, context, model);
    segue_crf_require(&problem, decoding, "decoding");
    if (decoding && crf_ok(&problem)) {
        check_decoding(&problem, decoding);
        segue_crf_load(&problem, NULL, 1.0F);
        decode(&problem, decoding);
    }
    return segue_work_end(&problem.work);
}
