/* The stream of commands to a device: cut into submissions, with transfers staged.
 *
 * Commands gather until the host waits, so a short call costs one submission. Longer work is
 * submitted as it comes, and the host blocks only when SEGUE_MAX_SUBMISSIONS are unfinished. */
#ifndef SEGUE_CORE_QUEUE_H
#define SEGUE_CORE_QUEUE_H

#include "src/core/hazards.h"

/* The size of a submission or a batch. */
typedef struct segue_load {
    uint32_t commands;
    double seconds;
} segue_load;

typedef struct segue_download {
    void *to;
    segue_range from;
} segue_download;

typedef struct segue_submission {
    segue_load load;
    bool waits; /* for a semaphore */
    uint64_t staged_bytes;
    uint32_t download_count;
    segue_download downloads[2]; /* enough for a tensor and the fault flag */
} segue_submission;

typedef struct segue_queue {
    segue_device *device;
    segue_buffer *staging;
    uint64_t staging_bytes; /* of each submission's part */
    double launch_seconds;  /* the longest that one command should run, by its estimate */
    segue_hazards hazards;
    segue_submission submissions[SEGUE_MAX_SUBMISSIONS]; /* number n at n modulo their count */
    uint64_t submitted, finished;
    /* Given up, but still in an unfinished submission. */
    segue_batch *discarded_batches;
    segue_buffer *discarded_buffers;
    segue_error loss; /* once a submission has failed, why nothing more can run */
} segue_queue;

segue_status segue_queue_open(segue_queue *queue, segue_device *device);
/* Waits for all work first. */
void segue_queue_close(segue_queue *queue);

/* Whether `more` may join `load` and keep it well inside a desktop's watchdog. */
bool segue_load_fits(const segue_queue *queue, segue_load load, segue_load more);

/* Sets the command's barrier. */
segue_status segue_queue_add(segue_queue *queue, segue_command *command, double seconds);
segue_status segue_queue_add_batch(segue_queue *queue, segue_batch *batch);
/* These destroy it as soon as no submission needs it. */
void segue_queue_discard_batch(segue_queue *queue, segue_batch *batch);
void segue_queue_discard_buffer(segue_queue *queue, segue_buffer *buffer);

/* `from` may be reused on return. */
segue_status segue_queue_upload(segue_queue *queue, segue_range to, const void *from);
/* `to` is complete after the next segue_queue_finish, and never written after a failure. */
segue_status segue_queue_download(segue_queue *queue, void *to, segue_range from);

/* Makes sure that the submission being filled can take a wait for a semaphore. It has room for one.
 */
segue_status segue_queue_reserve_wait(segue_queue *queue);

/* Submitting starts the submission being filled; flushing does so unless it is empty. */
segue_status segue_queue_submit(segue_queue *queue);
segue_status segue_queue_flush(segue_queue *queue);
segue_status segue_queue_finish(segue_queue *queue);

#endif
