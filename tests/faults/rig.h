/* A real device behind a table that asks the injector first. The device and its pipelines outlast
 * each context, so that thousands of contexts are cheap. A process has one rig. */
#ifndef TESTS_FAULTS_RIG_H
#define TESTS_FAULTS_RIG_H

#include <segue/context.h>

#define RIG_SHORTAGE "the rig has no memory"
#define RIG_LOSS "the rig lost the device"

void rig_open(const char *device);
void rig_close(void);

typedef enum rig_mode {
    RIG_LIVE,
    RIG_TAPING, /* also keeps all that the host reads from the device */
    /* Runs nothing, and answers from the tape. That is far quicker, and the host cannot tell while
     * it makes the same calls. */
    RIG_PLAYING,
} rig_mode;

/* One at a time. */
segue_status rig_create_context(rig_mode mode, segue_context **context, segue_error *error);

#endif
