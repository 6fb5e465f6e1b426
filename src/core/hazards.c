#include "src/core/hazards.h"

#include "src/core/sizes.h"

#include <string.h>

static uint32_t list_accesses(const segue_command *command, segue_access *accesses)
{
    uint32_t range_count = command->kind == SEGUE_COMMAND_COPY ? 2 : 1, written = 1;
    uint64_t alignment = 1;
    if (command->kind == SEGUE_COMMAND_LAUNCH) {
        range_count = command->pipeline->kernel->buffer_count;
        written = command->pipeline->kernel->written_buffers;
        /* As far as a driver can tell, a kernel touches all of the aligned range that is bound. */
        alignment = SEGUE_MAX_ALIGNMENT;
    } else if (command->kind == SEGUE_COMMAND_GEMM) {
        range_count = 4;
        written = 1 << 0 | 1 << 1;
    }
    uint32_t count = 0;
    for (uint32_t index = 0; index < range_count; index++) {
        segue_range range = command->ranges[index];
        /* Staging memory is never reused before the host has waited for it. */
        if (!range.buffer->host)
            accesses[count++] = (segue_access){
                .buffer = range.buffer,
                .begin = round_down(range.offset, alignment),
                .end = range.offset + range.bytes,
                .writes = written >> index & 1,
            };
    }
    return count;
}

static bool conflicts(const segue_hazards *hazards, segue_access access)
{
    for (uint32_t index = 0; index < hazards->count; index++) {
        const segue_access *earlier = &hazards->accesses[index];
        if (earlier->buffer == access.buffer && (earlier->writes || access.writes) &&
            earlier->begin < access.end && access.begin < earlier->end)
            return true;
    }
    return false;
}

bool segue_hazards_add(segue_hazards *hazards, const segue_command *command)
{
    segue_access accesses[SEGUE_MAX_BUFFERS];
    uint32_t count = list_accesses(command, accesses);
    bool barrier = hazards->unknown || hazards->count + count > COUNT_OF(hazards->accesses);
    for (uint32_t index = 0; index < count && !barrier; index++)
        barrier = conflicts(hazards, accesses[index]);
    if (barrier)
        segue_hazards_clear(hazards);
    memcpy(&hazards->accesses[hazards->count], accesses, count * sizeof *accesses);
    hazards->count += count;
    return barrier;
}

bool segue_hazards_add_unknown(segue_hazards *hazards)
{
    bool barrier = hazards->unknown || hazards->count > 0;
    hazards->unknown = true;
    return barrier;
}

void segue_hazards_clear(segue_hazards *hazards)
{
    hazards->unknown = false;
    hazards->count = 0;
}
