/* The linker's --wrap sends the library's calls here, but not those of drivers or of Criterion. */
#include "injector.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <sys/mman.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#define WRAP(type, name, parameters)                                                               \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters

static bool lacks(request what)
{
    bool refused = is_refused(what);
    if (refused)
        errno = what == DISK_SPACE ? ENOSPC : ENOMEM;
    return refused;
}

static void *held(void *block)
{
    injected.held += block != NULL;
    return block;
}

WRAP(void *, malloc, (size_t bytes))
{
    return lacks(HOST_MEMORY) ? NULL : held(__real_malloc(bytes));
}

WRAP(void *, calloc, (size_t count, size_t bytes))
{
    return lacks(HOST_MEMORY) ? NULL : held(__real_calloc(count, bytes));
}

WRAP(void *, realloc, (void *block, size_t bytes))
{
    return !block ? __wrap_malloc(bytes) : lacks(HOST_MEMORY) ? NULL : __real_realloc(block, bytes);
}

WRAP(char *, strdup, (const char *text))
{
    return lacks(HOST_MEMORY) ? NULL : held(__real_strdup(text));
}

WRAP(void, free, (void *block))
{
    injected.held -= block != NULL;
    __real_free(block);
}

WRAP(void *, mmap64, (void *address, size_t bytes, int access, int flags, int file, off_t offset))
{
    return lacks(HOST_MEMORY) ? MAP_FAILED
                              : held(__real_mmap64(address, bytes, access, flags, file, offset));
}

WRAP(int, munmap, (void *address, size_t bytes))
{
    injected.held--;
    return __real_munmap(address, bytes);
}

static int opened(int file)
{
    injected.held += file >= 0;
    return file;
}

WRAP(int, open64, (const char *path, int flags, ...))
{
    return (flags & O_CREAT) && lacks(DISK_SPACE) ? -1 : opened(__real_open64(path, flags, 0666));
}

WRAP(int, mkstemp64, (char *path))
{
    return lacks(DISK_SPACE) ? -1 : opened(__real_mkstemp64(path));
}

WRAP(int, close, (int file))
{
    injected.held--;
    return __real_close(file);
}

WRAP(ssize_t, write, (int file, const void *data, size_t bytes))
{
    return lacks(DISK_SPACE) ? -1 : __real_write(file, data, bytes);
}

/* The real one is slow. */
WRAP(int, fsync, (int file))
{
    (void)file;
    return lacks(DISK_SPACE) ? -1 : 0;
}

WRAP(int, rename, (const char *from, const char *to))
{
    return lacks(DISK_SPACE) ? -1 : __real_rename(from, to);
}

/* Training looks at the clock to decide when to wait, which would renumber the moments. */
WRAP(double, segue_os_seconds, (void))
{
    return injected.seconds += 1e-4;
}

static void *allocate_json(size_t bytes)
{
    return lacks(JSON_MEMORY) ? NULL : held(__real_malloc(bytes));
}

__attribute__((constructor)) static void wrap_jansson(void)
{
    json_set_alloc_funcs(allocate_json, __wrap_free);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
