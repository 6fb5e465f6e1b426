#include "enumerate.h"
#include "reference.h"
#include "terms.h"

void query_every_segment(problem *p)
{
    int64_t count = 0;
    for (int64_t b = 0; b < p->B; b++)
        count += p->C * p->lengths[b] * (p->lengths[b] + 1) / 2;
    resize_queries(p, count);
    for (int32_t b = 0; b < p->B; b++)
        for (int32_t label = 0; label < p->C; label++)
            for (int32_t end = 1; end <= p->lengths[b]; end++)
                for (int32_t begin = 0; begin < end; begin++)
                    p->queries[--count] = (listed_segment){b, begin, end, label};
}

bool spell_path(const problem *p, int64_t sequence, int64_t code, segmentation path)
{
    for (int64_t t = 0, row = p->first_row[sequence]; t < p->lengths[sequence]; t++, row++) {
        int64_t choices = p->C + (t > 0), digit = code % choices;
        code /= choices;
        path.boundaries[row] = digit < p->C;
        path.labels[row] = digit < p->C ? (int32_t)digit : path.labels[row - 1];
    }
    return code == 0;
}

static void add_path(const problem *p, int64_t sequence, segmentation path, double probability,
                     results *r)
{
    int64_t first = p->first_row[sequence];
    r->entropy[sequence] -= probability * log(probability);
    for (int64_t row = first; row < first + p->lengths[sequence]; row++)
        r->boundaries[row] += probability * path.boundaries[row];
    for (int64_t i = 0; i < p->query_count; i++) {
        listed_segment query = p->queries[i];
        if (query.sequence == sequence && path.boundaries[first + query.begin] &&
            path.labels[first + query.begin] == query.label &&
            segment_end(p, path, sequence, query.begin) == query.end)
            r->posteriors[i] += probability;
    }
}

static double entropy_when_scaled(const double *weights, int64_t count)
{
    double sum = 0, weighted_logs = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += weights[i];
        weighted_logs += weights[i] > 0 ? weights[i] * log(weights[i]) : 0;
    }
    return count ? log(sum) - weighted_logs / sum : 0;
}

static void enumerate_sequence(const problem *p, enum op op, int64_t b, segmentation path,
                               results *r)
{
    double all = 0, fitting = 0, best = -INFINITY;
    for (int64_t code = 0; spell_path(p, b, code, path); code++) {
        double score = reference_score(p, path, b);
        all += exp(score);
        fitting += fits(p, p->known, path, b) ? exp(score) : 0;
        best = fmax(best, score);
    }
    r->totals[b] = op == DECODE ? best : log(all);
    if (op == PARTIAL_LOSS)
        r->totals[b] = fitting > 0 ? log(all / fitting) : INFINITY;
    if (op != ENTROPY && op != POSTERIORS)
        return;

    for (int64_t code = 0; spell_path(p, b, code, path); code++) {
        double weight = exp(reference_score(p, path, b));
        if (weight > 0)
            add_path(p, b, path, weight / all, r);
    }
    r->boundary_entropy[b] = entropy_when_scaled(r->boundaries + p->first_row[b], p->lengths[b]);
    if (all == 0)
        r->entropy[b] = r->boundary_entropy[b] = -INFINITY;
}

results enumerate_run(const problem *p, enum op op)
{
    results r = {
        .totals = allocate(p->B, sizeof(double)),
        .entropy = allocate(p->B, sizeof(double)),
        .boundaries = allocate(p->rows, sizeof(double)),
        .boundary_entropy = allocate(p->B, sizeof(double)),
        .posteriors = allocate(p->query_rows, sizeof(double)),
    };
    segmentation path = {allocate(p->rows, sizeof(int32_t)), allocate(p->rows, sizeof(int32_t))};
    for (int64_t b = 0; b < p->B; b++)
        enumerate_sequence(p, op, b, path, &r);
    free(path.labels);
    free(path.boundaries);
    return r;
}
