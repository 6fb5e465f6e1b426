#include "outputs.h"

#include "device.h"
#include "report.h"
#include "text.h"

#include <assert.h>
#include <errno.h>
#include <segue/npy.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void check_written(const struct output *output, bool succeeded)
{
    if (!succeeded)
        fail("cannot write %s: %s", output->path, strerror(errno));
}

static struct output *add(struct outputs *outputs, const char *name, const char *path,
                          segue_dtype dtype, segue_shape shape)
{
    struct staged_file *file = staged_files_add(&outputs->files, path);
    char header[SEGUE_NPY_HEADER_BYTES];
    struct output *output = &outputs->items[outputs->count++];
    *output = (struct output){
        .name = name,
        .path = file->path,
        .descriptor = fileno(staged_stream(file)),
        .dtype = dtype,
        .shape = shape,
        .header_bytes = segue_npy_header(dtype, shape, header),
    };
    return output;
}

struct output *outputs_add(struct outputs *outputs, const char *name, segue_dtype dtype,
                           segue_shape shape)
{
    char *path = format_text("%s/%s.npy", outputs->folder, name);
    struct output *output = add(outputs, name, path, dtype, shape);
    free(path);
    return output;
}

struct output *outputs_add_only(struct outputs *outputs, const char *path, segue_dtype dtype,
                                segue_shape shape)
{
    return add(outputs, NULL, path, dtype, shape);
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
}

void outputs_publish(struct outputs *outputs)
{
    for (int i = 0; i < outputs->count; i++)
        complete(&outputs->items[i]);
    staged_files_publish(&outputs->files);
}
