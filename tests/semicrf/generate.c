/* With standard normal scores only the first few ages carry any weight, and a fault in the others
 * goes unseen. So emissions differ between labels by about 2 / sqrt(K), and each segment pays
 * log(K * C) for its choices, which leaves every duration, and the tail, a fair share. */
#include "problem.h"
#include "random.h"
#include "terms.h"

#include <stdlib.h>

enum { ROWS_AFTER_PACKED_BATCH = 3, PADDING_LABEL = -100, QUERY_ROWS = 64, SPARE_QUERY_ROWS = 2 };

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

static int32_t *draw_known_labels(const problem *p, uint64_t *random)
{
    int32_t *labels = allocate(p->rows, sizeof *labels);
    for (int64_t row = 0; row < p->rows; row++) {
        if (p->given.labels[row] == PADDING_LABEL)
            labels[row] = INT32_MAX;
        else if (random_chance(random, 0.4 / (double)p->K))
            labels[row] = p->given.labels[row];
        else
            labels[row] = (int32_t)random_between(random, -3, -1);
    }
    return labels;
}

static int32_t *draw_allowed_sets(const problem *p, uint64_t *random)
{
    int32_t *allowed = allocate(p->rows * p->C, sizeof *allowed);
    for (int64_t i = 0; i < p->rows * p->C; i++) {
        int32_t given = p->given.labels[i / p->C];
        if (given != PADDING_LABEL &&
            (given == i % p->C || !random_chance(random, 0.5 / (double)p->K)))
            allowed[i] = random_chance(random, 0.5) ? 1 : -2;
    }
    return allowed;
}

/* Position 0 and padding get marks of both signs, neither of which may have an effect. */
static int32_t *draw_known_boundaries(const problem *p, uint64_t *random)
{
    int32_t *marks = allocate(p->rows, sizeof *marks);
    for (int64_t row = 0; row < p->rows; row++)
        marks[row] = row % 2 ? 1 : -1;
    for (int64_t b = 0; b < p->B; b++) {
        for (int64_t t = 0, next = 0; t < p->lengths[b]; t++) {
            int64_t mark = random_between(random, 1, 3);
            if (t == 0)
                mark -= 2;
            else if (!random_chance(random, 0.3))
                mark = 0;
            else if (t != next)
                mark = -mark;
            if (t == next)
                next = segment_end(p, p->given, b, t);
            marks[p->first_row[b] + t] = (int32_t)mark;
        }
    }
    return marks;
}

static constraints draw_constraints(const problem *p, unsigned kinds, uint64_t *random)
{
    constraints drawn = {0};
    if (kinds & FIXED_LABELS)
        drawn.labels = draw_known_labels(p, random);
    if (kinds & ALLOWED_SETS)
        drawn.allowed = draw_allowed_sets(p, random);
    if (kinds & FIXED_BOUNDARIES)
        drawn.boundaries = draw_known_boundaries(p, random);
    return drawn;
}

/* Unsorted, overlapping, and some longer than K. The rows that are not used are invalid. */
static void draw_queries(problem *p, uint64_t *random)
{
    resize_queries(p, QUERY_ROWS);
    p->query_count = 0;
    for (int i = 0; i < QUERY_ROWS - SPARE_QUERY_ROWS && p->B > 0; i++) {
        int64_t b = random_between(random, 0, p->B - 1);
        if (p->lengths[b] == 0)
            continue;
        int64_t begin = random_between(random, 0, p->lengths[b] - 1);
        int64_t end = begin + random_between(random, 1, p->K + 2);
        p->queries[p->query_count++] = (listed_segment){
            (int32_t)b, (int32_t)begin, end < p->lengths[b] ? (int32_t)end : p->lengths[b],
            (int32_t)random_between(random, 0, p->C - 1)};
    }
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
    p.rules = draw_constraints(&p, p.features, &random);
    /* Known boundaries need the kernels of boundary scores, which other models would not share. */
    bool has_boundaries = p.features & (WITH_START | WITH_END | FIXED_BOUNDARIES);
    p.known =
        draw_constraints(&p, has_boundaries ? CONSTRAINED : FIXED_LABELS | ALLOWED_SETS, &random);
    draw_queries(&p, &random);
    return p;
}
