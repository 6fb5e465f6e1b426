/* The targets of failure prediction, and the accuracy, calibration and EEFP score of each exit. */
#include "src/early_exit/scores.h"

#include "src/core/error.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { ECE_BINS = 15 };

void segue_exit_mark_targets(const bool *correct, int64_t samples, int64_t exits, bool *targets)
{
    for (int64_t sample = 0; sample < samples; sample++) {
        bool later_is_right = false;
        for (int64_t at = (sample + 1) * exits; at-- > sample * exits;) {
            bool is_right = correct[at];
            targets[at] = is_right || !later_is_right;
            later_is_right |= is_right;
        }
    }
}

static void mark_correct(const segue_exit_log *log, bool *correct)
{
    for (int64_t sample = 0; sample < log->samples; sample++)
        for (int64_t exit = 0; exit < log->exits; exit++)
            *correct++ =
                top_class(logits_of(log, sample, exit), log->classes) == log->labels[sample];
}

segue_status segue_exit_targets(const segue_exit_log *log, bool *targets, segue_error *error)
{
    SEGUE_TRY(segue_exit_log_check(log, error));
    if (!targets)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "targets is NULL");
    mark_correct(log, targets);
    segue_exit_mark_targets(targets, log->samples, log->exits, targets);
    return SEGUE_OK;
}

struct ranked {
    double score;
    bool target;
};

static int compare_ranked(const void *first, const void *second)
{
    const struct ranked *a = first, *b = second;
    return (a->score > b->score) - (a->score < b->score);
}

segue_status segue_exit_auroc(const double *scores, const bool *targets, int64_t count,
                              int64_t stride, double *auroc, segue_error *error)
{
    struct ranked *ranked = malloc((size_t)count * sizeof *ranked);
    if (!ranked)
        return segue_error_no_host_memory(error);
    for (int64_t i = 0; i < count; i++)
        ranked[i] = (struct ranked){scores[i * stride], targets[i * stride]};
    qsort(ranked, (size_t)count, sizeof *ranked, compare_ranked);
    int64_t negatives = 0, half_wins = 0;
    for (int64_t first = 0, end = 0; first < count; first = end) {
        int64_t tied[2] = {0, 0};
        for (; end < count && ranked[end].score == ranked[first].score; end++)
            tied[ranked[end].target]++;
        half_wins += tied[true] * (2 * negatives + tied[false]);
        negatives += tied[false];
    }
    free(ranked);
    int64_t pairs = negatives * (count - negatives);
    *auroc = pairs ? (double)half_wins / (double)(2 * pairs) : NAN;
    return SEGUE_OK;
}

/* The sum is in fixed point, so that rows which differ only in their order tie exactly. */
static double top_probability(const float *logits, int64_t classes, double temperature)
{
    const double UNIT = 0x1p40, largest = logits[top_class(logits, classes)];
    int64_t high = 0, low = 0;
    for (int64_t c = 0; c < classes; c++) {
        double units = UNIT * exp((logits[c] - largest) / temperature);
        int64_t whole = (int64_t)units;
        high += whole;
        low += (int64_t)(UNIT * (units - (double)whole));
    }
    return UNIT / ((double)high + (double)low / UNIT);
}

/* Scores each exit, in arrays of [samples, exits]. */
static segue_status score_exits(const segue_exit_log *log, const double *temperatures,
                                double *confidences, bool *marks, segue_exit_scores *scores,
                                segue_error *error)
{
    mark_correct(log, marks);
    for (int64_t exit = 0; exit < log->exits; exit++) {
        double gaps[ECE_BINS] = {0}, right = 0, gap = 0;
        for (int64_t sample = 0, at = exit; sample < log->samples; sample++, at += log->exits) {
            confidences[at] = top_probability(logits_of(log, sample, exit), log->classes,
                                              temperatures ? temperatures[exit] : 1);
            gaps[(int)ceil(confidences[at] * ECE_BINS) - 1] += confidences[at] - marks[at];
            right += marks[at];
        }
        for (int bin = 0; bin < ECE_BINS; bin++)
            gap += fabs(gaps[bin]);
        scores[exit].accuracy = right / (double)log->samples;
        scores[exit].ece = gap / (double)log->samples;
    }
    segue_exit_mark_targets(marks, log->samples, log->exits, marks);
    for (int64_t exit = 0; exit < log->exits; exit++)
        SEGUE_TRY(segue_exit_auroc(confidences + exit, marks + exit, log->samples, log->exits,
                                   &scores[exit].eefp, error));
    return SEGUE_OK;
}

segue_status segue_exit_score(const segue_exit_log *log, const double *temperatures,
                              segue_exit_scores *scores, segue_error *error)
{
    SEGUE_TRY(segue_exit_log_check(log, error));
    if (!scores)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "scores is NULL");
    for (int64_t exit = 0; temperatures && exit < log->exits; exit++)
        if (!(isfinite(temperatures[exit]) && temperatures[exit] > 0))
            return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                                   "temperatures[%" PRId64 "] is %g; expected a number above 0",
                                   exit, temperatures[exit]);
    size_t count = (size_t)(log->samples * log->exits);
    double *confidences = calloc(count, sizeof *confidences);
    bool *marks = calloc(count, sizeof *marks);
    segue_status status = confidences && marks
                              ? score_exits(log, temperatures, confidences, marks, scores, error)
                              : segue_error_no_host_memory(error);
    free(confidences);
    free(marks);
    return status;
}
