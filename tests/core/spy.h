/* Stands between a context and its real backend, to count calls and to make them fail. */
#ifndef TESTS_CORE_SPY_H
#define TESTS_CORE_SPY_H

#include "backends/backend.h"

typedef struct spy {
    segue_backend table; /* first, so that a device leads back to its spy */
    const segue_backend *real;
    unsigned barriers;
    unsigned submits; /* that the host did not wait for at once */
    unsigned waits;   /* for the oldest submission or for all */
    unsigned most_in_flight, in_flight;
    unsigned allocations_to_refuse;
    bool refuses_saved_pipelines;
    bool device_lost;
} spy;

/* Waits, then starts counting. A process has one spy, on the context named last. */
spy *spy_on(segue_context *context);

#endif
