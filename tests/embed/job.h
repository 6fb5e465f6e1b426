/* A small job that makes, runs and frees tensors, a recording, weights and a graph. It asserts
 * nothing, so any thread may run it. */
#ifndef TESTS_EMBED_JOB_H
#define TESTS_EMBED_JOB_H

#include <segue/segue.h>

#define JOB_TOLERANCE 1e-4

/* The data depend on `seed`. `error` gets the summed distance from a float64 reference. */
segue_status run_job(segue_context *context, int seed, double *error);

#endif
