/* Running a network over any number of samples. Many batches are queued between two waits. */
#ifndef SEGUE_MULTI_EXIT_RUNNER_H
#define SEGUE_MULTI_EXIT_RUNNER_H

#include "network.h"

typedef struct exit_runner {
    exit_network network;
    segue_tensor *output; /* [planes, samples, width] */
    /* A round's batches and outputs, on the device and on the host. */
    int64_t round_batches;
    segue_tensor *inputs, *outputs;
    int32_t *host_inputs;
    char *host_outputs;
} exit_runner;

/* `batching` is the caller's, unchecked. Close the runner even after a failure. */
segue_status segue_exit_runner_open(exit_runner *runner, const segue_multi_exit *model,
                                    segue_multi_exit_batching batching, segue_dtype dtype,
                                    int64_t planes, int64_t width);
void segue_exit_runner_close(exit_runner *runner);

/* Makes a value of [samples, width] elements a plane of the output. A failure is the graph's. */
void segue_exit_runner_output(exit_runner *runner, int64_t plane, segue_value *value);

/* Gets the output of the batch that held `count` samples from `first` on. */
typedef void exit_receiver(void *user, const exit_runner *runner, const void *output, int64_t first,
                           int64_t count);

/* The samples have been checked. */
segue_status segue_exit_run(exit_runner *runner, const segue_multi_exit_samples *samples,
                            exit_receiver *receive, void *user);

#endif
