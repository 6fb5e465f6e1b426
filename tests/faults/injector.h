/* Numbers the moments at which the library asks for something that can be refused, refuses at a
 * chosen one, and counts what has not been given back. There is one for the process. */
#ifndef TESTS_FAULTS_INJECTOR_H
#define TESTS_FAULTS_INJECTOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum request {
    HOST_MEMORY,
    JSON_MEMORY,
    DISK_SPACE,
    /* The rest are the device's. */
    DEVICE_OBJECT, /* a buffer, a pipeline or a batch */
    COMMAND,
    SUBMISSION, /* a replay, a submit or a wait; the context does not survive its failure */
} request;

typedef enum fault {
    NO_FAULT,
    ONE_REFUSAL,
    SHORTAGE,    /* all such requests are refused, until segue's call has returned */
    LOST_DEVICE, /* all of the device's are, for good */
} fault;

enum { MAX_MOMENTS = 1 << 16 };

typedef struct injection {
    fault fault;
    size_t first_refused;
    request *survey; /* [MAX_MOMENTS] to fill in, or NULL */

    size_t moments, refusals;
    request refused; /* the first */
    long held;       /* blocks, mappings, open files and the backend's objects */
    double seconds;
} injection;

/* Assign to it to begin. */
extern injection injected;

bool is_refused(request what);

#endif
