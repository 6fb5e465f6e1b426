/* The POSIX implementation. */
#include "src/core/os.h"

#include "src/core/error.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

const char *segue_os_loader_name(segue_os_loader loader)
{
    static const char *const NAMES[] = {
        [SEGUE_OPENCL_LOADER] = "libOpenCL.so.1",
        [SEGUE_VULKAN_LOADER] = "libvulkan.so.1",
        [SEGUE_CLBLAST_LOADER] = "libclblast.so.1",
    };
    return NAMES[loader];
}

void *segue_os_loader_open(segue_os_loader loader)
{
    /* Drivers leave threads and exit handlers behind, so their code must stay mapped. */
    return dlopen(segue_os_loader_name(loader), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
}

segue_os_function segue_os_loader_find(void *library, const char *name)
{
    void *address = dlsym(library, name);
    segue_os_function function;
    memcpy(&function, &address, sizeof function);
    return function;
}

void segue_os_loader_close(void *library)
{
    if (library)
        dlclose(library);
}

static pthread_mutex_t drivers_lock = PTHREAD_MUTEX_INITIALIZER;

void segue_os_lock_drivers(void)
{
    pthread_mutex_lock(&drivers_lock);
}

void segue_os_unlock_drivers(void)
{
    pthread_mutex_unlock(&drivers_lock);
}

double segue_os_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

uint32_t segue_os_processors(void)
{
    long count = sysconf(_SC_NPROCESSORS_ONLN);
    return count > 0 ? (uint32_t)count : 1;
}

uint64_t segue_os_memory_bytes(void)
{
    long pages = sysconf(_SC_PHYS_PAGES), page_bytes = sysconf(_SC_PAGESIZE);
    return pages > 0 && page_bytes > 0 ? (uint64_t)pages * (uint64_t)page_bytes : 0;
}

static char *join(const char *first, char separator, const char *second)
{
    size_t bytes = strlen(first) + strlen(second) + 2;
    char *joined = malloc(bytes);
    if (joined)
        snprintf(joined, bytes, "%s%c%s", first, separator, second);
    return joined;
}

char *segue_os_join_path(const char *folder, const char *name)
{
    return join(folder, '/', name);
}

char *segue_os_default_cache_folder(void)
{
    const char *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (caches && caches[0] == '/')
        return segue_os_join_path(caches, "segue");
    return home && home[0] ? segue_os_join_path(home, ".cache/segue") : NULL;
}

/* Moves all of `bytes`, through read() into `to` or through write() out of `from`. */
static bool transfer(int file, char *to, const char *from, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t moved =
            to ? read(file, to + done, bytes - done) : write(file, from + done, bytes - done);
        if (moved <= 0)
            return false;
        done += (size_t)moved;
    }
    return true;
}

void *segue_os_read_file(const char *path, size_t max_bytes, size_t *bytes)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return NULL;
    char *data = NULL;
    struct stat facts;
    if (fstat(file, &facts) == 0 && facts.st_size > 0 && (uint64_t)facts.st_size <= max_bytes) {
        *bytes = (size_t)facts.st_size;
        data = malloc(*bytes);
    }
    if (data && !transfer(file, data, NULL, *bytes)) {
        free(data);
        data = NULL;
    }
    close(file);
    return data;
}

bool segue_os_prepare_folder(const char *folder)
{
    char *path = segue_os_join_path(folder, "");
    if (!path)
        return false;
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    bool writable = access(path, W_OK) == 0;
    free(path);
    return writable;
}

void segue_os_weed_folder(const char *folder, bool (*removes)(void *user, segue_os_file file),
                          void *user)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct stat facts;
        if (fstatat(dirfd(listing), entry->d_name, &facts, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(facts.st_mode))
            continue;
        time_t used = facts.st_atime > facts.st_mtime ? facts.st_atime : facts.st_mtime;
        segue_os_file file = {entry->d_name, (uint64_t)facts.st_size, difftime(time(NULL), used)};
        if (removes(user, file))
            unlinkat(dirfd(listing), entry->d_name, 0);
    }
    closedir(listing);
}

segue_os_entry segue_os_look(const char *path)
{
    struct stat facts;
    if (stat(path, &facts) != 0)
        return errno == ENOENT || errno == ENOTDIR ? SEGUE_OS_NOTHING : SEGUE_OS_FILE;
    return S_ISDIR(facts.st_mode) ? SEGUE_OS_FOLDER : SEGUE_OS_FILE;
}

