/* The posteriors of given segments. A segment may span windows, so its log-posterior is added up
 * as they pass. The list is taken in batches. Those of a hosted list come to the device only for
 * the windows that they touch, and leave their sums on the host in between. */
#include "crf_dense_entries.kernel.h"
#include "crf_locate_segments.kernel.h"
#include "crf_put_posteriors.kernel.h"
#include "crf_sum_runs.kernel.h"
#include "crf_weigh_given.kernel.h"
#include "model.h"
#include "weighing.h"

#include <segue/uncertainty.h>
#include <stdlib.h>

#define SUM_BYTES UINT64_C(8)

typedef struct hosted_batch {
    crf_window reach;
    void *sums; /* between its first window and its last */
} hosted_batch;

typedef struct given_list {
    crf_problem *problem;
    const segue_tensor *segments, *segment_count;
    segue_tensor *posteriors;
    uint32_t capacity, used; /* the two are equal unless the list is hosted */
    uint32_t batch_size, batch_count;
    hosted_batch *hosted; /* NULL if the list is on the device */
    segue_span staged;    /* a batch of segments, and later of posteriors */
    segue_span located, sums, reach, run_sums;
} given_list;

static uint32_t size_of_batch(const given_list *list, uint32_t batch)
{
    return least(list->batch_size, list->used - batch * list->batch_size);
}

static segue_span batch_of(const given_list *list, segue_span all, uint32_t batch,
                           uint64_t item_bytes)
{
    return segue_span_slice(all, item_bytes * batch * list->batch_size,
                            item_bytes * size_of_batch(list, batch));
}

static segue_span first_items(const given_list *list, segue_span span, uint32_t batch,
                              uint64_t item_bytes)
{
    return segue_span_slice(span, 0, item_bytes * size_of_batch(list, batch));
}

static void locate(const given_list *list, uint32_t batch, bool wants_reach)
{
    static const char *const bad_segment[] = {"is of a sequence that the batch does not have",
                                              "is empty or does not lie within its sequence",
                                              "has a label that is not from 0 to C - 1"};
    static const char *const bad_count[] = {"is not from 0 to the number of rows of segments"};
    crf_problem *problem = list->problem;
    segue_work *work = &problem->work;
    uint32_t first = batch * list->batch_size, count = size_of_batch(list, batch);
    segue_span segments = batch_of(list, segue_tensor_span(list->segments), batch, SEGMENT_BYTES);
    if (segue_tensor_is_hosted(list->segments)) {
        segments = first_items(list, list->staged, batch, SEGMENT_BYTES);
        segue_work_upload(work, segments, list->segments, "segments", INT64_C(4) * first);
    }
    launch_crf_locate_segments(
        work, segue_crf_strided_grid(problem, divide_up(count + 1, 8), 8 * 3 * SEGMENT_BYTES),
        &(crf_locate_segments_launch){
            .segments = segments,
            .segment_count = segue_tensor_span(list->segment_count),
            .records = segue_crf_records(problem),
            .located = list->located,
            .reach = list->reach,
            .first = first,
            .count = count,
            .capacity = list->capacity,
            .has_count = list->segment_count != NULL,
            .wants_reach = wants_reach,
            .sequence_count = problem->sequences,
            .labels = problem->labels,
            .site = segue_work_watch(work, "segments", SEGUE_SHAPE(list->capacity), bad_segment, 3),
            .count_site = segue_work_watch(work, "segment_count", (segue_shape){0}, bad_count, 1),
        });
}

static void survey_hosted(given_list *list)
{
    segue_work *work = &list->problem->work;
    list->hosted = calloc(list->batch_count, sizeof *list->hosted);
    if (!list->hosted) {
        segue_work_fail(work, SEGUE_OUT_OF_MEMORY, "no host memory for the batches of segments");
        return;
    }
    for (uint32_t batch = 0; batch < list->batch_count; ++batch) {
        uint32_t reach[2] = {0};
        segue_work_fill(work, list->reach, UINT32_MAX);
        locate(list, batch, true);
        segue_work_read(work, reach, list->reach);
        list->hosted[batch].reach = (crf_window){reach[0], ~reach[1]};
    }
}

