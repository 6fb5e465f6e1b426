#include "model.h"

#include "crf_keep_totals.kernel.h"
#include "crf_offsets.kernel.h"

#include "crf_tables.kernel.h"
#include "crf_totals.kernel.h"
#include "crf_weights.kernel.h"
#include "pieces.h"

segue_span segue_crf_records(const crf_problem *problem)
{
    uint64_t offset = UINT64_C(4) * SEQUENCES_AT(problem->labels, problem->durations);
    return segue_span_slice(problem->model, offset, problem->model.bytes - offset);
}

void segue_crf_sum_offsets(crf_problem *problem, crf_offsets offsets)
{
    const uint32_t per_launch = problem->threads * 4096;
    segue_grid grid = segue_crf_grid(problem, 1, 1, 0);
    grid.seconds +=
        2 * SEGUE_TURN_SECONDS * (double)least(offsets.count, per_launch) / grid.threads;
    for (uint32_t first = 0; first < offsets.count; first += per_launch)
        launch_crf_offsets(&problem->work, grid,
                           &(crf_offsets_launch){
                               .records = offsets.records,
                               .first_word = offsets.first_word,
                               .stride = offsets.stride,
                               .first = first,
                               .count = least(offsets.count - first, per_launch),
                               .total_word = offsets.total_word,
                               .restarts = offsets.restarts && first == 0,
                               .limit = offsets.limit,
                               .site = offsets.site,
                           });
}

static uint32_t watch_lengths(crf_problem *problem)
{
    static const char *const by_bound[][2] = {
        {"is negative", "is more than T, the length of emission"},
        {"is negative", "is more than N, the number of rows of emission"},
        {"is negative", "is more than max_length"},
    };
    bool bounded = problem->max_length < (problem->packed ? problem->rows : problem->stride);
    return segue_work_watch(&problem->work, "lengths", segue_crf_sequence_shape(problem),
                            by_bound[bounded ? 2 : problem->packed], 2);
}

static void place_packed_sequences(crf_problem *problem)
{
    static const char *const problems[] = {
        "takes the sum of the lengths past N, the number of rows of emission"};
    segue_crf_sum_offsets(
        problem, (crf_offsets){
                     .records = segue_crf_records(problem),
                     .first_word = SEQUENCE_BEGIN,
                     .stride = SEQUENCE_WORDS,
                     .count = problem->sequences,
                     .total_word = SEQUENCE_WORDS * problem->sequences,
                     .restarts = true,
                     .limit = problem->rows,
                     .site = segue_work_watch(&problem->work, "lengths",
                                              segue_crf_sequence_shape(problem), problems, 1),
                 });
}

static void load_weights(crf_problem *problem, const segue_tensor *weights)
{
    static const char *const problems[] = {"is not finite"};
    launch_crf_weights(&problem->work, segue_crf_sequence_grid(problem, problem->sequences),
                       &(crf_weights_launch){
                           .weights = segue_tensor_span(weights),
                           .records = segue_crf_records(problem),
                           .sequence_count = problem->sequences,
                           .site = segue_work_watch(&problem->work, "weights",
                                                    segue_crf_sequence_shape(problem), problems, 1),
                       });
}

static void load_tables(crf_problem *problem, uint32_t lengths_site)
{
    const segue_semicrf *given = &problem->given;
    uint64_t labels = problem->labels, durations = segue_tensor_shape(given->duration).size[0];
    uint64_t first_link = problem->by_duration ? (problem->durations - 1) * labels * labels : 0;
    problem->transition_site =
        segue_work_watch_scores(&problem->work, "transition", given->transition);
    launch_crf_tables(
        &problem->work,
        segue_crf_sequence_grid(problem,
                                most(most(durations, labels) * labels, problem->sequences)),
        &(crf_tables_launch){
            .duration = segue_tensor_span(given->duration),
            .transition = segue_span_slice(segue_tensor_span(given->transition), 4 * first_link,
                                           4 * labels * labels),
            .tail = segue_tensor_span(given->tail),
            .initial_scores = segue_tensor_span(given->initial),
            .final_scores = segue_tensor_span(given->final),
            .lengths = segue_tensor_span(given->lengths),
            .model = problem->model,
            .labels = labels,
            .durations = problem->durations,
            .given_durations = durations,
            .transition_first = first_link,
            .has_tail = given->tail != NULL,
            .has_initial = given->initial != NULL,
            .has_final = given->final != NULL,
            .unit = problem->unit,
            .duration_site = segue_work_watch_scores(&problem->work, "duration", given->duration),
            .transition_site = problem->transition_site,
            .tail_site = segue_work_watch_scores(&problem->work, "tail", given->tail),
            .initial_site = segue_work_watch_scores(&problem->work, "initial", given->initial),
            .final_site = segue_work_watch_scores(&problem->work, "final", given->final),
            .sequence_count = problem->sequences,
            .stride = problem->stride,
            .max_length = problem->max_length,
            .has_lengths = given->lengths != NULL,
            .lengths_site = lengths_site,
        });
}

