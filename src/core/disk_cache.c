#include "src/core/disk_cache.h"

#include "src/core/os.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { MAX_FILE_BYTES = 256 << 20, KEY_DIGITS = 32 };

/* Listing a large folder is slow, so only one store in so many does it. */
enum { STORES_PER_WEEDING = 64 };

/* The folder may be one of the user's, whose own files may be named by their hashes too. */
#define ENDING ".segue-kernel"

static const double HOUR = 3600, YEAR = 365 * 24 * 3600.0;

static void hash_text(XXH3_state_t *state, const char *text)
{
    XXH3_128bits_update(state, text, strlen(text) + 1);
}

segue_cache_key segue_cache_key_for(const segue_device *device, const segue_recipe *recipe)
{
    const segue_kernel *kernel = recipe->kernel;
    XXH3_state_t state;
    XXH3_INITSTATE(&state);
    XXH3_128bits_reset(&state);
    hash_text(&state, device->backend->name);
    hash_text(&state, device->info.name);
    hash_text(&state, device->info.driver);
    hash_text(&state, device->compiler);
    hash_text(&state, kernel->name);
    hash_text(&state, kernel->opencl_source ? kernel->opencl_source : "");
    for (uint32_t index = 0; index < kernel->spirv_count; index++)
        XXH3_128bits_update(&state, kernel->spirv[index].words,
                            kernel->spirv[index].word_count * sizeof(uint32_t));
    for (uint32_t index = 0; index < kernel->constant_count; index++)
        hash_text(&state, kernel->constant_names[index]);
    XXH3_128bits_update(&state, recipe->constants, sizeof recipe->constants);
    XXH3_128bits_update(&state, &recipe->threads, sizeof recipe->threads);
    XXH3_128bits_update(&state, &recipe->subgroup_size, sizeof recipe->subgroup_size);
    XXH3_128bits_update(&state, &recipe->tensor_cores, sizeof recipe->tensor_cores);
    XXH128_hash_t hash = XXH3_128bits_digest(&state);
    return (segue_cache_key){hash.high64, hash.low64};
}

static char *path_of(const char *folder, segue_cache_key key)
{
    char name[KEY_DIGITS + sizeof ENDING];
    snprintf(name, sizeof name, "%016" PRIx64 "%016" PRIx64 ENDING, key.high, key.low);
    return segue_os_join_path(folder, name);
}

/* Seeded by the key, so that a whole file under the wrong name fails too. */
static uint64_t checksum_of(segue_blob blob, segue_cache_key key)
{
    return XXH3_64bits_withSeed(blob.data, blob.bytes, key.low);
}

segue_blob segue_cache_load(const char *folder, segue_cache_key key)
{
    char *path = path_of(folder, key);
    size_t file_bytes = 0;
    char *file = path ? segue_os_read_file(path, MAX_FILE_BYTES, &file_bytes) : NULL;
    free(path);
    uint64_t checksum;
    if (file && file_bytes > sizeof checksum) {
        segue_blob blob = {file, file_bytes - sizeof checksum};
        memcpy(&checksum, file + blob.bytes, sizeof checksum);
        if (checksum == checksum_of(blob, key))
            return blob;
    }
    free(file);
    return (segue_blob){0};
}

typedef struct weeding {
    double longest_idle;
    uint64_t bytes_kept;
} weeding;

static bool is_weed(void *user, segue_os_file file)
{
    weeding *pass = user;
    if (strspn(file.name, "0123456789abcdef") != KEY_DIGITS)
        return false;
    const char *ending = file.name + KEY_DIGITS;
    if (strncmp(ending, ENDING ".", strlen(ENDING ".")) == 0 &&
        strlen(ending) == strlen(ENDING ".XXXXXX"))
        return file.idle_seconds > HOUR; /* the draft of a process that was killed */
    if (strcmp(ending, ENDING) != 0)
        return false;
    if (file.idle_seconds > pass->longest_idle)
        return true;
    pass->bytes_kept += file.bytes;
    return false;
}

static void weed(const char *folder)
{
    weeding pass = {.longest_idle = 2 * YEAR};
    do {
        pass = (weeding){.longest_idle = pass.longest_idle / 2};
        segue_os_weed_folder(folder, is_weed, &pass);
    } while (pass.bytes_kept > SEGUE_CACHE_BYTES && pass.longest_idle > 60);
}

bool segue_cache_store(const char *folder, segue_cache_key key, segue_blob blob)
{
    if (key.low % STORES_PER_WEEDING == 0)
        weed(folder);
    uint64_t checksum = checksum_of(blob, key);
    char *path = path_of(folder, key), *file = malloc(blob.bytes + sizeof checksum);
    bool stored = false;
    if (path && file) {
        memcpy(file, blob.data, blob.bytes);
        memcpy(file + blob.bytes, &checksum, sizeof checksum);
        stored = segue_os_replace_file(path, file, blob.bytes + sizeof checksum);
    }
    free(file);
    free(path);
    return stored;
}
