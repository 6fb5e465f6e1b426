/* A device of any description that holds nothing and runs nothing, to see what the library would
 * ask of it. Whatever is read from it is zero, and no kernel reports a fault. */
#ifndef TESTS_DRY_BACKEND_H
#define TESTS_DRY_BACKEND_H

#include "backends/backend.h"

/* Each function may be NULL. */
typedef struct dry_params {
    segue_device_kind kind;
    segue_limits limits;
    uint64_t loop_budget; /* 0 means a GPU's */
    bool holds_data;      /* so that fills and copies are done, and kernels write zeros */
    /* If not 0, the device is then lost, which ends a job that waits for a kernel's progress. */
    uint64_t most_submissions;
    /* Stands for the trial of the tensor cores, as an nn_tensor_cores. With 0 they fail it. */
    int tensor_core_verdict;
    void (*on_recipe)(void *user, const segue_recipe *recipe); /* once for each */
    /* Of a batch too, each time it is queued. `recipe` is NULL unless it is a launch. */
    void (*on_command)(void *user, const segue_command *command, const segue_recipe *recipe);
    void (*on_submit)(void *user);
    void *user;
} dry_params;

segue_status dry_context_create(const dry_params *params, segue_context **created,
                                segue_error *error);

#endif