static void add_dense_entries(const crf_weighing *weighing, segue_grid grid,
                              crf_weigh_given_launch given)
{
    crf_problem *problem = weighing->problem;
    const crf_dense_table *table = &weighing->scan.dense;
    crf_pieces rows = segue_crf_pieces(problem, weighing->scan.ready, UINT32_MAX);
    for (uint32_t target = 0; target < problem->labels; target += table->slab_targets)
        launch_crf_dense_entries(&problem->work, grid,
                                 &(crf_dense_entries_launch){
                                     CRF_PIECES(problem, rows),
                                     CRF_BOUNDARY_INPUTS(weighing->scan.inputs),
                                     .emission = given.emission,
                                     .located = given.located,
                                     .messages = given.messages,
                                     .table = segue_crf_dense_rows(problem, table, FORWARD, target),
                                     .log_posteriors = given.log_posteriors,
                                     .count = given.count,
                                     .labels = problem->labels,
                                     .durations = problem->durations,
                                     .first_target = target,
                                     .target_count = segue_crf_dense_run(problem, table, target),
                                     .table_ages = table->ages,
                                 });
}

/* A thread a segment, which may take so many turns of its loops. */
static segue_grid grid_of_batch(const given_list *list, uint32_t batch, uint64_t turns)
{
    uint32_t count = size_of_batch(list, batch);
    return (segue_grid){128,
                        {divide_up(count, 128)},
                        .seconds = SEGUE_TURN_SECONDS * (double)turns,
                        .bytes = 16 * (turns + 8) * count};
}

static void weigh_batch(const given_list *list, const crf_weighing *weighing, uint32_t batch,
                        segue_span sums)
{
    crf_problem *problem = list->problem;
    crf_pieces rows = segue_crf_pieces(problem, weighing->scan.ready, UINT32_MAX);
    crf_weigh_given_launch launch = {
        CRF_PIECES(problem, rows),
        CRF_EMISSION_INPUTS(weighing->scan.inputs),
        .located = list->located,
        .messages = weighing->scan.kept,
        .row_words = weighing->row_words,
        .run_sums = list->run_sums,
        .log_posteriors = sums,
        .labels = problem->labels,
        .count = size_of_batch(list, batch),
        .durations = problem->durations,
        .by_duration = problem->by_duration,
    };
    uint64_t turns = rows.longest / RUN_ROWS + least(rows.longest, 4 * RUN_ROWS);
    launch_crf_weigh_given(&problem->work, grid_of_batch(list, batch, turns), &launch);
    if (problem->by_duration)
        add_dense_entries(weighing, grid_of_batch(list, batch, UINT64_C(4) * problem->labels),
                          launch);
}

static void put_batch(const given_list *list, uint32_t batch, segue_span sums)
{
    segue_work *work = &list->problem->work;
    bool hosted = segue_tensor_is_hosted(list->posteriors);
    segue_span posteriors = hosted ? first_items(list, list->staged, batch, 4)
                                   : batch_of(list, segue_tensor_span(list->posteriors), batch, 4);
    launch_crf_put_posteriors(work, grid_of_batch(list, batch, 1),
                              &(crf_put_posteriors_launch){.located = list->located,
                                                           .log_posteriors = sums,
                                                           .posteriors = posteriors,
                                                           .count = size_of_batch(list, batch)});
    if (hosted)
        segue_work_download(work, list->posteriors, "posteriors", (int64_t)batch * list->batch_size,
                            posteriors);
}

static void visit_hosted(const given_list *list, const crf_weighing *weighing, uint32_t batch)
{
    segue_work *work = &list->problem->work;
    hosted_batch *kept = &list->hosted[batch];
    crf_window window = weighing->scan.ready;
    if (kept->reach.first >= window.last || kept->reach.last <= window.first)
        return;
    segue_span sums = first_items(list, list->sums, batch, SUM_BYTES);
    if (kept->sums)
        segue_work_write(work, sums, kept->sums);
    else
        segue_work_fill(work, sums, 0);
    locate(list, batch, false);
    weigh_batch(list, weighing, batch, sums);

    free(kept->sums);
    kept->sums = NULL;
    if (kept->reach.last <= window.last) {
        put_batch(list, batch, sums);
        return;
    }
    kept->sums = malloc(sums.bytes);
    if (kept->sums)
        segue_work_read(work, kept->sums, sums);
    else
        segue_work_fail(work, SEGUE_OUT_OF_MEMORY, "no host memory for the segments' sums");
}

static void visit_on_device(const given_list *list, const crf_weighing *weighing, uint32_t batch)
{
    segue_span sums = batch_of(list, list->sums, batch, SUM_BYTES);
    locate(list, batch, false);
    weigh_batch(list, weighing, batch, sums);
    if (weighing->scan.ready.last == list->problem->rows)
        put_batch(list, batch, sums);
}

