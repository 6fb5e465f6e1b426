#include "memory.h"

#include "src/core/error.h"
#include "src/nn/lists.h"

#include <inttypes.h>
#include <string.h>

segue_status segue_pal_memory_create(segue_context *context, int64_t depth,
                                     segue_pal_memory **memory)
{
    if (memory)
        *memory = NULL;
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    segue_error *error = segue_context_message(context);
    if (!memory)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "memory is NULL");
    if (depth < 0 || depth > SEGUE_PAL_MAX_DEPTH)
        return segue_error_set(error, depth < 0 ? SEGUE_BAD_ARGUMENT : SEGUE_PAST_LIMIT,
                               "depth is %" PRId64 "; expected 0 to %d", depth,
                               SEGUE_PAL_MAX_DEPTH);
    *memory = malloc(sizeof **memory);
    if (!*memory)
        return segue_error_no_host_memory(error);
    **memory = (segue_pal_memory){context, .depth = depth};
    return SEGUE_OK;
}

void segue_pal_memory_destroy(segue_pal_memory *memory)
{
    if (!memory)
        return;
    for (size_t index = 0; index < memory->count; index++)
        segue_pal_state_destroy(memory->layers[index].state);
    free(memory->layers);
    free(memory);
}

segue_status segue_pal_memory_reset(segue_pal_memory *memory, int64_t first, int64_t count)
{
    if (!memory)
        return SEGUE_BAD_ARGUMENT;
    for (size_t index = 0; index < memory->count; index++)
        SEGUE_TRY(segue_pal_state_reset(memory->layers[index].state, first, count));
    return SEGUE_OK;
}

segue_pal_state *segue_pal_memory_find(const segue_pal_memory *memory, const char *name)
{
    for (size_t index = 0; memory && name && index < memory->count; index++)
        if (strcmp(memory->layers[index].name.text, name) == 0)
            return memory->layers[index].state;
    return NULL;
}

segue_status segue_pal_memory_adopt(segue_pal_memory *memory, const char *name,
                                    segue_pal_state *state)
{
    if (!memory)
        return SEGUE_BAD_ARGUMENT;
    segue_error *error = segue_context_message(memory->context);
    if (!name || !state)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "%s is required",
                               name ? "state" : "name");
    size_t bytes = strlen(name);
    if (bytes > SEGUE_MAX_LAYER_NAME)
        return segue_error_set(error, SEGUE_PAST_LIMIT, "the name %.40s... has more than %d bytes",
                               name, SEGUE_MAX_LAYER_NAME);
    if (segue_pal_memory_find(memory, name))
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "%s has a state already", name);
    for (size_t index = 0; index < memory->count; index++)
        if (memory->layers[index].state == state)
            return segue_error_set(error, SEGUE_BAD_ARGUMENT, "state belongs to %s already",
                                   memory->layers[index].name.text);
    pal_layer_state *layers = nn_make_room(memory->layers, memory->count, sizeof *layers);
    if (!layers)
        return segue_error_no_host_memory(error);
    memory->layers = layers;
    memcpy(layers[memory->count].name.text, name, bytes + 1);
    layers[memory->count++].state = state;
    return SEGUE_OK;
}
