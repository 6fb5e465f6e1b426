#include "inputs.h"

#include "report.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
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

static void remember_read(const char *path)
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

static bool same_but_for_case(const char *first, const char *second)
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

static void parse(struct input *input)
{
    segue_error error;
    if (segue_npy_parse(input->file.data, input->file.bytes, &input->array, &error) != SEGUE_OK)
        fail("%s: %s", input->path, error.message);
}

struct input input_open(const char *path)
{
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
    if (segue_npy_convert(&input->array, first, count, dtype, values, &error) != SEGUE_OK)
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

static struct input extract(zip_t *zip, const char *entry, const char *path)
{
    zip_stat_t status;
    zip_file_t *file = zip_stat(zip, entry, 0, &status) == 0 ? zip_fopen(zip, entry, 0) : NULL;
    if (!file)
        fail("cannot read %s: %s", path, zip_strerror(zip));
    if (status.size == 0)
        fail("%s is empty", path);
    struct input input = {.path = format_text("%s", path), .file = map_scratch(status.size)};
    /* libzip compares the checksum only on a read that meets the end. */
    char beyond;
    if (zip_fread(file, input.file.data, status.size) != (zip_int64_t)status.size ||
        zip_fread(file, &beyond, 1) != 0)
        fail("%s is corrupt: %s", path, zip_file_strerror(file));
    zip_fclose(file);
    mapping_touch(&input.file, status.size);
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

bool archive_find(const struct archive *archive, const char *name, struct input *input)
{
    char *entry = find_entry(archive, name);
    if (!entry)
        return false;
    char *path = format_text("%s/%s", archive->path, entry);
    *input = archive->zip ? extract(archive->zip, entry, path) : input_open(path);
    free(path);
    free(entry);
    return true;
}

struct input archive_require(const struct archive *archive, const char *name)
{
    struct input input;
    if (!archive_find(archive, name, &input))
        fail("%s has no %s.npy", archive->path, name);
    return input;
}
