/* The inside of a multi-exit transformer. */
#ifndef SEGUE_MULTI_EXIT_MODEL_H
#define SEGUE_MULTI_EXIT_MODEL_H

#include "src/core/work.h"

#include <segue/multi_exit.h>

#define MULTI_EXIT_BODY "body"
#define MULTI_EXIT_EXITS "exits"
#define MULTI_EXIT_NEW_BODY "segue" /* its architecture */

struct segue_multi_exit {
    segue_context *context;
    segue_error *error; /* the context's */
    segue_multi_exit_info info;
    char architecture[32]; /* the body's, if it came from a file */
};

/* A model with empty weights and no sizes. */
segue_status segue_multi_exit_begin(segue_context *context, uint64_t seed,
                                    segue_multi_exit **model);

/* Checks the sizes, and adds the parameters that the weights lack. */
segue_status segue_multi_exit_complete(segue_multi_exit *model);

#endif
