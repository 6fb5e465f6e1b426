/* Edges that give each cell an equal share of the input's range plus the output's travel. A loop
 * that switches within a sliver of the range thus gets half the cells there. */
#include "src/pal/fit/steps.h"

#include <math.h>

enum { BINS = 4096, EVENING_PASSES = 4 };

/* The output travels in strides of this share of its range, so that noise adds nothing. */
static const double STRIDE = 0.05;

/* Returns the sum over the bins. */
static double count_travel(const segue_records *records, double *travel)
{
    segue_interval input = records->input;
    double total = 0, output_range = interval_width(records->output);
    for (size_t r = 0; r < records->count && output_range > 0; r++) {
        const segue_record *record = &records->list[r];
        for (int64_t from = 0, t = 1; t < record->length; t++) {
            double stride = fabs(record->output[t] - record->output[from]) / output_range;
            if (stride < STRIDE)
                continue;
            double one = (record->input[from] - input.low) / interval_width(input) * (BINS - 1);
            double other = (record->input[t] - input.low) / interval_width(input) * (BINS - 1);
            long first = lround(fmin(one, other)), last = lround(fmax(one, other));
            for (long bin = first; bin <= last; bin++)
                travel[bin] += stride / (double)(last + 1 - first);
            total += stride;
            from = t;
        }
    }
    return total;
}

/* Neighbours of unlike widths would make a smooth density look rough. */
static void even_out(double *edges, int64_t cells)
{
    for (int pass = 0; pass < EVENING_PASSES; pass++) {
        double before = edges[0];
        for (int64_t i = 1; i < cells; i++) {
            double edge = edges[i];
            edges[i] = (before + 2 * edge + edges[i + 1]) / 4;
            before = edge;
        }
    }
}

void segue_fit_place_edges(segue_work *work, const segue_records *records, segue_hysteresis *model)
{
    double *travel = segue_host_vector(work, BINS);
    if (!travel)
        return;
    double total = count_travel(records, travel), width = interval_width(records->input);
    double even = fmax(total, 1) / BINS, passed = 0;
    int64_t inside = model->cells - 2, next = 1;
    double *edges = model->edges + 1, share = (total + even * BINS) / (double)inside;
    for (int bin = 0; bin < BINS; bin++) {
        double weight = travel[bin] + even;
        for (; next < inside && (double)next * share <= passed + weight; next++)
            edges[next] = (bin + ((double)next * share - passed) / weight) / BINS;
        passed += weight;
    }
    edges[0] = 0;
    edges[inside] = 1;
    even_out(edges, inside);
    edges[-1] = -1 / (double)model->cells;
    edges[inside + 1] = 1 - edges[-1];
    for (int64_t i = 0; i <= model->cells; i++)
        model->edges[i] = records->input.low + model->edges[i] * width;
    edges[inside] = records->input.high;
}
