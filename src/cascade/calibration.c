/* From a node's confidence and predicted class to the log-odds that its answer is right.
 *
 * The confidences are cut into cells of equal counts. Over the cells, the log-odds are a random
 * walk, and each class departs from them by a gentler walk of its own; the most probable ones are
 * taken. So a rare class follows its node, and a value with a special meaning, such as a service's
 * "no face found", need not keep to the order of its neighbours. */
#include "src/cascade/fusion.h"
#include "src/cascade/sample.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_ITERATIONS = 30 };
static const double LONGEST_STEP = 2, SETTLED_STEP = 1e-3;

/* Standard deviations in log-odds: of the walk's level, and of its change over all the cells. */
struct prior {
    double level, change;
};
static const struct prior NODE_PRIOR = {5, 2}, CLASS_PRIOR = {1.5, 1};

/* Counts of wrong and of right answers in each cell, as the marks number them. */
typedef double tally[2 * CELLS];

struct cells {
    int count;
    double gaps[CELLS]; /* from each to the next, as a share of the rows */
};

/* One step of Newton's method, whose system is tridiagonal. Returns its length. */
static double improve_walk(const struct cells *cells, const tally counts, struct prior prior,
                           const float *base, double *walk)
{
    double diagonal[CELLS], step[CELLS], ties[CELLS], length = 0;
    double pull = 1 / (prior.level * prior.level * cells->count);
    for (int i = 0; i < cells->count; i++) {
        double right = counts[2 * i + 1], all = counts[2 * i] + right;
        double probability = all > 0 ? probability_of(base[i] + walk[i]) : 0;
        bool last = i + 1 == cells->count;
        ties[i] = last ? 0 : 1 / (prior.change * prior.change * cells->gaps[i]);
        diagonal[i] = all * probability * (1 - probability) + pull + ties[i];
        step[i] = right - all * probability - pull * walk[i] +
                  (last ? 0 : ties[i] * (walk[i + 1] - walk[i]));
        if (i == 0)
            continue;
        double factor = ties[i - 1] / diagonal[i - 1];
        diagonal[i] += ties[i - 1] * (1 - factor);
        step[i] += ties[i - 1] * (walk[i - 1] - walk[i]) + factor * step[i - 1];
    }
    double later = 0;
    for (int i = cells->count; i-- > 0;) {
        later = step[i] = (step[i] + ties[i] * later) / diagonal[i];
        length = fmax(length, fabs(later));
    }
    for (int i = 0; i < cells->count; i++)
        walk[i] += step[i] / fmax(1, length / LONGEST_STEP);
    return length;
}

static void fit_walk(const struct cells *cells, const tally counts, struct prior prior,
                     const float *base, float *scores)
{
    double walk[CELLS] = {0};
    for (int i = 0; i < MOST_ITERATIONS; i++)
        if (improve_walk(cells, counts, prior, base, walk) < SETTLED_STEP)
            break;
    for (int i = 0; i < CELLS; i++)
        scores[i] = (float)fmax(-MAX_SCORE, fmin(base[i] + walk[i], MAX_SCORE));
}

/* Equal confidences share a cell, so there may be fewer than CELLS. Returns their number. */
static int place_cuts(const segue_sample *sample, int32_t node, double *sorted, double *cuts)
{
    int64_t rows = sample->log.rows;
    for (int64_t row = 0; row < rows; row++)
        sorted[row] = sample->log.confidences[row * sample->graph->nodes + node];
    qsort(sorted, (size_t)rows, sizeof *sorted, segue_cascade_compare);
    int count = 0;
    for (int i = 1; i < CELLS; i++)
        if (sorted[i * rows / CELLS] > (count ? cuts[count - 1] : sorted[0]))
            cuts[count++] = sorted[i * rows / CELLS];
    for (int i = count; i < CELLS - 1; i++)
        cuts[i] = INFINITY;
    return count + 1;
}

/* `tallies` has room for each group. */
static void calibrate_node(segue_sample *sample, int32_t node, double *sorted, tally *tallies)
{
    const segue_cascade_log *log = &sample->log;
    int32_t classes = sample->classes;
    double *cuts = sample->cuts + node * (CELLS - 1);
    tally whole = {0};
    struct cells cells = {.count = place_cuts(sample, node, sorted, cuts)};
    memset(tallies, 0, (size_t)(classes + 1) * sizeof *tallies);
    for (int64_t row = 0, at = node; row < log->rows; row++, at += sample->graph->nodes) {
        int mark = 2 * count_up_to(cuts, CELLS - 1, log->confidences[at]) + log->correct[at];
        sample->marks[node * log->rows + row] = (uint8_t)mark;
        whole[mark]++;
        tallies[group_of(classes, log->predictions[at])][mark]++;
    }
    for (int i = 0; i + 1 < cells.count; i++)
        cells.gaps[i] = (whole[2 * i] + whole[2 * i + 1] + whole[2 * i + 2] + whole[2 * i + 3]) /
                        (2 * (double)log->rows);
    /* The last group holds the node's own walk until the others have departed from it. */
    float *average = sample->scores + cell_row(classes, node, classes);
    fit_walk(&cells, whole, NODE_PRIOR, (const float[CELLS]){0}, average);
    for (int32_t group = 0; classes > 0 && group <= classes; group++)
        fit_walk(&cells, tallies[group], CLASS_PRIOR, average,
                 sample->scores + cell_row(classes, node, group));
    for (int64_t row = 0; row < log->rows; row++) {
        double score = sample->scores[sample_cell(sample, row, node)];
        sample->lowest_score = fmin(sample->lowest_score, score);
        sample->highest_score = fmax(sample->highest_score, score);
    }
}

segue_status segue_sample_calibrate(segue_sample *sample, segue_error *error)
{
    size_t nodes = (size_t)sample->graph->nodes, rows = (size_t)sample->log.rows;
    size_t groups = (size_t)sample->classes + 1;
    sample->cuts = malloc(nodes * (CELLS - 1) * sizeof *sample->cuts);
    sample->marks = malloc(nodes * rows);
    sample->scores = malloc(nodes * groups * CELLS * sizeof *sample->scores);
    sample->lowest_score = MAX_SCORE;
    sample->highest_score = -MAX_SCORE;
    double *sorted = malloc(rows * sizeof *sorted);
    tally *tallies = malloc(groups * sizeof *tallies);
    bool whole = sample->cuts && sample->marks && sample->scores && sorted && tallies;
    for (int32_t node = 0; whole && node < sample->graph->nodes; node++)
        calibrate_node(sample, node, sorted, tallies);
    free(sorted);
    free(tallies);
    return whole ? SEGUE_OK : segue_error_no_host_memory(error);
}
