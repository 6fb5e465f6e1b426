/* Running a network over any number of samples. Many batches are queued between two waits. */
#ifndef SEGUE_MULTI_EXIT_RUNNER_H
#define SEGUE_MULTI_EXIT_RUNNER_H

#include "network.h"

enum { MAX_ROUND_BATCHES = 32 };

/* What a network writes for a batch, [rows, width], and its copies for a round, one below another.
 */
typedef struct exit_store {
    segue_tensor *batch, *round;
} exit_store;

/* The same for all the networks that samples go through. */
typedef struct exit_plan {
    const segue_multi_exit *model;
    segue_precision precision;
    exit_batch batch;
    segue_dtype dtype; /* of a batch's output, [planes, samples, width] */
    int64_t planes, width;
    int64_t round_batches;
} exit_plan;

/* Fills in a plan that has its model and output. `batching` is the caller's, unchecked. */
segue_status segue_exit_complete_plan(exit_plan *plan, segue_multi_exit_batching batching);

/* Close it even after a failure. */
segue_status segue_exit_store_open(exit_store *store, const exit_plan *plan, segue_dtype dtype,
                                   int64_t rows, int64_t width);
void segue_exit_store_close(exit_store *store);

typedef struct exit_runner {
    exit_network network;
    int64_t round_batches;
    /* A round's batches and outputs, on the device and on the host. */
    segue_tensor *inputs;
    exit_store output;
    int32_t *host_inputs;
    char *host_outputs;
    /* What stays on the device for a later network, if not NULL. */
    const exit_store *hidden, *memory;
    /* The last round: how many samples came before each of its batches, and after the last. */
    int64_t batches, firsts[MAX_ROUND_BATCHES + 1];
} exit_runner;

/* `from` may be NULL. Close the runner even after a failure. */
segue_status segue_exit_runner_open(exit_runner *runner, const exit_plan *plan,
                                    const exit_handover *from);
void segue_exit_runner_close(exit_runner *runner);

/* Makes a value of [samples, width] elements a plane of the output. A failure is the graph's. */
void segue_exit_runner_output(exit_runner *runner, int64_t plane, segue_value *value);

/* Takes a round off the front of `samples`, which have been checked, and waits for its outputs. */
segue_status segue_exit_run_round(exit_runner *runner, segue_multi_exit_samples *samples);

static inline const void *exit_round_output(const exit_runner *runner, int64_t batch)
{
    return runner->host_outputs + batch * segue_tensor_bytes(runner->output.batch);
}

/* Gets the round that began with the sample `first`. */
typedef segue_status exit_receiver(void *user, const exit_runner *runner, int64_t first);

/* All the rounds. */
segue_status segue_exit_run(exit_runner *runner, const segue_multi_exit_samples *samples,
                            exit_receiver *receive, void *user);

#endif