static segue_status cannot(const char *verb, const char *path, int number, segue_error *error)
{
    char reason[128] = "";
    strerror_r(number, reason, sizeof reason);
    return segue_error_set(error, number == ENOMEM ? SEGUE_OUT_OF_MEMORY : SEGUE_BAD_FILE,
                           "cannot %s %s: %s", verb, path, reason);
}

static segue_status check_regular(const char *verb, const char *path, const struct stat *facts,
                                  segue_error *error)
{
    if (S_ISREG(facts->st_mode))
        return SEGUE_OK;
    return segue_error_set(error, SEGUE_BAD_FILE, "cannot %s %s: it is %s", verb, path,
                           S_ISDIR(facts->st_mode) ? "a folder" : "not a regular file");
}

static segue_status map_open_file(int file, const char *path, segue_os_mapping *mapping,
                                  segue_error *error)
{
    struct stat facts;
    if (fstat(file, &facts) != 0)
        return cannot("read", path, errno, error);
    SEGUE_TRY(check_regular("read", path, &facts, error));
    if (facts.st_size == 0)
        return SEGUE_OK;
    void *data = mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (data == MAP_FAILED)
        return cannot("read", path, errno, error);
    *mapping = (segue_os_mapping){data, (size_t)facts.st_size};
    return SEGUE_OK;
}

segue_status segue_os_map(const char *path, segue_os_mapping *mapping, segue_error *error)
{
    *mapping = (segue_os_mapping){0};
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return cannot("read", path, errno, error);
    segue_status status = map_open_file(file, path, mapping, error);
    close(file);
    return status;
}

void segue_os_unmap(segue_os_mapping mapping)
{
    if (mapping.data)
        munmap((void *)mapping.data, mapping.bytes);
}

bool segue_os_replace_file(const char *path, const void *data, size_t bytes)
{
    char *draft = join(path, '.', "XXXXXX");
    int file = draft ? mkstemp(draft) : -1;
    bool replaced = false;
    if (file >= 0) {
        bool written = transfer(file, NULL, data, bytes);
        replaced = close(file) == 0 && written && rename(draft, path) == 0;
        if (!replaced)
            unlink(draft);
    }
    free(draft);
    return replaced;
}

segue_status segue_os_draft_begin(const char *path, segue_os_draft *draft, segue_error *error)
{
    /* Renaming would replace a pipe or a device. */
    struct stat facts;
    if (stat(path, &facts) == 0)
        SEGUE_TRY(check_regular("write", path, &facts, error));
    /* Not mkstemp, whose file only its owner could read. */
    for (unsigned attempt = 0;; attempt++) {
        char suffix[48];
        snprintf(suffix, sizeof suffix, "%ld-%u.part", (long)getpid(), attempt);
        char *own_path = join(path, '.', suffix);
        if (!own_path)
            return segue_error_no_host_memory(error);
        int file = open(own_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), number = errno;
        if (file >= 0) {
            *draft = (segue_os_draft){path, own_path, file};
            return SEGUE_OK;
        }
        free(own_path);
        if (number != EEXIST)
            return cannot("write", path, number, error);
    }
}

segue_status segue_os_draft_append(segue_os_draft *draft, const void *data, size_t bytes,
                                   segue_error *error)
{
    return transfer(draft->file, NULL, data, bytes) ? SEGUE_OK
                                                    : cannot("write", draft->path, errno, error);
}

/* Makes a renaming last. Not every file system can, and the file is whole either way. */
static void sync_folder(const char *path)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

segue_status segue_os_draft_end(segue_os_draft *draft, segue_status status, segue_error *error)
{
    if (status == SEGUE_OK && fsync(draft->file) != 0)
        status = cannot("write", draft->path, errno, error);
    bool closed = close(draft->file) == 0;
    if (status == SEGUE_OK && (!closed || rename(draft->own_path, draft->path) != 0))
        status = cannot("write", draft->path, errno, error);
    if (status == SEGUE_OK)
        sync_folder(dirname(draft->own_path));
    else
        unlink(draft->own_path);
    free(draft->own_path);
    return status;
}
