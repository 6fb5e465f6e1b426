/* Running the calls that give n segmentations, and checking what they give. */
#ifndef TESTS_SEMICRF_PATHS_H
#define TESTS_SEMICRF_PATHS_H

#include "compare.h"

typedef struct path_request {
    bool best; /* else samples */
    int64_t count;
    uint64_t seed;
    uint64_t working_bytes;
    bool hosted; /* all arrays by position */
} path_request;

typedef struct path_set {
    int64_t count;
    double *scores, *log_z; /* the latter only with samples */
    segmentation all;
} path_set;

typedef struct path_call {
    segue_context *context;
    path_request request;
    call inputs;
    host_array *stores;
    segue_semicrf model;
    segue_semicrf_paths outputs;
    segue_tensor *log_z;
    path_set got;
} path_call;

path_call prepare_paths(segue_context *context, const problem *p, path_request request);
segue_status queue_paths(const path_call *c);
/* Reads the outputs and frees the inputs. */
path_set finish_paths(path_call *c);
void discard_paths(path_call *c);
/* The first three, for a call that must succeed. */
path_set run_paths(segue_context *context, const problem *p, path_request request);
void path_set_free(path_set *set);

segmentation path_in(const path_set *set, const problem *p, int64_t index);
bool same_path(const problem *p, int64_t sequence, segmentation first, segmentation second);

/* Each is well formed, has -1 in its padding, and has the score that the reference gives it. */
void expect_valid_paths(segue_context *context, const problem *p, const path_set *set);

/* Between the segmentations of `set` and as many of `longer`. */
int64_t differing_rows(const problem *p, const path_set *set, const path_set *longer);

/* Every segmentation of a short sequence, by the code that spell_path takes. */
typedef struct enumeration {
    int64_t count;
    double *scores; /* -inf for those that the model or the constraints rule out */
} enumeration;

enumeration enumerate_paths(const problem *p, int64_t sequence);
int64_t path_code(const problem *p, segmentation path, int64_t sequence);

/* Lengths 8, 0, 1, 7 and 4, of which the last has no valid segmentation. */
problem enumerable_batch(int64_t K, int64_t C, unsigned features, uint64_t seed);

/* Gives `check` such batches of every kind, with and without constraints. */
typedef void batch_check(segue_context *context, const problem *p);
void check_enumerable_batches(segue_context *context, int64_t K, int64_t C, batch_check *check);

/* Labels take turns, two positions each: there are C paths if T is even, and they never meet. */
problem periodic_problem(int64_t T);

#endif
