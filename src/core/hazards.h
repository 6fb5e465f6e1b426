/* Deciding which commands need a barrier, from the bytes that they read and write. */
#ifndef SEGUE_CORE_HAZARDS_H
#define SEGUE_CORE_HAZARDS_H

#include "backends/backend.h"

typedef struct segue_access {
    const segue_buffer *buffer;
    uint64_t begin, end;
    bool writes;
} segue_access;

/* What has been touched since the latest barrier. The zero value suits an idle queue. */
typedef struct segue_hazards {
    bool unknown; /* anything may have been */
    uint32_t count;
    segue_access accesses[64];
} segue_hazards;

/* Notes the command as the next in the queue, and says whether a barrier must come before it. */
bool segue_hazards_add(segue_hazards *hazards, const segue_command *command);

/* The same for work that may touch anything. */
bool segue_hazards_add_unknown(segue_hazards *hazards);

/* Call when all the work so far is known to come before whatever is next. */
void segue_hazards_clear(segue_hazards *hazards);

#endif
