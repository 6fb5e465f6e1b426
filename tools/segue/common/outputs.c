#include "outputs.h"

#include "device.h"
#include "inputs.h"
#include "report.h"
#include "temporaries.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void check_written(const struct output *output, bool succeeded)
{
    if (!succeeded)
        fail("cannot write %s: %s", output->path, strerror(errno));
}

static void make_folders(const char *folder)
{
    char *path = format_text("%s/", folder);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0777) == 0)
            temporaries_add(path);
        else if (errno != EEXIST)
            fail("cannot make the folder %s: %s", path, strerror(errno));
        *slash = '/';
    }
    free(path);
}

static char *make_staging(const char *folder)
{
    make_folders(folder);
    char *staging = format_text("%s/.segue-XXXXXX", folder);
    if (!mkdtemp(staging))
        fail("cannot write in %s: %s", folder, strerror(errno));
    temporaries_add(staging);
    return staging;
}

static void check_destination(const char *path)
{
    struct stat status;
    if (is_input_path(path))
        fail("%s would overwrite an input; choose another --out", path);
    if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
        fail("cannot write %s: it is a folder", path);
}

/* Takes over `path`. */
static struct output *add(struct outputs *outputs, const char *name, char *path, segue_dtype dtype,
                          segue_shape shape)
{
    assert(outputs->count < MAX_OUTPUTS);
    temporaries_lock();
    if (!outputs->staging)
        outputs->staging = make_staging(outputs->folder);
    char header[SEGUE_NPY_HEADER_BYTES];
    struct output *output = &outputs->items[outputs->count++];
    *output = (struct output){
        .name = name,
        .path = path,
        .staged_path = format_text("%s/%s.npy", outputs->staging, name),
        .dtype = dtype,
        .shape = shape,
        .header_bytes = segue_npy_header(dtype, shape, header),
    };
    check_destination(output->path);
    output->descriptor = open(output->staged_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    check_written(output, output->descriptor >= 0);
    temporaries_add(output->staged_path);
    temporaries_unlock();
    return output;
}

struct output *outputs_add(struct outputs *outputs, const char *name, segue_dtype dtype,
                           segue_shape shape)
{
    return add(outputs, name, format_text("%s/%s.npy", outputs->folder, name), dtype, shape);
}

static char *find_target(const char *path)
{
    /* Renaming would replace a pipe or a link, where the user means what is behind it. */
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (path[strlen(path) - 1] == '/' || (exists && !S_ISREG(status.st_mode)))
        fail("cannot write %s: it is not a regular file", path);
    char *target = exists ? realpath(path, NULL) : format_text("%s", path);
    if (!target)
        fail("cannot write %s: %s", path, strerror(errno));
    return target;
}

struct output *outputs_add_only(struct outputs *outputs, const char *path, segue_dtype dtype,
                                segue_shape shape)
{
    char *target = find_target(path), *folder = format_text("%s", target);
    outputs->folder = dirname(folder);
    struct output *output = add(outputs, "output", target, dtype, shape);
    outputs->folder = NULL;
    free(folder);
    return output;
}

static off_t offset_of(const struct output *output, int64_t element)
{
    return (off_t)output->header_bytes + element * (off_t)segue_dtype_bytes(output->dtype);
}

static void write_bytes(const struct output *output, off_t begin, off_t end, const char *from)
{
    for (off_t at = begin; at < end;) {
        ssize_t bytes = pwrite(output->descriptor, from + (at - begin), (size_t)(end - at), at);
        check_written(output, bytes > 0);
        at += bytes;
    }
}

void output_write(const struct output *output, int64_t first, int64_t count, const void *values)
{
    write_bytes(output, offset_of(output, first), offset_of(output, first + count), values);
}

static segue_status write_range(void *user, int64_t first, int64_t count, const void *from,
                                segue_error *error)
{
    (void)error;
    output_write(user, first, count, from);
    return SEGUE_OK;
}

static segue_status read_range(void *user, int64_t first, int64_t count, void *to,
                               segue_error *error)
{
    (void)error;
    const struct output *output = user;
    off_t begin = offset_of(output, first), end = offset_of(output, first + count);
    for (off_t at = begin; at < end;) {
        ssize_t bytes =
            pread(output->descriptor, (char *)to + (at - begin), (size_t)(end - at), at);
        if (bytes <= 0)
            fail("cannot read back %s: %s", output->path,
                 bytes ? strerror(errno) : "it ends early");
        at += bytes;
    }
    return SEGUE_OK;
}

segue_tensor *output_tensor(struct output *output, segue_context *context)
{
    return new_hosted_tensor(context, output->dtype, output->shape,
                             (segue_host_store){read_range, write_range, output});
}

static void complete(const struct output *output)
{
    char header[SEGUE_NPY_HEADER_BYTES];
    /* The header of a list is padded to the same size whatever its number of rows. */
    size_t header_bytes = segue_npy_header(output->dtype, output->shape, header);
    assert(header_bytes == output->header_bytes);
    write_bytes(output, 0, (off_t)header_bytes, header);
    off_t bytes = offset_of(output, segue_shape_elements(output->shape));
    check_written(output, ftruncate(output->descriptor, bytes) == 0);
    check_written(output, close(output->descriptor) == 0);
}

void outputs_publish(struct outputs *outputs)
{
    for (int i = 0; i < outputs->count; i++)
        complete(&outputs->items[i]);
    temporaries_lock();
    for (int i = 0; i < outputs->count; i++) {
        struct output *output = &outputs->items[i];
        check_written(output, rename(output->staged_path, output->path) == 0);
        free(output->staged_path);
        free(output->path);
    }
    rmdir(outputs->staging);
    free(outputs->staging);
    temporaries_forget();
    temporaries_unlock();
}

struct staged_file *staged_files_add(struct staged_files *files, const char *path)
{
    assert(files->count < MAX_OUTPUTS);
    char *target = find_target(path), *folder = format_text("%s", target);
    check_destination(target);
    temporaries_lock();
    struct staged_file *file = &files->items[files->count++];
    *file = (struct staged_file){.path = target, .staging = make_staging(dirname(folder))};
    file->staged_path = format_text("%s/output", file->staging);
    temporaries_add(file->staged_path);
    temporaries_unlock();
    free(folder);
    for (const struct staged_file *other = files->items; other < file; other++)
        if (same_but_for_case(other->path, target))
            fail("two outputs would both be written to %s", path);
    return file;
}

FILE *staged_stream(struct staged_file *file)
{
    temporaries_lock();
    file->stream = fopen(file->staged_path, "wx");
    if (!file->stream)
        fail("cannot write %s: %s", file->path, strerror(errno));
    temporaries_unlock();
    return file->stream;
}

void staged_files_publish(struct staged_files *files)
{
    struct staged_file *end = files->items + files->count;
    for (struct staged_file *file = files->items; file < end; file++)
        if (file->stream && (ferror(file->stream) || fclose(file->stream) != 0))
            fail("cannot write %s: %s", file->path, strerror(errno));
    temporaries_lock();
    for (struct staged_file *file = files->items; file < end; file++) {
        if (rename(file->staged_path, file->path) != 0)
            fail("cannot write %s: %s", file->path, strerror(errno));
        rmdir(file->staging);
        free(file->path);
        free(file->staging);
        free(file->staged_path);
    }
    temporaries_forget();
    temporaries_unlock();
}
