/* Everything that the runtime asks of the operating system. */
#ifndef SEGUE_CORE_OS_H
#define SEGUE_CORE_OS_H

#include <segue/status.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum segue_os_loader {
    SEGUE_OPENCL_LOADER,
    SEGUE_VULKAN_LOADER,
    SEGUE_CLBLAST_LOADER
} segue_os_loader;
typedef void (*segue_os_function)(void);

const char *segue_os_loader_name(segue_os_loader loader);

/* These two return NULL for what is not there. */
void *segue_os_loader_open(segue_os_loader loader);
segue_os_function segue_os_loader_find(void *library, const char *name);

void segue_os_loader_close(void *library);

/* One lock for the process, held while drivers start. PoCL shows a second thread its devices before
 * the first has set them up, and then crashes. */
void segue_os_lock_drivers(void);
void segue_os_unlock_drivers(void);

/* On a clock that never goes back. */
double segue_os_seconds(void);

uint32_t segue_os_processors(void);

/* 0 if unknown. */
uint64_t segue_os_memory_bytes(void);

/* The caller frees what these three return. NULL means failure. */
char *segue_os_join_path(const char *folder, const char *name);
char *segue_os_default_cache_folder(void);
void *segue_os_read_file(const char *path, size_t max_bytes, size_t *bytes);

/* Makes the folder and its parents, and says whether files can be written there. */
bool segue_os_prepare_folder(const char *folder);

typedef struct segue_os_file {
    const char *name;
    uint64_t bytes;
    double idle_seconds; /* since it was written or, to within a day, read */
} segue_os_file;

/* Shows `removes` each regular file in the folder, and removes those for which it returns true. */
void segue_os_weed_folder(const char *folder, bool (*removes)(void *user, segue_os_file file),
                          void *user);

typedef enum segue_os_entry { SEGUE_OS_NOTHING, SEGUE_OS_FOLDER, SEGUE_OS_FILE } segue_os_entry;

/* What is at the path. Whatever cannot be looked at counts as a file, which then fails to open. */
segue_os_entry segue_os_look(const char *path);

/* A whole file, read-only. `data` is NULL if it is empty. */
typedef struct segue_os_mapping {
    const unsigned char *data;
    size_t bytes;
} segue_os_mapping;

segue_status segue_os_map(const char *path, segue_os_mapping *mapping, segue_error *error);
void segue_os_unmap(segue_os_mapping mapping);

/* Readers see the old contents or the new, never a part. For caches: it may not outlive a crash. */
bool segue_os_replace_file(const char *path, const void *data, size_t bytes);

/* A file that is written beside `path`, to replace it when it is whole and on the disk. */
typedef struct segue_os_draft {
    const char *path;
    char *own_path;
    int file;
} segue_os_draft;

segue_status segue_os_draft_begin(const char *path, segue_os_draft *draft, segue_error *error);
segue_status segue_os_draft_append(segue_os_draft *draft, const void *data, size_t bytes,
                                   segue_error *error);

/* Ends a draft that began: publishes it if `status` is SEGUE_OK, and otherwise removes it and
 * returns `status`. */
segue_status segue_os_draft_end(segue_os_draft *draft, segue_status status, segue_error *error);

#endif
