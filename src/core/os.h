/* Everything that the runtime asks of the operating system. */
#ifndef SEGUE_CORE_OS_H
#define SEGUE_CORE_OS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum segue_os_loader { SEGUE_OPENCL_LOADER, SEGUE_VULKAN_LOADER } segue_os_loader;
typedef void (*segue_os_function)(void);

const char *segue_os_loader_name(segue_os_loader loader);

/* These two return NULL for what is not there. */
void *segue_os_loader_open(segue_os_loader loader);
segue_os_function segue_os_loader_find(void *library, const char *name);

void segue_os_loader_close(void *library);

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

/* Readers see the old contents or the new, never a part. */
bool segue_os_replace_file(const char *path, const void *data, size_t bytes);

#endif
