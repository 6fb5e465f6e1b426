/* Small jobs that between them use every part of the public API. They check no result: a test runs
 * them on a backend that fails, or that only takes note of the kernels. */
#ifndef TESTS_TOUR_TOUR_H
#define TESTS_TOUR_TOUR_H

#include <segue/segue.h>

typedef struct tour_result {
    segue_status status; /* of the call that ended the job */
    segue_error error;
    const char *call; /* its text */
    uint64_t digest;  /* of the results, if the job was completed */
} tour_result;

typedef struct tour_params {
    segue_context *context;
    const char *folder; /* for the job's files, which it leaves there */
    segue_precision precision;
    /* Told of a call that has failed, and returns whether to make it again. May be NULL. */
    bool (*retries)(void *user, const tour_result *failure);
    void *user;
} tour_params;

typedef struct tour tour;

typedef struct tour_job {
    const char *name;
    void (*run)(tour *at);
    bool has_precision;
} tour_job;

/* The last has no name. */
extern const tour_job TOUR_JOBS[];

/* Frees all that the job made, however it ends. */
tour_result tour_run(const tour_job *job, tour_params params);

#endif