static void sum_runs(const given_list *list, const crf_scan *scan)
{
    crf_problem *problem = list->problem;
    uint32_t runs = (scan->ready.last - scan->ready.first) / RUN_ROWS;
    launch_crf_sum_runs(
        &problem->work,
        segue_crf_strided_grid(problem, (uint64_t)runs * problem->labels, sizeof(float) * RUN_ROWS),
        &(crf_sum_runs_launch){
            CRF_EMISSION_INPUTS(scan->inputs),
            .model = problem->model,
            .run_sums = list->run_sums,
            .labels = problem->labels,
            .first_row = scan->ready.first,
            .run_count = runs,
        });
}

/* Checks the list's tensors, and takes its working memory. */
static void open_list(given_list *list)
{
    crf_problem *problem = list->problem;
    segue_work *work = &problem->work;
    int64_t capacity = (int64_t)segue_crf_check_segments(problem, list->segments, SEGUE_INPUT);
    list->used = list->capacity =
        segue_check_size(work, capacity, "the number of segments", INT32_MAX);
    segue_crf_check(problem, list->segment_count, "segment_count", SEGUE_INPUT, SEGUE_INT32,
                    SEGUE_SHAPE(1));
    segue_crf_check(problem, list->posteriors, "posteriors", SEGUE_OUTPUT | SEGUE_MAY_BE_HOSTED,
                    SEGUE_FLOAT32, SEGUE_SHAPE(capacity));
    segue_crf_load(problem, NULL, BITS_PER_NAT);

    bool hosted =
        segue_tensor_is_hosted(list->segments) || segue_tensor_is_hosted(list->posteriors);
    uint64_t batch_bytes =
        segue_crf_allowance(problem, least(4 * MEBIBYTE, work->device->limits.binding_bytes), 32);
    list->batch_size = between(batch_bytes / SEGMENT_BYTES, 1, list->capacity);
    list->located =
        segue_work_scratch(work, list->batch_size * SEGMENT_BYTES, "the segments' rows");
    list->sums = segue_work_scratch(work, (hosted ? list->batch_size : list->capacity) * SUM_BYTES,
                                    "the segments' sums");
    if (hosted && list->segment_count) {
        segue_work_read(work, &list->used, segue_tensor_span(list->segment_count));
        list->used = least(list->used, list->capacity);
    }
    list->batch_count = most(divide_up(list->used, list->batch_size), 1);
    if (hosted) {
        list->staged = segue_work_scratch(work, list->batch_size * SEGMENT_BYTES, "the segments");
        list->reach = segue_work_scratch(work, 8, "the segments' reach");
        survey_hosted(list);
    } else {
        segue_work_fill(work, list->sums, 0);
    }
}

static void find_posteriors(given_list *list)
{
    crf_problem *problem = list->problem;
    open_list(list);
    uint64_t cell_bytes = UINT64_C(4) * problem->labels;
    crf_weighing weighing;
    /* The bound on the rows is for the loop over a segment's runs. */
    segue_crf_weighing_begin(
        &weighing, problem,
        (crf_needs){.row_bytes = cell_bytes + divide_up(4 * cell_bytes, RUN_ROWS),
                    .most_rows = RUN_ROWS * 32768});
    uint64_t rows = segue_crf_held_rows(problem);
    segue_span marginals = segue_work_scratch(&problem->work, rows * cell_bytes, "the marginals");
    list->run_sums = segue_work_scratch(&problem->work, rows / RUN_ROWS * 4 * cell_bytes,
                                        "the sums of emissions");
    if (problem->rows == 0 && !list->hosted)
        locate(list, 0, false); /* for its faults */

    while (segue_crf_scan_next(&weighing.scan)) {
        segue_crf_weigh_positions(&weighing, marginals, (segue_span){0}, (segue_span){0});
        sum_runs(list, &weighing.scan);
        for (uint32_t batch = 0; batch < list->batch_count; ++batch)
            (list->hosted ? visit_hosted : visit_on_device)(list, &weighing, batch);
    }
    for (uint32_t batch = 0; list->hosted && batch < list->batch_count; ++batch)
        free(list->hosted[batch].sums);
    free(list->hosted);
}

segue_status segue_semicrf_posteriors(segue_context *context, const segue_semicrf *model,
                                      const segue_tensor *segments,
                                      const segue_tensor *segment_count, segue_tensor *posteriors)
{
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    crf_problem problem;
    segue_crf_begin(&problem, context, model);
    segue_require(&problem.work, segments, "segments");
    segue_require(&problem.work, posteriors, "posteriors");
    if (crf_ok(&problem))
        find_posteriors(&(given_list){.problem = &problem,
                                      .segments = segments,
                                      .segment_count = segment_count,
                                      .posteriors = posteriors});
    return segue_work_end(&problem.work);
}
