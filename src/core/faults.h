/* The host's side of the fault record in faults.inc: what each site means, and reading it. */
#ifndef SEGUE_CORE_FAULTS_H
#define SEGUE_CORE_FAULTS_H

#include "src/core/queue.h"

#include <segue/tensor.h>

enum { SEGUE_MAX_SITES = 4095 };

typedef struct segue_watched {
    const char *name; /* NULL while the site is free */
    segue_shape shape;
    int64_t first_index;
} segue_watched;

typedef struct segue_site {
    segue_watched array;
    const char *problem;
    uint64_t call;       /* the number of the latest call that watched it */
    uint64_t turn;       /* when it was first watched since the record was read; 0 if it was not */
    uint64_t recordings; /* references that keep it */
} segue_site;

typedef struct segue_faults {
    segue_queue *queue;
    segue_range record;
    bool exposed;   /* a kernel may have written the record since it was read */
    uint64_t call;  /* the number of the latest call, whose sites must stay */
    uint64_t turns; /* given out so far */
    uint32_t end;   /* all sites from here on are free */
    segue_error unreported;
    segue_site sites[SEGUE_MAX_SITES];
    uint32_t words[1 + SEGUE_MAX_SITES]; /* the host's copy of the record */
} segue_faults;

/* `faults` must be zero. */
segue_status segue_faults_open(segue_faults *faults, segue_queue *queue);
void segue_faults_close(segue_faults *faults);

/* Finds or makes the sites of segue_work_watch. */
segue_status segue_faults_reserve(segue_faults *faults, segue_watched array,
                                  const char *const *problems, uint32_t count, uint32_t *first);

/* Notes that work now being queued watches the site. Earlier watches are reported first. */
void segue_faults_watch(segue_faults *faults, uint32_t site);

/* Finishes the queue, then reports the first fault since the previous report. */
segue_status segue_faults_wait(segue_faults *faults);

#endif
