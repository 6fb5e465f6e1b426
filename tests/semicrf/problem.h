/* A Semi-CRF problem on the host, and a seeded generator of them. */
#ifndef TESTS_SEMICRF_PROBLEM_H
#define TESTS_SEMICRF_PROBLEM_H

#include "../allocate.h"

#include <math.h>
#include <segue/tensor.h>

#define COUNT_OF(list) (sizeof(list) / sizeof((list)[0]))

enum array { EMISSION, DURATION, TRANSITION, TAIL, START, END, INITIAL, FINAL, ARRAYS };

extern const char *const array_names[ARRAYS];

enum feature {
    WITH_TAIL = 1 << TAIL,
    WITH_START = 1 << START,
    WITH_END = 1 << END,
    WITH_INITIAL = 1 << INITIAL,
    WITH_FINAL = 1 << FINAL,
    BY_DURATION = 1 << 8, /* a K x C x C transition */
    CENTRED = 1 << 9,
    RAGGED = 1 << 10, /* random lengths from 1 to T */
    PACKED = 1 << 11,
    WEIGHTED = 1 << 12,     /* weights of both signs */
    FORBIDDING = 1 << 13,   /* some scores of every array forbid, but not the given segmentation */
    FIXED_LABELS = 1 << 14, /* the model's constraints; the given segmentation fits them */
    ALLOWED_SETS = 1 << 15,
    FIXED_BOUNDARIES = 1 << 16,

    ALL_ARRAYS = WITH_TAIL | WITH_START | WITH_END | WITH_INITIAL | WITH_FINAL,
    CONSTRAINED = FIXED_LABELS | ALLOWED_SETS | FIXED_BOUNDARIES,
    EVERYTHING = ALL_ARRAYS | BY_DURATION | CENTRED | RAGGED | WEIGHTED | FORBIDDING,
};

/* Each K, C and set of arrays compiles its own kernels, so tests share these where they can. */
#define SMALL_TABLES .K = 5, .C = 3
#define AWKWARD_TABLES .K = 37, .C = 17

typedef struct problem_spec {
    int64_t B, T, K, C;
    unsigned features;
    uint64_t seed;
    const int32_t *lengths; /* NULL: random if RAGGED, else T */
} problem_spec;

typedef struct segmentation {
    int32_t *labels;
    int32_t *boundaries;
} segmentation;

/* As segue_semicrf_constraints. Padding holds values that would be faults, or rule all out. */
typedef struct constraints {
    int32_t *labels, *allowed, *boundaries;
} constraints;

/* A row of a list of segments. */
typedef struct listed_segment {
    int32_t sequence, begin, end, label;
} listed_segment;

typedef struct problem {
    int64_t B, T, K, C;
    unsigned features;
    int64_t rows; /* of the arrays by position, padding included */
    int64_t *first_row;
    int32_t *lengths;
    int64_t max_length;
    float *scores[ARRAYS];   /* NULL where not given; padding is NaN */
    float *weights;          /* ones unless WEIGHTED */
    segmentation given;      /* padding is -100 */
    constraints rules;       /* the model's own */
    constraints known;       /* for the partial loss; the given segmentation fits them */
    listed_segment *queries; /* whose posteriors are asked for */
    int64_t query_rows;
    int32_t query_count; /* of the rows that are used */

    /* The two cases for which the documented accuracy is lower. */
    double large_score;
    bool never_forgets;
} problem;

/* One seed gives the same sequences padded or packed. */
problem problem_generate(problem_spec spec);
#define PROBLEM(...) problem_generate((problem_spec){__VA_ARGS__})
void problem_free(problem *p);

/* Replaces the queries with that many blank ones, all in use. */
void resize_queries(problem *p, int64_t count);

bool is_by_position(enum array array);
bool forbids(float score);

/* [B,T] or [N]. */
segue_shape position_shape(const problem *p);
segue_shape array_shape(const problem *p, enum array array);
int64_t array_elements(const problem *p, enum array array);

/* The index in an array by position. */
int64_t element_at(const problem *p, int64_t sequence, int64_t position, int64_t label);

/* The index in either form of transition, for a segment that uses that row of `duration`. */
int64_t transition_at(const problem *p, int64_t row, int64_t previous, int64_t label);

/* Sets every score of an array, padding included. */
void fill_scores(problem *p, enum array array, float score);

/* Gives all labels the same score at one position. */
void fill_position(problem *p, enum array array, int64_t sequence, int64_t position, float score);

#endif
