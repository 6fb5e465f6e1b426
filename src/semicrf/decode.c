#include "crf_segment_list.kernel.h"
#include "crf_trace.kernel.h"
#include "model.h"
#include "scan.h"

typedef struct tracing {
    crf_problem *problem;
    const segue_semicrf_decoding *outputs;
    uint64_t capacity; /* of the list of segments */
    crf_pieces tiles;  /* of the current window */
    segue_span pointers, path, records;
    /* For a hosted list: the rows that the window touches, the first of them begun earlier. */
    segue_span staged_segments;
    uint32_t segments_before;
} tracing;

/* One thread walks a tile, so they are short where that leaves the device enough of them. */
static uint32_t tile_rows(const crf_problem *problem, uint32_t window_rows)
{
    uint32_t rows =
        between(window_rows / (8 * problem->work.device->limits.compute_units), 256, 2048);
    return problem->max_length <= 2 * rows ? problem->max_length : rows;
}

/* For walks over `walked` tiles of each stretch. One thread of a workgroup walks, and a compute
 * unit has the shared memory for a few of them. */
static segue_grid trace_grid(const crf_problem *problem, const crf_pieces *tiles, uint32_t walked,
                             uint32_t stretch)
{
    const double row_seconds = 1e-7;
    uint64_t rows = segue_crf_rows_of_launch(tiles) * walked / most(stretch, 1);
    uint64_t walks = UINT64_C(4) * problem->work.device->limits.compute_units;
    segue_grid grid = segue_crf_grid(problem, tiles->count, 1, rows * crf_row_bytes(problem));
    grid.seconds += row_seconds * (double)most((uint64_t)walked * tiles->rows, rows / walks);
    return grid;
}

/* With `stretch` 0, traces every tile from a guess; else mends every other stretch. */
static void launch_trace(const tracing *trace, uint32_t stretch, uint32_t parity)
{
    crf_problem *problem = trace->problem;
    uint32_t shared_words = least(problem->work.device->limits.shared_bytes / 4 - 4, 4096);
    uint64_t tile_loops = trace->tiles.rows * (3 + (uint64_t)problem->labels / problem->threads);
    uint32_t per_launch =
        between(least(problem->work.loop_budget, 1U << 20) / tile_loops, 1, most(stretch, 1));
    for (uint32_t first = 0; first < most(stretch, 1); first += per_launch) {
        crf_pieces tiles = trace->tiles;
        while (segue_crf_next_pieces(problem, &tiles, MAX_GROUPS))
            launch_crf_trace(&problem->work, trace_grid(problem, &tiles, per_launch, stretch),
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

static void trace_window(const tracing *trace)
{
    if (trace->tiles.total == 0)
        return;
    uint32_t tiles = divide_up(trace->tiles.longest, trace->tiles.rows);
    launch_trace(trace, 0, 0);
    for (uint32_t stretch = 1; stretch <= tiles / 16; stretch *= 4) {
        launch_trace(trace, stretch, 1);
        launch_trace(trace, stretch, 0);
    }
    if (tiles > 1)
        launch_trace(trace, tiles, 0);
}

/* `segments` holds the list from row `first` on. */
static void launch_list(const tracing *trace, segue_span segments, uint32_t first, uint32_t site,
                        bool by_position)
{
    crf_problem *problem = trace->problem;
    const segue_semicrf_decoding *outputs = trace->outputs;
    crf_pieces tiles = trace->tiles;
    segue_span labels =
        segue_crf_open_rows(problem, by_position ? outputs->labels : NULL, tiles.window, PATH_NONE);
    segue_span boundaries =
        segue_crf_open_rows(problem, by_position ? outputs->boundaries : NULL, tiles.window, 0);
    while (segue_crf_next_pieces(problem, &tiles, MAX_GROUPS))
        launch_crf_segment_list(
            &problem->work, segue_crf_piece_grid(problem, &tiles, 1, 2 * SEGMENT_BYTES),
            &(crf_segment_list_launch){
                CRF_PIECES(problem, tiles),
                .path = trace->path,
                .tiles = trace->records,
                .path_labels = labels,
                .boundaries = boundaries,
                .segments = segments,
                .segment_count = segue_tensor_span(outputs->segment_count),
                .wants_labels = labels.bytes > 0,
                .wants_boundaries = boundaries.bytes > 0,
                .wants_count = outputs->segment_count != NULL,
                .first_segment = first,
                .bound_segments = segments.bytes / SEGMENT_BYTES,
                .capacity = outputs->segments ? least(trace->capacity, UINT32_MAX) : UINT32_MAX,
                .site = site,
            });
}

/* The last segment may end in a later window, so it stays on the device and is written again. */
static void list_to_host(tracing *trace, uint32_t site)
{
    segue_work *work = &trace->problem->work;
    uint32_t first = most(trace->segments_before, 1) - 1;
    launch_list(trace, trace->staged_segments, first, site, true);
    segue_work_read(work, &trace->segments_before, segue_span_slice(trace->records, 0, 4));
    uint64_t rows = most(least(trace->segments_before, trace->capacity), first) - first;
    segue_work_download(work, trace->outputs->segments, "segments", INT64_C(4) * first,
                        segue_span_slice(trace->staged_segments, 0, rows * SEGMENT_BYTES));
    if (rows > 1)
        segue_work_copy(
            work, trace->staged_segments,
            segue_span_slice(trace->staged_segments, (rows - 1) * SEGMENT_BYTES, SEGMENT_BYTES));
}

static void list_window(tracing *trace)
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
                                       .restarts = window.first == 0,
                                       .limit = problem->rows,
                                       .site = site,
                                   });
    if (trace->staged_segments.bytes && problem->sequences > 0) {
        list_to_host(trace, site);
    } else {
        /* Only the device knows which rows these are, so each part that they could be in is bound.
         */
        segue_span list =
            segue_span_slice(segue_tensor_span(outputs->segments), 0, window.last * SEGMENT_BYTES);
        uint64_t step = round_down(problem->work.device->limits.binding_bytes, SEGMENT_BYTES);
        for (uint64_t offset = 0; offset < most(list.bytes, 1); offset += step)
            launch_list(trace, segue_span_slice(list, offset, step), offset / SEGMENT_BYTES, site,
                        offset == 0);
    }
    segue_crf_close_rows(problem, outputs->labels, window);
    segue_crf_close_rows(problem, outputs->boundaries, window);
}

