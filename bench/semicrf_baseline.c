/* What a CPU driver has to beat: the Semi-CRF's forward scan as one thread of plain C.
 *
 *   enter[c]   = LSE over p of (closed[p] + transition[p,c])
 *   open[c,a]  = (a == 0 ? enter[c] : open[c,a-1]) + emission[t,c]
 *   closed[c]  = LSE over a of (open[c,a] + duration[a,c])
 *
 * Every inner loop is contiguous and padded to whole vectors, so that expf comes from libmvec. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { VECTOR = 8, RUNS = 5, LARGEST_SIZE = 1 << 30 };

/* -ffast-math does not allow infinities. */
#define LOG_ZERO (-1e30f)
/* Below this, the vector expf falls back to scalar code. */
#define SMALLEST_EXPONENT (-80.0f)

typedef struct model {
    size_t B, T, K, C;
    size_t ages, labels;   /* K and C, padded */
    float *emission;       /* [B,T,C] */
    float *duration;       /* [C,ages] */
    float *transition;     /* [C,labels], by the label entered */
    float *open, *aged;    /* [C,ages], swapped at each position */
    float *enter, *closed; /* [labels] */
} model;

static float log_sum_exp(const float *restrict first, const float *restrict second, size_t count)
{
    float largest = LOG_ZERO, sum = 0;
    for (size_t i = 0; i < count; i++)
        largest = fmaxf(largest, first[i] + second[i]);
    for (size_t i = 0; i < count; i++)
        sum += expf(fmaxf(first[i] + second[i] - largest, SMALLEST_EXPONENT));
    return largest + logf(sum);
}

static void age_segments(float *restrict aged, const float *restrict open, size_t ages, float enter,
                         float gain)
{
    aged[0] = enter + gain;
    for (size_t age = 1; age < ages; age++)
        aged[age] = open[age - 1] + gain;
}

static double sequence_log_z(const model *m, const float *emission)
{
    float *open = m->open, *aged = m->aged;
    for (size_t i = 0; i < m->C * m->ages; i++)
        open[i] = LOG_ZERO;
    memset(m->enter, 0, m->labels * sizeof(float));

    double log_z = 0;
    float normaliser = 0;
    for (size_t t = 0; t < m->T; t++, emission += m->C) {
        float largest = LOG_ZERO;
        for (size_t c = 0; c < m->C; c++) {
            size_t row = c * m->ages;
            age_segments(aged + row, open + row, m->ages, m->enter[c], emission[c] - normaliser);
            m->closed[c] = log_sum_exp(aged + row, m->duration + row, m->ages);
            largest = fmaxf(largest, m->closed[c]);
        }
        for (size_t c = 0; c < m->C; c++)
            m->enter[c] = log_sum_exp(m->closed, m->transition + c * m->labels, m->labels);
        log_z += normaliser;
        normaliser = largest;

        float *spare = open;
        open = aged;
        aged = spare;
    }

    float sum = 0;
    for (size_t c = 0; c < m->C; c++)
        sum += expf(m->closed[c] - normaliser);
    return log_z + normaliser + logf(sum);
}

static float *floats(size_t rows, size_t columns)
{
    float *values = calloc(rows, columns * sizeof *values);
    if (!values) {
        perror("semicrf_baseline");
        exit(1);
    }
    return values;
}

static double uniform(uint64_t *state)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (double)((*state >> 11) + 1) * 0x1p-53;
}

/* Rows of `used` normal scores, filled up to `columns` with log-zero. */
static float *normal_scores(uint64_t *state, size_t rows, size_t used, size_t columns, double scale)
{
    float *scores = floats(rows, columns);
    for (size_t i = 0; i < rows * columns; i++) {
        double radius = scale * sqrt(-2 * log(uniform(state)));
        scores[i] =
            i % columns < used ? (float)(radius * cos(2 * M_PI * uniform(state))) : LOG_ZERO;
    }
    return scores;
}

static size_t padded(size_t count)
{
    return (count + VECTOR - 1) / VECTOR * VECTOR;
}

static model random_model(const size_t shape[4])
{
    model m = {.B = shape[0], .T = shape[1], .K = shape[2], .C = shape[3]};
    uint64_t state = 1;
    m.ages = padded(m.K);
    m.labels = padded(m.C);
    m.emission = normal_scores(&state, m.B * m.T, m.C, m.C, 1);
    m.duration = normal_scores(&state, m.C, m.K, m.ages, 0.1);
    m.transition = normal_scores(&state, m.C, m.C, m.labels, 0.1);
    m.open = floats(m.C, m.ages);
    m.aged = floats(m.C, m.ages);
    m.enter = floats(1, m.labels);
    m.closed = floats(1, m.labels);
    return m;
}

static void free_model(model *m)
{
    float *owned[] = {m->emission, m->duration, m->transition, m->open,
                      m->aged,     m->enter,    m->closed};
    for (size_t i = 0; i < sizeof owned / sizeof *owned; i++)
        free(owned[i]);
}

static int parse_shape(const char *text, size_t shape[4])
{
    for (int axis = 0; axis < 4; axis++) {
        char *end;
        long size = strtol(text, &end, 10);
        if (size < 1 || size > LARGEST_SIZE || *end != (axis < 3 ? ',' : '\0'))
            return 0;
        shape[axis] = (size_t)size;
        text = end + 1;
    }
    return 1;
}

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

static int ascending(const void *first, const void *second)
{
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

int main(int argc, char **argv)
{
    size_t shape[4];
    if (argc != 2 || !parse_shape(argv[1], shape)) {
        fputs("usage: semicrf_baseline B,T,K,C\n", stderr);
        return 2;
    }
    model m = random_model(shape);
    double ms[RUNS], summed_log_z = 0;
    for (int run = 0; run < RUNS; run++) {
        double started = now_ms();
        summed_log_z = 0;
        for (size_t b = 0; b < m.B; b++)
            summed_log_z += sequence_log_z(&m, m.emission + b * m.T * m.C);
        ms[run] = now_ms() - started;
    }
    qsort(ms, RUNS, sizeof *ms, ascending);
    printf("{\"ms\": %.6g, \"logz\": %.10g}\n", ms[RUNS / 2], summed_log_z);
    free_model(&m);
    return 0;
}
