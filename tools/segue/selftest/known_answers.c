#include "known_answers.h"

#include "arrays.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A segmentation's score is the sum of its terms: `times` the score at `index` in `array`. */
struct term {
    enum score_array array;
    int64_t index, times;
};

enum { TERMS_PER_POSITION = 7 };

struct enumeration {
    const struct synthetic *synthetic;
    struct known_answers *answers;
    int64_t sequence;
    struct term terms[MAX_ENUMERATED_LENGTH * TERMS_PER_POSITION];
    int term_count;
    int32_t labels[MAX_ENUMERATED_LENGTH];
    int32_t ends[MAX_ENUMERATED_LENGTH]; /* of the segment that begins there, or 0 */
    void (*visit)(struct enumeration *walk, double score);
    double total_weight;
};

static struct known_answers new_answers(struct sizes sizes)
{
    return (struct known_answers){
        .log_z = allocate(sizes.batch, sizeof(double)),
        .best_score = allocate(sizes.batch, sizeof(double)),
        .best_labels = allocate(sizes.batch * sizes.length, sizeof(int32_t)),
        .entropy = allocate(sizes.batch, sizeof(double)),
        .best_ends = allocate(sizes.batch * sizes.length, sizeof(int32_t)),
        .best_posteriors = allocate(sizes.batch * sizes.length, sizeof(double)),
        .boundaries = allocate(sizes.batch * sizes.length, sizeof(double)),
        .ranked_scores = allocate(sizes.batch * RANKS, sizeof(double)),
    };
}

static double *new_gradient(const struct synthetic *synthetic, enum score_array array)
{
    return allocate(segue_shape_elements(synthetic_shape(synthetic, array)), sizeof(double));
}

static void add_term(struct enumeration *walk, enum score_array array, int64_t index, int64_t times)
{
    if (walk->synthetic->scores[array])
        walk->terms[walk->term_count++] = (struct term){array, index, times};
}

static void add_segment(struct enumeration *walk, int64_t begin, int64_t end, int32_t label)
{
    struct sizes sizes = walk->synthetic->sizes;
    int64_t labels = sizes.labels, length = end - begin;
    int64_t age = (length < sizes.durations ? length : sizes.durations) - 1;
    int64_t origin = walk->sequence * sizes.length * labels + label;
    for (int64_t t = begin; t < end; t++) {
        walk->labels[t] = label;
        walk->ends[t] = t == begin ? (int32_t)end : 0;
        add_term(walk, EMISSION, origin + t * labels, 1);
    }
    add_term(walk, START, origin + begin * labels, 1);
    add_term(walk, END, origin + (end - 1) * labels, 1);
    add_term(walk, DURATION, age * labels + label, 1);
    if (length > sizes.durations)
        add_term(walk, TAIL, label, length - sizes.durations);
    int64_t table = walk->synthetic->dense ? age : 0;
    if (begin == 0)
        add_term(walk, INITIAL, label, 1);
    else
        add_term(walk, TRANSITION, (table * labels + walk->labels[begin - 1]) * labels + label, 1);
    if (end == sizes.length)
        add_term(walk, FINAL, label, 1);
}

static double sum_terms(const struct enumeration *walk)
{
    double score = 0;
    for (const struct term *term = walk->terms; term < walk->terms + walk->term_count; term++)
        score += (double)term->times * walk->synthetic->scores[term->array][term->index];
    return score;
}

double score_path(const struct synthetic *synthetic, int64_t sequence, const int32_t *labels,
                  const int32_t *boundaries, double *const *gradients)
{
    struct sizes sizes = synthetic->sizes;
    assert(sizes.length <= MAX_ENUMERATED_LENGTH);
    struct enumeration walk = {.synthetic = synthetic, .sequence = sequence};
    for (int64_t begin = 0, end = 1; begin < sizes.length; begin = end++) {
        if (labels[begin] < 0 || labels[begin] >= sizes.labels)
            return NAN;
        while (end < sizes.length && !boundaries[end] && labels[end] == labels[begin])
            end++;
        add_segment(&walk, begin, end, labels[begin]);
    }
    for (int i = 0; gradients && i < walk.term_count; i++)
        gradients[walk.terms[i].array][walk.terms[i].index] -= (double)walk.terms[i].times;
    return sum_terms(&walk);
}

/* Visits every way of segmenting the positions from `begin` on. */
static void extend(struct enumeration *walk, int64_t begin)
{
    const struct synthetic *synthetic = walk->synthetic;
    struct sizes sizes = synthetic->sizes;
    int term_count = walk->term_count;
    if (begin == sizes.length) {
        walk->visit(walk, sum_terms(walk));
        return;
    }
    int64_t longest = synthetic->scores[TAIL] ? sizes.length : sizes.durations;
    for (int64_t end = begin + 1; end <= sizes.length && end - begin <= longest; end++) {
        for (int32_t label = 0; label < sizes.labels; label++) {
            add_segment(walk, begin, end, label);
            extend(walk, end);
            walk->term_count = term_count;
        }
    }
}

