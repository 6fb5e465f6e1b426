/* Record a sequence of operations once and queue it again at little cost.
 *
 * Between begin and end, operations are stored instead of run, and calls that wait, read or write
 * are refused. A recording fixes its tensors and options, not the tensors' contents: write new
 * scores or lengths into them and replay. It keeps their memory, and its working memory, alive. */
#ifndef SEGUE_RECORDING_H
#define SEGUE_RECORDING_H

#include <segue/context.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct segue_recording segue_recording;

SEGUE_API segue_status segue_recording_begin(segue_context *context);

/* Fails, and makes no recording, if an operation since segue_recording_begin failed. */
SEGUE_API segue_status segue_recording_end(segue_context *context, segue_recording **recording);

/* Queues the recorded work. Earlier replays need not have finished. */
SEGUE_API segue_status segue_recording_replay(segue_recording *recording);

/* Safe while a replay is queued. NULL is ignored. */
SEGUE_API void segue_recording_destroy(segue_recording *recording);

#ifdef __cplusplus
}
#endif
#endif
