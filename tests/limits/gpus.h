/* Devices that run nothing, with room for the largest calls. */
#ifndef TESTS_LIMITS_GPUS_H
#define TESTS_LIMITS_GPUS_H

#include "../dry_backend.h"

segue_context *open_large_gpu(void);

/* `params` gives the functions that watch it. */
segue_context *open_small_gpu(uint32_t units, dry_params params);

#endif