void segue_crf_load(crf_problem *problem, const segue_tensor *weights, float unit)
{
    /* The last word is for the sum of a packed batch's lengths. */
    uint64_t words = SEQUENCES_AT(problem->labels, problem->durations) +
                     (uint64_t)SEQUENCE_WORDS * problem->sequences + 1;
    problem->unit = unit;
    problem->model = segue_crf_bound_scratch(problem, 4 * words, "the tables and sequence records");
    if (!crf_ok(problem))
        return;
    /* Faults are reported in the order of their sites, and a bad length can cause others. */
    uint32_t lengths_site = watch_lengths(problem);
    problem->emission_site =
        segue_work_watch_scores(&problem->work, "emission", problem->given.emission);
    problem->start_site = segue_work_watch_scores(&problem->work, "start", problem->given.start);
    problem->end_site = segue_work_watch_scores(&problem->work, "end", problem->given.end);
    load_tables(problem, lengths_site);
    if (problem->packed)
        place_packed_sequences(problem);
    if (weights)
        load_weights(problem, weights);
    segue_work_fill(&problem->work, segue_tensor_span(problem->given.options.chunk_counts), 0);
    uint64_t means = (uint64_t)problem->sequences * segue_crf_sum_parts(problem) * problem->labels;
    if (problem->given.centre)
        problem->centre_sums = segue_crf_bound_scratch(problem, 16 * means, "the emissions' means");
}

void segue_crf_turn_weights(crf_problem *problem, segue_span kept_totals)
{
    launch_crf_keep_totals(&problem->work, segue_crf_sequence_grid(problem, problem->sequences),
                           &(crf_keep_totals_launch){
                               .records = segue_crf_records(problem),
                               .kept_totals = kept_totals,
                               .sequence_count = problem->sequences,
                               .keeps = kept_totals.bytes > 0,
                           });
}

crf_sums segue_crf_sums(crf_problem *problem, uint32_t parts)
{
    crf_sums sums = {segue_crf_bound_scratch(problem, UINT64_C(8) * problem->sequences * parts,
                                             "the sums by sequence"),
                     parts};
    segue_work_fill(&problem->work, sums.span, 0);
    return sums;
}

static void write_totals(crf_problem *problem, crf_totals_launch launch, segue_tensor *totals,
                         uint64_t first, uint32_t count)
{
    if (!totals || !crf_ok(problem))
        return;
    uint64_t bytes = segue_dtype_bytes(segue_tensor_dtype(totals));
    launch.totals = segue_span_slice(segue_tensor_span(totals), first * bytes, count * bytes);
    launch.sequence_count = count;
    launch.in_bits = problem->unit != 1.0F;
    launch.as_float64 = segue_tensor_dtype(totals) == SEGUE_FLOAT64;
    launch_crf_totals(&problem->work, segue_crf_sequence_grid(problem, count), &launch);
}

static crf_totals_launch scan_totals(const crf_problem *problem, uint32_t way)
{
    return (crf_totals_launch){.records = segue_crf_records(problem),
                               .record_words = SEQUENCE_WORDS,
                               .total_at = SEQUENCE_TOTAL(way),
                               .has_scan = true};
}

void segue_crf_write_scan_totals(crf_problem *problem, uint32_t way, segue_tensor *totals)
{
    write_totals(problem, scan_totals(problem, way), totals, 0, problem->sequences);
}

void segue_crf_write_sums(crf_problem *problem, crf_sums sums, bool as_loss, segue_tensor *totals)
{
    crf_totals_launch launch = scan_totals(problem, FORWARD);
    launch.sums = sums.span;
    launch.parts = sums.parts;
    launch.has_scan = as_loss;
    write_totals(problem, launch, totals, 0, problem->sequences);
}

void segue_crf_write_records(crf_problem *problem, segue_span records, uint32_t record_words,
                             segue_tensor *totals, uint64_t first)
{
    write_totals(
        problem,
        (crf_totals_launch){.records = records, .record_words = record_words, .has_scan = true},
        totals, first, records.bytes / 4 / record_words);
}