static void add_to_totals(struct enumeration *walk, double score)
{
    int64_t length = walk->synthetic->sizes.length;
    walk->total_weight += exp(score);
    double *ranked = walk->answers->ranked_scores + walk->sequence * RANKS;
    for (int rank = RANKS - 1; rank >= 0 && score > ranked[rank]; rank--)
        ranked[rank] = rank > 0 ? fmin(score, ranked[rank - 1]) : score;
    if (score > walk->answers->best_score[walk->sequence]) {
        walk->answers->best_score[walk->sequence] = score;
        memcpy(walk->answers->best_labels + walk->sequence * length, walk->labels,
               (size_t)length * sizeof *walk->labels);
        memcpy(walk->answers->best_ends + walk->sequence * length, walk->ends,
               (size_t)length * sizeof *walk->ends);
    }
}

static void add_to_expectations(struct enumeration *walk, double score)
{
    double probability = exp(score) / walk->total_weight;
    for (const struct term *term = walk->terms; term < walk->terms + walk->term_count; term++)
        walk->answers->gradients[term->array][term->index] += (double)term->times * probability;
    struct known_answers *answers = walk->answers;
    answers->entropy[walk->sequence] -= probability * log(probability);
    int64_t length = walk->synthetic->sizes.length;
    for (int64_t t = 0, row = walk->sequence * length; t < length; t++, row++) {
        answers->boundaries[row] += walk->ends[t] ? probability : 0;
        if (walk->ends[t] == answers->best_ends[row] &&
            walk->labels[t] == answers->best_labels[row])
            answers->best_posteriors[row] += probability;
    }
}

struct known_answers answers_by_enumeration(const struct synthetic *synthetic)
{
    assert(synthetic->sizes.length <= MAX_ENUMERATED_LENGTH);
    struct known_answers answers = new_answers(synthetic->sizes);
    for (int array = 0; array < SCORE_ARRAYS; array++)
        if (synthetic->scores[array])
            answers.gradients[array] = new_gradient(synthetic, array);
    for (int64_t b = 0; b < synthetic->sizes.batch; b++) {
        struct enumeration walk = {synthetic, &answers, b, .visit = add_to_totals};
        answers.best_score[b] = -INFINITY;
        for (int rank = 0; rank < RANKS; rank++)
            answers.ranked_scores[b * RANKS + rank] = -INFINITY;
        extend(&walk, 0);
        answers.log_z[b] = log(walk.total_weight);
        walk.visit = add_to_expectations;
        extend(&walk, 0);
    }
    return answers;
}

/* A run of one label is a segment when the positions on either side have other labels. */
static void weigh_runs(struct known_answers *answers, struct sizes sizes, int64_t first_row)
{
    const int32_t *best = answers->best_labels + first_row;
    for (int64_t begin = 0, end = 0; begin < sizes.length; begin = end) {
        const double *marginals =
            answers->gradients[EMISSION] + first_row * sizes.labels + best[begin];
        double posterior = begin > 0 ? 1 - marginals[(begin - 1) * sizes.labels] : 1;
        for (; end < sizes.length && best[end] == best[begin]; end++)
            posterior *= marginals[end * sizes.labels];
        if (end < sizes.length)
            posterior *= 1 - marginals[end * sizes.labels];
        answers->best_ends[first_row + begin] = (int32_t)end;
        answers->best_posteriors[first_row + begin] = posterior;
    }
}

struct known_answers answers_by_independence(struct synthetic *synthetic)
{
    assert(synthetic->optional == INDEPENDENT_ARRAYS && !synthetic->dense);
    struct sizes sizes = synthetic->sizes;
    int64_t labels = sizes.labels;
    memset(synthetic->scores[DURATION], 0, (size_t)(sizes.durations * labels) * sizeof(float));
    memset(synthetic->scores[TAIL], 0, (size_t)labels * sizeof(float));
    memset(synthetic->scores[INITIAL], 0, (size_t)labels * sizeof(float));
    for (int64_t i = 0; i < labels * labels; i++)
        synthetic->scores[TRANSITION][i] = i / labels == i % labels ? -INFINITY : 0;

    struct known_answers answers = new_answers(sizes);
    answers.gradients[EMISSION] = new_gradient(synthetic, EMISSION);
    for (int64_t row = 0; row < sizes.batch * sizes.length; row++) {
        float *emission = synthetic->scores[EMISSION] + row * labels;
        int32_t best = 0;
        for (int32_t label = 1; label < labels; label++)
            if (emission[label] > emission[best])
                best = label;
        emission[best] += 0.01f; /* so that no rounding can make a tie */
        double weight = 0;
        for (int32_t label = 0; label < labels; label++)
            weight += exp((double)emission[label]);
        double *marginals = answers.gradients[EMISSION] + row * labels;
        answers.boundaries[row] = 1;
        for (int32_t label = 0; label < labels; label++) {
            double probability = marginals[label] = exp((double)emission[label]) / weight;
            if (row % sizes.length > 0)
                answers.boundaries[row] -= probability * marginals[label - labels];
            answers.entropy[row / sizes.length] -= probability * log(probability);
        }
        answers.log_z[row / sizes.length] += log(weight);
        answers.best_score[row / sizes.length] += emission[best];
        answers.best_labels[row] = best;
    }
    for (int64_t b = 0; b < sizes.batch; b++)
        weigh_runs(&answers, sizes, b * sizes.length);
    return answers;
}

void answers_destroy(struct known_answers *answers)
{
    free(answers->log_z);
    free(answers->best_score);
    free(answers->entropy);
    free(answers->best_labels);
    free(answers->best_ends);
    free(answers->best_posteriors);
    free(answers->boundaries);
    free(answers->ranked_scores);
    for (int array = 0; array < SCORE_ARRAYS; array++)
        free(answers->gradients[array]);
}
