/* T-Tamer's model of a log: calibrated error probabilities in bins that all nodes share, and
 * smoothed counts of a node's bin given its parent's. */
#include "src/cascade/fusion.h"
#include "src/cascade/sample.h"

#include <stdlib.h>

/* A bin's weight in another falls by a factor of e over this share of all the bins. */
static const double REACH = 0.03;

/* Answers that are less likely to be right than this are not told apart. */
static const double HOPELESS_SCORE = -3;

struct segue_chain {
    double losses[MAX_FITTED_BINS];
    int32_t *cell_bins;
    double transitions[];
};

void segue_bins_average(segue_binning binning, int32_t bins, const double *counts, double *sums)
{
    for (int32_t bin = 0; bin < bins; bin++)
        sums[bin] = counts[bin] > 0
                        ? sums[bin] / counts[bin]
                        : probability_of((bin + 0.5) / binning.bins_per_unit - binning.top);
}

void segue_bins_smooth(double *values, int32_t bins, size_t stride)
{
    double from_below[MAX_FITTED_BINS], carried = 0, spread = exp(-1 / (REACH * bins));
    for (int32_t bin = 0; bin < bins; bin++)
        from_below[bin] = carried = spread * carried + values[(size_t)bin * stride];
    carried = 0;
    for (int32_t bin = bins; bin-- > 0;) {
        double own = values[(size_t)bin * stride];
        values[(size_t)bin * stride] = from_below[bin] + carried;
        carried = spread * (carried + own);
    }
}

static void count_transition(const segue_sample *sample, const int32_t *cell_bins, int32_t node,
                             double *transition)
{
    int32_t bins = sample->bins, parent = parent_of(sample->graph, node);
    for (int64_t row = 0; row < sample->log.rows; row++) {
        int32_t from = parent == NO_NODE ? 0 : cell_bins[sample_cell(sample, row, parent)];
        transition[from * bins + cell_bins[sample_cell(sample, row, node)]]++;
    }
    for (int32_t to = 0; to < bins; to++)
        segue_bins_smooth(transition + to, bins, (size_t)bins);
    for (int32_t from = 0; from < bins; from++, transition += bins) {
        double sum = 0;
        for (int32_t to = 0; to < bins; to++)
            sum += transition[to];
        for (int32_t to = 0; to < bins; to++)
            transition[to] /= sum;
    }
}

static struct segue_chain *learn_chain(const segue_sample *sample)
{
    int32_t bins = sample->bins, nodes = sample->graph->nodes;
    size_t cells = cell_row(sample->classes, nodes, 0), square = (size_t)bins * (size_t)bins;
    struct segue_chain *chain = calloc(1, sizeof *chain + (size_t)nodes * square * sizeof(double) +
                                              cells * sizeof(int32_t));
    if (!chain)
        return NULL;
    chain->cell_bins = (int32_t *)(chain->transitions + (size_t)nodes * square);
    double range = sample->highest_score - fmax(sample->lowest_score, HOPELESS_SCORE);
    segue_binning binning = {sample->highest_score, bins / fmax(range, 1)};
    for (size_t cell = 0; cell < cells; cell++)
        chain->cell_bins[cell] = bin_of(binning, bins, sample->scores[cell]);
    double counts[MAX_FITTED_BINS] = {0};
    for (int32_t node = 0; node < nodes; node++) {
        count_transition(sample, chain->cell_bins, node,
                         chain->transitions + (size_t)node * square);
        for (int64_t row = 0; row < sample->log.rows; row++) {
            size_t cell = sample_cell(sample, row, node);
            counts[chain->cell_bins[cell]]++;
            chain->losses[chain->cell_bins[cell]] += probability_of(-sample->scores[cell]);
        }
    }
    segue_bins_average(binning, bins, counts, chain->losses);
    return chain;
}

segue_status segue_sample_make_chain(segue_sample *sample, segue_cascade_kind kind,
                                     segue_terms terms, segue_cascade **policy, segue_error *error)
{
    if (!sample->chain)
        sample->chain = learn_chain(sample);
    if (!sample->chain)
        return segue_error_no_host_memory(error);
    SEGUE_TRY(segue_sample_create_policy(sample, kind, 0, policy, error));
    segue_cascade_fill(*policy, PART_LOSSES, sample->chain->losses);
    segue_cascade_fill(*policy, PART_CELL_BINS, sample->chain->cell_bins);
    segue_status status = segue_cascade_plan(*policy, sample->chain->transitions, terms, error);
    (*policy)->info.objective = NAN;
    return segue_cascade_keep_if(status, policy);
}
