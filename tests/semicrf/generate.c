/* With standard normal scores only the first few ages carry any weight, and a fault in the others
 * goes unseen. So emissions differ between labels by about 2 / sqrt(K), and each segment pays
 * log(K * C) for its choices, which leaves every duration, and the tail, a fair share. */
#include "problem.h"
#include "random.h"
#include "terms.h"

#include <stdlib.h>

enum { ROWS_AFTER_PACKED_BATCH = 3, PADDING_LABEL = -100 };

static void lay_out_sequences(problem *p, const int32_t *lengths, uint64_t *random)
{
    p->lengths = allocate(p->B, sizeof *p->lengths);
    p->first_row = allocate(p->B, sizeof *p->first_row);
    for (int64_t b = 0; b < p->B; b++) {
        if (lengths)
            p->lengths[b] = lengths[b];
        else
            p->lengths[b] =
                (int32_t)(p->features & RAGGED ? random_between(random, 1, p->T) : p->T);
        p->first_row[b] = p->rows;
        p->rows += p->features & PACKED ? p->lengths[b] : p->T;
    }
    if (p->features & PACKED)
        p->rows += ROWS_AFTER_PACKED_BATCH;
}

static void draw_segmentation(problem *p, uint64_t *random)
{
    p->given.labels = allocate(p->rows, sizeof(int32_t));
    p->given.boundaries = allocate(p->rows, sizeof(int32_t));
    for (int64_t row = 0; row < p->rows; row++)
        p->given.labels[row] = p->given.boundaries[row] = PADDING_LABEL;

    int64_t longest = p->features & WITH_TAIL ? 2 * p->K + 1 : p->K;
    for (int64_t b = 0; b < p->B; b++) {
        int32_t *labels = p->given.labels + p->first_row[b];
        int32_t *boundaries = p->given.boundaries + p->first_row[b];
        for (int64_t t = 0, left = 0; t < p->lengths[b]; t++, left--) {
            if (left > 0) {
                labels[t] = labels[t - 1];
                boundaries[t] = 0;
                continue;
            }
            left = random_between(random, 1, longest);
            labels[t] = (int32_t)random_between(random, 0, p->C - 1);
            /* Any value but 0 marks a boundary, and one that the labels imply needs no mark. */
            bool implied = t == 0 || labels[t] != labels[t - 1];
            boundaries[t] = (int32_t)random_between(random, implied ? 0 : 1, 2);
        }
    }
}

static float draw_score(const problem *p, enum array array, double shared, uint64_t *random)
{
    static const float forbidding[] = {-INFINITY, -1e9f, -1e8f};
    double K = (double)p->K;
    if (p->features & FORBIDDING &&
        random_chance(random, array == EMISSION ? fmin(0.1, 0.5 / K) : 0.15))
        return forbidding[random_between(random, 0, COUNT_OF(forbidding) - 1)];

    switch (array) {
    case EMISSION:
        return (float)(shared + random_normal(random) * 2 / sqrt(K));
    case DURATION:
        return (float)(random_normal(random) - log(K * (double)p->C));
    case TAIL:
        return (float)(-2 * random_uniform(random) / K);
    default:
        return (float)(random_normal(random) / 2);
    }
}

static void draw_array(problem *p, enum array array, uint64_t *random)
{
    int64_t count = array_elements(p, array);
    float *scores = p->scores[array] = allocate(count, sizeof(float));
    if (!is_by_position(array)) {
        for (int64_t i = 0; i < count; i++)
            scores[i] = draw_score(p, array, 0, random);
        return;
    }
    fill_scores(p, array, NAN);
    for (int64_t b = 0; b < p->B; b++) {
        for (int64_t t = 0; t < p->lengths[b]; t++) {
            double shared_by_labels = array == EMISSION ? random_normal(random) : 0;
            for (int64_t c = 0; c < p->C; c++)
                scores[element_at(p, b, t, c)] = draw_score(p, array, shared_by_labels, random);
        }
    }
}

static void allow_term(void *user, enum array array, int64_t index, int64_t times)
{
    (void)times;
    float *scores = ((problem *)user)->scores[array];
    if (scores && forbids(scores[index]))
        scores[index] = -1;
}

problem problem_generate(problem_spec spec)
{
    problem p = {.B = spec.B, .T = spec.T, .K = spec.K, .C = spec.C, .features = spec.features};
    if (spec.lengths)
        p.features |= RAGGED;
    uint64_t random = spec.seed;
    lay_out_sequences(&p, spec.lengths, &random);
    draw_segmentation(&p, &random);
    for (int array = 0; array < ARRAYS; array++)
        if (array <= TRANSITION || p.features & (1u << array))
            draw_array(&p, array, &random);

    p.weights = allocate(p.B, sizeof *p.weights);
    for (int64_t b = 0; b < p.B; b++) {
        double sign = b % 2 ? -1 : 1;
        p.weights[b] = p.features & WEIGHTED ? (float)(sign * (0.5 + random_uniform(&random))) : 1;
        if (p.features & FORBIDDING)
            visit_terms(&p, p.given, b, allow_term, &p);
    }
    return p;
}
