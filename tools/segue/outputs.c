#include "outputs.h"

#include "inputs.h"
#include "report.h"

#include <assert.h>
#include <errno.h>
#include <segue/npy.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const int INTERRUPTS[] = {SIGHUP, SIGINT, SIGTERM};
static volatile sig_atomic_t pending_interrupt;

static char *array_path(const char *folder, const char *name)
{
    return format_text("%s/%s.npy", folder, name);
}

void outputs_add(struct outputs *outputs, const char *name, const segue_tensor *tensor)
{
    assert(outputs->count < MAX_OUTPUTS);
    outputs->items[outputs->count++] = (struct output){name, tensor};
}

static void make_folders(const char *folder)
{
    char *path = format_text("%s/", folder);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            fail("cannot make the folder %s: %s", path, strerror(errno));
        *slash = '/';
    }
    free(path);
}

static void check_destinations(const struct outputs *outputs)
{
    for (int i = 0; i < outputs->count; i++) {
        char *path = array_path(outputs->folder, outputs->items[i].name);
        struct stat status;
        if (is_input_path(path))
            fail("%s would overwrite an input; choose another --out", path);
        if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
            fail("cannot write %s: it is a folder", path);
        free(path);
    }
}

/* The two steps return NULL, or the reason for their failure. */
static const char *stage(const struct output *output, const char *staging,
                         const segue_context *context)
{
    size_t bytes = segue_tensor_bytes(output->tensor);
    void *data = malloc(bytes ? bytes : 1);
    if (!data)
        return strerror(ENOMEM);
    if (segue_tensor_read(output->tensor, data, bytes) != SEGUE_OK) {
        free(data);
        return segue_context_error(context);
    }
    char header[SEGUE_NPY_HEADER_BYTES];
    size_t header_bytes = segue_npy_header(segue_tensor_dtype(output->tensor),
                                           segue_tensor_shape(output->tensor), header);
    char *path = array_path(staging, output->name);
    FILE *file = fopen(path, "wb");
    bool written = file && fwrite(header, 1, header_bytes, file) == header_bytes &&
                   fwrite(data, 1, bytes, file) == bytes;
    if (file && fclose(file) != 0)
        written = false;
    const char *reason = written ? NULL : strerror(errno);
    free(path);
    free(data);
    return reason;
}

static const char *publish(const struct output *output, const char *staging, const char *folder)
{
    char *from = array_path(staging, output->name), *to = array_path(folder, output->name);
    const char *reason = rename(from, to) == 0 ? NULL : strerror(errno);
    free(from);
    free(to);
    return reason;
}

static void remove_staging(const struct outputs *outputs, const char *staging)
{
    for (int i = 0; i < outputs->count; i++) {
        char *path = array_path(staging, outputs->items[i].name);
        unlink(path);
        free(path);
    }
    rmdir(staging);
}

static void defer_interrupt(int number)
{
    pending_interrupt = number;
}

void outputs_write(const struct outputs *outputs, const segue_context *context)
{
    make_folders(outputs->folder);
    check_destinations(outputs);

    /* A signal must neither strand temporaries nor fall between two renames. */
    struct sigaction saved[COUNT_OF(INTERRUPTS)];
    struct sigaction deferring = {.sa_handler = defer_interrupt, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(INTERRUPTS); i++)
        sigaction(INTERRUPTS[i], &deferring, &saved[i]);
    signal(SIGXFSZ, SIG_IGN);

    char *staging = format_text("%s/.segue-XXXXXX", outputs->folder);
    if (!mkdtemp(staging))
        fail("cannot write in %s: %s", outputs->folder, strerror(errno));
    const char *reason = NULL;
    const struct output *output = outputs->items;
    for (int i = 0; i < outputs->count && !reason; i++) {
        output = &outputs->items[i];
        reason = stage(output, staging, context);
    }
    for (int i = 0; i < outputs->count && !reason; i++) {
        output = &outputs->items[i];
        reason = publish(output, staging, outputs->folder);
    }
    remove_staging(outputs, staging);
    free(staging);
    if (reason)
        fail("cannot write %s/%s.npy: %s", outputs->folder, output->name, reason);

    for (size_t i = 0; i < COUNT_OF(INTERRUPTS); i++)
        sigaction(INTERRUPTS[i], &saved[i], NULL);
    if (pending_interrupt)
        raise(pending_interrupt);
}
