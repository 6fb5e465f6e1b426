#include "inputs.h"

#include "arrays.h"
#include "report.h"
#include "text.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <zip.h>

static struct read_file {
    char *path;
    struct read_file *next;
} * read_files;

void remember_read(const char *path)
{
    struct read_file *file = allocate(1, sizeof *file);
    *file = (struct read_file){format_text("%s", path), read_files};
    read_files = file;
}

static bool same_file(const char *first, const char *second)
{
    struct stat one, other;
    return stat(first, &one) == 0 && stat(second, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

bool same_but_for_case(const char *first, const char *second)
{
    char *one = format_text("%s", first), *other = format_text("%s", second);
    bool same =
        strcasecmp(basename(one), basename(other)) == 0 && same_file(dirname(one), dirname(other));
    free(one);
    free(other);
    return same;
}

bool is_input_path(const char *path)
{
    for (const struct read_file *file = read_files; file; file = file->next)
        if (same_file(path, file->path) || same_but_for_case(path, file->path))
            return true;
    return false;
}

bool is_npy_path(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, ".npy") == 0;
}

static void parse(struct input *input)
{
    segue_error error;
    if (segue_npy_parse(input->file.data, input->file.bytes, &input->array, &error) != SEGUE_OK)
        fail("%s: %s", input->path, error.message);
}

static _Thread_local const struct input *volatile being_converted;

void input_check_unchanged(const struct input *input)
{
    if (mapping_has_changed(&input->file))
        fail("%s changed while it was being read", input->path);
}

/* A mapped page that cannot be read raises SIGBUS. No lock is held during a conversion, so it is
 * safe to fail from here. Any other fault recurs on return, and ends the process. */
static void on_bus_error(int number)
{
    if (being_converted) {
        input_check_unchanged(being_converted);
        fail("cannot read %s: %s", being_converted->path, strerror(EIO));
    }
    signal(number, SIG_DFL);
}

struct input input_open(const char *path)
{
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_bus_error}, NULL);
    struct input input = {.path = format_text("%s", path), .file = map_file(path)};
    remember_read(path);
    parse(&input);
    return input;
}

void input_close(struct input *input)
{
    mapping_close(&input->file);
    free(input->path);
}

void input_convert(const struct input *input, int64_t first, int64_t count, segue_dtype dtype,
                   void *values)
{
    segue_error error;
    being_converted = input;
    segue_status status = segue_npy_convert(&input->array, first, count, dtype, values, &error);
    being_converted = NULL;
    if (status != SEGUE_OK)
        fail("%s: %s", input->path, error.message);
}

void *input_values(const struct input *input, segue_dtype dtype)
{
    int64_t count = segue_shape_elements(input->array.shape);
    void *values = allocate(count, segue_dtype_bytes(dtype));
    input_convert(input, 0, count, dtype, values);
    return values;
}

void input_reject_shape(const struct input *input, const char *expected)
{
    const segue_shape *shape = &input->array.shape;
    char sizes[SEGUE_MAX_RANK * 22] = "";
    for (int axis = 0, at = 0; axis < shape->rank; axis++)
        at += snprintf(sizes + at, sizeof sizes - (size_t)at, "%s%" PRId64, axis ? ", " : "",
                       shape->size[axis]);
    fail("%s has shape [%s]; expected %s", input->path, sizes, expected);
}

struct archive archive_open(const char *path)
{
    struct archive archive = {.path = path};
    struct stat status;
    if (stat(path, &status) != 0)
        fail("cannot read %s: %s", path, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return archive;
    int code = ZIP_ER_NOZIP;
    if (S_ISREG(status.st_mode))
        archive.zip = zip_open(path, ZIP_RDONLY, &code);
    if (!archive.zip) {
        zip_error_t error;
        zip_error_init_with_code(&error, code);
        fail("%s is neither a folder nor a complete .npz file: %s", path,
             zip_error_strerror(&error));
    }
    remember_read(path);
    return archive;
}

void archive_close(struct archive *archive)
{
    if (archive->zip)
        zip_discard(archive->zip);
}

struct search {
    const struct archive *archive;
    char *wanted;
    char *found;
};

static void consider(struct search *search, const char *entry)
{
    if (!entry || strcasecmp(entry, search->wanted) != 0)
        return;
    if (search->found)
        fail("%s holds both %s and %s; keep one", search->archive->path, search->found, entry);
    search->found = format_text("%s", entry);
}

/* The entry's name as the archive spells it, to be freed; or NULL. */
static char *find_entry(const struct archive *archive, const char *name)
{
    struct search search = {archive, format_text("%s.npy", name), NULL};
    if (archive->zip) {
        for (zip_int64_t i = 0; i < zip_get_num_entries(archive->zip, 0); i++)
            consider(&search, zip_get_name(archive->zip, (zip_uint64_t)i, 0));
    } else {
        DIR *folder = opendir(archive->path);
        if (!folder)
            fail("cannot read %s: %s", archive->path, strerror(errno));
        for (const struct dirent *entry; (entry = readdir(folder));)
            consider(&search, entry->d_name);
        closedir(folder);
    }
    free(search.wanted);
    return search.found;
}

enum extent { HEADER_ONLY, WHOLE };

static struct input extract(zip_t *zip, const char *entry, const char *path, enum extent extent)
{
    enum { LONGEST_HEADER = 1 << 17 };
    zip_stat_t status;
    zip_file_t *file = zip_stat(zip, entry, 0, &status) == 0 ? zip_fopen(zip, entry, 0) : NULL;
    if (!file)
        fail("cannot read %s: %s", path, zip_strerror(zip));
    if (status.size == 0)
        fail("%s is empty", path);
    bool whole = extent == WHOLE || status.size <= LONGEST_HEADER;
    zip_uint64_t bytes = whole ? status.size : LONGEST_HEADER;
    struct input input = {.path = format_text("%s", path),
                          .file = whole ? map_scratch(status.size) : map_sparse(status.size)};
    /* libzip compares the checksum only on a read that meets the end. */
    char beyond;
    if (zip_fread(file, input.file.data, bytes) != (zip_int64_t)bytes ||
        (whole && zip_fread(file, &beyond, 1) != 0))
        fail("%s is corrupt: %s", path, zip_file_strerror(file));
    zip_fclose(file);
    mapping_touch(&input.file, bytes);
    parse(&input);
    return input;
}

bool archive_has(const struct archive *archive, const char *name)
{
    char *entry = find_entry(archive, name);
    bool found = entry != NULL;
    free(entry);
    return found;
}

static struct input open_entry(const struct archive *archive, const char *name, enum extent extent)
{
    char *entry = find_entry(archive, name);
    if (!entry)
        fail("%s has no %s.npy", archive->path, name);
    char *path = format_text("%s/%s", archive->path, entry);
    struct input input =
        archive->zip ? extract(archive->zip, entry, path, extent) : input_open(path);
    free(path);
    free(entry);
    return input;
}

bool archive_find(const struct archive *archive, const char *name, struct input *input)
{
    bool found = archive_has(archive, name);
    if (found)
        *input = archive_require(archive, name);
    return found;
}

struct input archive_require(const struct archive *archive, const char *name)
{
    /* Room is reserved for the size that the archive states, so the header must confirm that. */
    struct input header = archive_peek(archive, name);
    input_close(&header);
    return open_entry(archive, name, WHOLE);
}

struct input archive_peek(const struct archive *archive, const char *name)
{
    return open_entry(archive, name, HEADER_ONLY);
}