/* Viterbi runs mirrored, so that the traceback meets the windows, and the segments, in order. */
static void decode(crf_problem *problem, const segue_semicrf_decoding *outputs)
{
    segue_work *work = &problem->work;
    tracing trace = {.problem = problem, .outputs = outputs};
    segue_shape by_position = segue_crf_position_shape(problem);
    segue_crf_check_totals(problem, outputs->score, "score");
    segue_crf_check_by_position(problem, outputs->labels, "labels", SEGUE_OUTPUT, SEGUE_INT32,
                                by_position);
    segue_crf_check_by_position(problem, outputs->boundaries, "boundaries", SEGUE_OUTPUT,
                                SEGUE_INT32, by_position);
    segue_crf_check(problem, outputs->segment_count, "segment_count", SEGUE_OUTPUT, SEGUE_INT32,
                    SEGUE_SHAPE(1));
    trace.capacity = segue_crf_check_segments(problem, outputs->segments, SEGUE_OUTPUT);
    segue_crf_load(problem, NULL, 1.0F);

    /* A row takes a word of the path, and less than a byte of the tiles' records. */
    uint64_t staged_bytes = segue_tensor_is_hosted(outputs->segments) ? SEGMENT_BYTES : 0;
    crf_scan scan;
    segue_crf_scan_begin(
        &scan, problem, KEEP_POINTERS,
        (crf_needs){.bound_bytes = staged_bytes,
                    .row_bytes = 5 + staged_bytes,
                    .fixed_bytes = 4 * TILE_AT(problem->sequences + UINT64_C(2)) + staged_bytes});
    uint64_t rows = problem->windows.rows;
    uint32_t tile = tile_rows(problem, rows);
    trace.pointers = scan.kept;
    trace.path = segue_work_scratch(work, 4 * rows, "the best path");
    trace.records = segue_crf_bound_scratch(
        problem, UINT64_C(4) * TILE_AT(segue_crf_most_pieces(problem, tile)),
        "the traceback's tiles");
    trace.staged_segments = segue_work_scratch(work, (rows + 1) * staged_bytes, "the segments");
    if (problem->rows == 0 || problem->sequences == 0)
        segue_work_fill(work, segue_tensor_span(outputs->segment_count), 0);

    while (segue_crf_scan_next(&scan)) {
        trace.tiles = segue_crf_pieces(problem, scan.ready, tile);
        trace_window(&trace);
        list_window(&trace);
    }
    segue_crf_write_scan_totals(problem, MIRRORED, outputs->score);
}

segue_status segue_semicrf_decode(segue_context *context, const segue_semicrf *model,
                                  const segue_semicrf_decoding *decoding)
{
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    crf_problem problem;
    segue_crf_begin(&problem, context, model);
    segue_require(&problem.work, decoding, "decoding");
    if (decoding)
        decode(&problem, decoding);
    return segue_work_end(&problem.work);
}
