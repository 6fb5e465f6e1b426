/* Each length law's first durations and tail: a smoothed histogram of its segments' lengths. */
#include "priors.h"

#include <math.h>
#include <stdlib.h>

typedef struct length_sample {
    int32_t law;
    bool is_whole; /* otherwise the segment is at least this long */
    double steps;
} length_sample;

static int compare_samples(const void *first, const void *second)
{
    const length_sample *a = first, *b = second;
    if (a->law != b->law)
        return a->law - b->law;
    return a->is_whole != b->is_whole ? b->is_whole - a->is_whole
                                      : (a->steps > b->steps) - (a->steps < b->steps);
}

/* Sorted by law, with each law's whole segments first and ascending. A law of -1 ends the list. */
static length_sample *take_samples(const segue_segmenter *model, const segment_targets *targets)
{
    const int64_t count = targets->firsts[targets->record_count];
    length_sample *samples = malloc((count + 1) * sizeof *samples);
    if (!samples)
        return NULL;
    for (int64_t record = 0; record < targets->record_count; record++)
        for (int64_t index = targets->firsts[record]; index < targets->firsts[record + 1];
             index++) {
            const segment_target *target = &targets->list[index];
            const bool is_closed =
                index + 1 < targets->firsts[record + 1]
                    ? !target[1].is_open
                    : model->config.whole_ends && target->end == targets->records[record].length;
            samples[index] =
                (length_sample){model->grammar.class_list[target->class_id].length_law,
                                is_closed && !target->is_open,
                                (double)(target->end - target->begin) / model->grammar.stride};
        }
    qsort(samples, count, sizeof *samples, compare_samples);
    samples[count] = (length_sample){.law = -1};
    return samples;
}

typedef struct law_samples {
    const length_sample *list;
    int64_t whole, count;
} law_samples;

/* `rest` moves past them. */
static law_samples next_law(const length_sample **rest, int32_t law)
{
    law_samples own = {*rest, 0, 0};
    for (; (*rest)->law == law; ++*rest, own.count++)
        own.whole += (*rest)->is_whole;
    return own;
}

static double quantile(law_samples own, double share)
{
    return own.list[(int64_t)(share * (double)(own.whole - 1))].steps;
}

segue_status segue_segment_long_length(const segue_segmenter *model, const segment_targets *targets,
                                       double share, int64_t *steps)
{
    length_sample *samples = take_samples(model, targets);
    if (!samples)
        return segue_error_no_host_memory(model->error);
    const length_sample *rest = samples;
    *steps = 1;
    for (int32_t law = 0; law < model->grammar.length_laws; law++) {
        const law_samples own = next_law(&rest, law);
        if (own.whole > 0)
            *steps = (int64_t)most(*steps, (uint64_t)ceil(quantile(own, share)));
    }
    free(samples);
    return SEGUE_OK;
}

/* The chance of ending at each step from the last row on. Cut segments count as having gone on. */
static double ending_rate(law_samples own, int64_t rows)
{
    double ended = 0, steps = 0;
    for (int64_t index = 0; index < own.count; index++)
        if (own.list[index].steps >= (double)rows) {
            ended += own.list[index].is_whole;
            steps += own.list[index].steps - (double)rows + 1;
        }
    return (ended + 1) / (steps + 1 + (double)rows);
}

/* Each length is spread as a log-normal, as wide as Silverman's rule says. The last row gets all
 * that lies beyond it. */
static void smooth_lengths(law_samples own, int64_t rows, double *mass)
{
    const double spread = log(quantile(own, 0.75) / quantile(own, 0.25)) / 1.34;
    const double width = fmax(0.9 * spread * pow((double)own.whole, -0.2), 0.02);
    for (int64_t first = 0, last; first < own.whole; first = last) {
        const double steps = own.list[first].steps;
        for (last = first; last < own.whole && own.list[last].steps == steps;)
            last++;
        double below = 0;
        for (int64_t row = 0; row < rows && below < 1; row++) {
            const double within =
                row + 1 == rows ? 1 : erfc(log(steps / ((double)row + 1.5)) / width / M_SQRT2) / 2;
            mass[row] += (within - below) * (double)(last - first);
            below = within;
        }
    }
}

static bool may_be_short(const segment_grammar *grammar, int32_t law)
{
    for (int32_t class_id = 0; class_id < grammar->classes; class_id++)
        if (grammar->class_list[class_id].length_law == law)
            return grammar->class_list[class_id].whole_steps;
    return false;
}

segue_status segue_segment_count_lengths(segue_segmenter *model, const segment_targets *targets)
{
    const int64_t rows = duration_steps(model), laws = model->grammar.length_laws;
    length_sample *samples = take_samples(model, targets);
    double *mass = malloc(rows * sizeof *mass);
    float *durations = malloc((rows + 1) * laws * sizeof *durations);
    const bool has_memory = samples && mass && durations;
    const length_sample *rest = samples;
    for (int32_t law = 0; law < laws && has_memory; law++) {
        const law_samples own = next_law(&rest, law);
        /* Half a segment that could have any length keeps every length possible. */
        for (int64_t row = 0; row < rows; row++)
            mass[row] = 0.25 / (double)rows + (row + 1 == rows ? 0.25 : 0);
        if (own.whole > 0)
            smooth_lengths(own, rows, mass);
        const double rate = ending_rate(own, rows);
        mass[rows - 1] *= rate;
        for (int64_t row = 0; row < rows; row++)
            durations[row * laws + law] =
                row + 1 < model->grammar.least_steps && !may_be_short(&model->grammar, law)
                    ? FORBIDDEN
                    : (float)log(mass[row] / ((double)own.whole + 0.5));
        durations[rows * laws + law] = (float)log(-log1p(-rate));
    }
    segue_status status = has_memory ? segue_weights_write(model->weights, PRIOR "durations",
                                                           SEGUE_SHAPE(rows, laws), durations)
                                     : segue_error_no_host_memory(model->error);
    if (status == SEGUE_OK)
        status = segue_weights_write(model->weights, PRIOR "decays", SEGUE_SHAPE(laws),
                                     durations + rows * laws);
    free(samples);
    free(mass);
    free(durations);
    return status;
}
