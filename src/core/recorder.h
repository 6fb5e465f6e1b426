/* Where work goes, instead of the queue, while context->recorder is set. */
#ifndef SEGUE_CORE_RECORDER_H
#define SEGUE_CORE_RECORDER_H

#include "src/core/context.h"

typedef struct segue_recorder segue_recorder;

/* Sets the command's barrier. */
segue_status segue_recorder_add(segue_recorder *recorder, segue_command *command, double seconds);

/* These keep a block or a fault site for as long as the recording lives. */
segue_status segue_recorder_hold_block(segue_recorder *recorder, segue_block *block);
segue_status segue_recorder_hold_site(segue_recorder *recorder, uint32_t site);

/* The recorded calls share their working memory, as queued calls do through the pool.
 * Taking gives NULL if nothing spare fits. */
segue_block *segue_recorder_take_scratch(segue_recorder *recorder, uint64_t bytes,
                                         uint64_t largest);
void segue_recorder_return_scratch(segue_recorder *recorder, segue_block *list);

/* Makes segue_recording_end fail with this status and the context's present message. */
void segue_recorder_spoil(segue_recorder *recorder, segue_status status);

/* Drops the recording in progress, if there is one. */
void segue_recorder_abandon(segue_context *context);

#endif
