#include "mapping.h"

#include "report.h"
#include "text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { RESIDENT_BYTES = 32 << 20 };

struct mapping map_file(const char *path)
{
    /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        fail("cannot read %s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        fail("%s is not a regular file", path);
    if (status.st_size == 0)
        fail("%s is empty", path);
    struct mapping mapping = {
        .bytes = (size_t)status.st_size, .descriptor = descriptor, .modified = status.st_mtim};
    mapping.data = mmap(NULL, mapping.bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (mapping.data == MAP_FAILED)
        fail("cannot map %s: %s", path, strerror(errno));
    return mapping;
}

bool mapping_has_changed(const struct mapping *mapping)
{
    struct stat now;
    return mapping->descriptor >= 0 && fstat(mapping->descriptor, &now) == 0 &&
           ((size_t)now.st_size != mapping->bytes ||
            now.st_mtim.tv_sec != mapping->modified.tv_sec ||
            now.st_mtim.tv_nsec != mapping->modified.tv_nsec);
}

/* Now, as a full disk would later be a signal. A hopeless size must not fill the disk first. */
static int reserve_space(int descriptor, size_t bytes)
{
    struct statvfs disk;
    if (fstatvfs(descriptor, &disk) == 0 && disk.f_blocks && bytes / disk.f_frsize > disk.f_bavail)
        return ENOSPC;
    return posix_fallocate(descriptor, 0, (off_t)bytes);
}

static int open_nameless_file(size_t bytes)
{
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder)
        folder = "/tmp";
    char *path = format_text("%s/segue-XXXXXX", folder);
    int descriptor = mkstemp(path);
    int error = descriptor < 0 || unlink(path) != 0 ? errno : reserve_space(descriptor, bytes);
    if (error)
        fail("cannot keep %zu bytes in %s: %s; set TMPDIR to another folder", bytes, folder,
             strerror(error));
    free(path);
    return descriptor;
}

static struct mapping map_zeros(size_t bytes, int flags, int descriptor)
{
    struct mapping mapping = {.bytes = bytes ? bytes : 1, .descriptor = -1};
    mapping.data = mmap(NULL, mapping.bytes, PROT_READ | PROT_WRITE, flags, descriptor, 0);
    if (mapping.data == MAP_FAILED)
        fail("cannot map %zu bytes: %s", bytes, strerror(errno));
    return mapping;
}

/* Shared, since private pages that are given up lose their contents. */
struct mapping map_scratch(size_t bytes)
{
    if (bytes <= RESIDENT_BYTES)
        return map_zeros(bytes, MAP_SHARED | MAP_ANONYMOUS, -1);
    int descriptor = open_nameless_file(bytes);
    struct mapping mapping = map_zeros(bytes, MAP_SHARED, descriptor);
    close(descriptor);
    return mapping;
}

struct mapping map_sparse(size_t bytes)
{
    return map_zeros(bytes, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
}

void mapping_touch(struct mapping *mapping, size_t bytes)
{
    mapping->touched += bytes;
    if (mapping->touched < RESIDENT_BYTES)
        return;
    madvise(mapping->data, mapping->bytes, MADV_DONTNEED);
    mapping->touched = 0;
}

void mapping_close(struct mapping *mapping)
{
    munmap(mapping->data, mapping->bytes);
    if (mapping->descriptor >= 0)
        close(mapping->descriptor);
}
