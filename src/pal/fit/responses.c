/* The least squares problem, from the device's scan. The output is linear in the unknowns, so a
 * head whose measure stands for one unknown alone gives that unknown's factor in every sample. */
#include "src/core/error.h"
#include "src/core/sizes.h"
#include "src/pal/fit/steps.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Factors are of order 1, so one below this is what rounding left of 0. */
static const float NEGLIGIBLE = 1e-6f;

/* The factors that are not 0, in a linked list for each sample. Entry 0 ends a list. */
struct responses {
    struct entry {
        uint32_t next, unknown;
        float factor;
    } * entries;
    size_t count, capacity;
    uint32_t *lists;
};

static bool make_room(struct responses *responses, size_t more)
{
    if (responses->entries && responses->count + more <= responses->capacity)
        return true;
    uint64_t capacity = 2 * ((uint64_t)responses->count + more);
    struct entry *entries = capacity <= UINT32_MAX ? calloc(capacity, sizeof *entries) : NULL;
    if (!entries)
        return false;
    if (responses->entries)
        memcpy(entries, responses->entries, responses->count * sizeof *entries);
    free(responses->entries);
    responses->entries = entries;
    responses->capacity = capacity;
    return true;
}

/* Head h gets the measure in which unknown `first + h` is 1 and the others are 0. */
static void set_measures(const segue_fit_problem *problem, size_t first, segue_heads *heads)
{
    size_t cells = problem->cells;
    memset(heads->measures, 0, heads->count * cells * cells * sizeof(float));
    for (size_t i = 0; i < cells; i++)
        for (size_t j = 0; j <= i; j++) {
            const segue_form *mass = &problem->masses[cell_number(cells, i, j)];
            for (const segue_term *term = mass->terms; term < mass->terms + mass->count; term++)
                if (term->index >= first && term->index < first + heads->count)
                    heads->measures[((term->index - first) * cells + i) * cells + j] =
                        (float)term->factor;
        }
}

static bool keep_factors(struct responses *responses, const segue_heads *heads, size_t first,
                         size_t samples)
{
    for (size_t sample = 0; sample < samples; sample++) {
        if (!make_room(responses, heads->count))
            return false;
        const float *factors = heads->outputs + heads->sample_steps[sample] * heads->count;
        for (size_t head = 0; head < heads->count; head++)
            if (fabsf(factors[head]) > NEGLIGIBLE) {
                responses->entries[responses->count] = (struct entry){
                    responses->lists[sample], (uint32_t)(first + head), factors[head]};
                responses->lists[sample] = (uint32_t)responses->count++;
            }
    }
    return true;
}

static void add_sample(segue_fit_problem *problem, const struct responses *responses, double output,
                       segue_term *terms)
{
    size_t count = 0;
    terms[count++] = (segue_term){problem->normal.size - 1, 1};
    for (uint32_t at = responses->lists[problem->samples]; at; at = responses->entries[at].next)
        terms[count++] =
            (segue_term){responses->entries[at].unknown, responses->entries[at].factor};
    segue_symmetric_add_square(&problem->normal, terms, count, 1);
    for (size_t i = 0; i < count; i++)
        problem->moments[terms[i].index] += terms[i].factor * output;
    problem->squares += output * output;
    problem->samples++;
}

void segue_fit_add_samples(segue_work *work, const segue_records *records, const double *edges,
                           segue_fit_problem *problem)
{
    size_t unknowns = cells_in_plane(problem->cells);
    segue_heads heads = segue_heads_create(work, records, edges, problem->cells, unknowns);
    segue_term *terms = segue_work_host_scratch(work, (unknowns + 1) * sizeof *terms);
    struct responses responses = {
        .count = 1, .lists = segue_work_host_scratch(work, records->samples * sizeof(uint32_t))};
    if (work->status != SEGUE_OK)
        return;
    memset(responses.lists, 0, records->samples * sizeof(uint32_t));
    if (!make_room(&responses, records->samples)) {
        work->status = segue_error_no_host_memory(segue_context_message(work->context));
        return;
    }

    for (size_t first = 0; first < unknowns && work->status == SEGUE_OK; first += heads.count) {
        set_measures(problem, first, &heads);
        if (segue_heads_run(work, &heads) &&
            !keep_factors(&responses, &heads, first, records->samples))
            work->status = segue_error_no_host_memory(segue_context_message(work->context));
        segue_work_progress(work, "responses", least(first + heads.count, unknowns), unknowns);
    }

    double middle = interval_middle(records->output), range = interval_width(records->output);
    for (size_t r = 0; r < records->count && work->status == SEGUE_OK; r++)
        for (int64_t t = 0; t < records->list[r].length; t++)
            add_sample(problem, &responses,
                       range > 0 ? (records->list[r].output[t] - middle) / range : 0, terms);
    free(responses.entries);
}
