#include "src/core/context.h"
#include "src/core/disk_cache.h"
#include "src/core/os.h"

#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

_Static_assert(sizeof(segue_recipe) == sizeof(void *) + 4 * (2 + SEGUE_MAX_CONSTANTS),
               "recipes are hashed and compared as bytes, so they must have no padding");

/* The recipe's entry, or the free one where it belongs. */
static segue_pipeline_entry *entry_for(const segue_pipelines *table, const segue_recipe *recipe)
{
    for (uint64_t probe = XXH3_64bits(recipe, sizeof *recipe);; probe++) {
        segue_pipeline_entry *entry = &table->entries[probe & (table->capacity - 1)];
        if (!entry->pipeline || memcmp(&entry->recipe, recipe, sizeof *recipe) == 0)
            return entry;
    }
}

static bool grow(segue_pipelines *table)
{
    segue_pipelines larger = {.capacity = table->capacity ? 2 * table->capacity : 8,
                              .count = table->count};
    larger.entries = calloc(larger.capacity, sizeof *larger.entries);
    if (!larger.entries)
        return false;
    for (size_t index = 0; index < table->capacity; index++)
        if (table->entries[index].pipeline)
            *entry_for(&larger, &table->entries[index].recipe) = table->entries[index];
    free(table->entries);
    *table = larger;
    return true;
}

static bool load(segue_context *context, const segue_recipe *recipe, segue_cache_key key,
                 segue_pipeline **pipeline)
{
    segue_blob saved = segue_cache_load(context->cache_folder, key);
    if (!saved.data)
        return false;
    /* A driver may refuse what it once saved. That is only a miss, not the context's error. */
    segue_error before = context->error;
    segue_status status =
        context->device->backend->pipeline_create(context->device, recipe, saved, pipeline);
    context->error = before;
    free(saved.data);
    return status == SEGUE_OK;
}

static void store(segue_context *context, segue_cache_key key, segue_pipeline *pipeline)
{
    /* Saving can cost as much as compiling, so first see that there is somewhere to put it. */
    bool writable = segue_os_prepare_folder(context->cache_folder);
    if (writable) {
        segue_blob blob = context->device->backend->pipeline_save(context->device, pipeline);
        writable = !blob.data || segue_cache_store(context->cache_folder, key, blob);
        free(blob.data);
    }
    if (!writable)
        segue_context_log(context, "cannot keep kernel %s in %s", pipeline->kernel->name,
                          context->cache_folder);
}

static segue_status build(segue_context *context, const segue_recipe *recipe,
                          segue_pipeline **pipeline)
{
    segue_cache_key key = segue_cache_key_for(context->device, recipe);
    if (context->cache_folder && load(context, recipe, key, pipeline)) {
        context->usage.cache_hits++;
        if ((*pipeline)->supersedes_saved)
            store(context, key, *pipeline);
        return SEGUE_OK;
    }
    segue_context_log(context, "compiling kernel %s", recipe->kernel->name);
    segue_status status = context->device->backend->pipeline_create(context->device, recipe,
                                                                    (segue_blob){0}, pipeline);
    if (status != SEGUE_OK) {
        segue_error cause = context->error;
        return segue_error_set(&context->error, status, "cannot build kernel %s: %s",
                               recipe->kernel->name, cause.message);
    }
    if (context->cache_folder)
        store(context, key, *pipeline);
    return SEGUE_OK;
}

segue_status segue_pipelines_find(segue_context *context, const segue_recipe *recipe,
                                  segue_pipeline **pipeline)
{
    segue_pipelines *table = &context->pipelines;
    if (2 * table->count >= table->capacity && !grow(table))
        return segue_error_no_host_memory(&context->error);
    segue_pipeline_entry *entry = entry_for(table, recipe);
    if (!entry->pipeline) {
        SEGUE_TRY(build(context, recipe, &entry->pipeline));
        entry->recipe = *recipe;
        table->count++;
        context->usage.kernels_built++;
    }
    *pipeline = entry->pipeline;
    return SEGUE_OK;
}

void segue_pipelines_close(segue_context *context)
{
    segue_pipelines *table = &context->pipelines;
    for (size_t index = 0; index < table->capacity; index++)
        if (table->entries[index].pipeline)
            context->device->backend->pipeline_destroy(context->device,
                                                       table->entries[index].pipeline);
    free(table->entries);
}
