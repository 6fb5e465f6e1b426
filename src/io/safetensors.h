/* Safetensors files: the size of a JSON header in 8 bytes, the header, then the tensors' data, all
 * little-endian. A failure's message names the file. */
#ifndef SEGUE_IO_SAFETENSORS_H
#define SEGUE_IO_SAFETENSORS_H

#include <segue/notes.h>
#include <segue/tensor.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are stored as they are held");

#define SAFETENSORS_MAX_HEADER_BYTES 100000000 /* the format's own limit */
#define SAFETENSORS_NOTES "__metadata__"
#define SAFETENSORS_OWN_NOTES "segue."
#define SAFETENSORS_FORMAT_NOTE SAFETENSORS_OWN_NOTES "format"
#define SAFETENSORS_VERSION_NOTE SAFETENSORS_OWN_NOTES "version"

/* What one of the library's own files holds, such as {"weights", 1}. */
typedef struct segue_file_format {
    const char *name;
    int version;
} segue_file_format;

/* Reading. What these return lives until the file is closed. */

typedef struct segue_safetensors segue_safetensors;

typedef struct segue_stored {
    const char *name;
    const char *type; /* as the file spells it, such as "BF16" */
    bool floating;
    segue_shape shape;
    const unsigned char *data; /* need not be aligned */
    size_t bytes;
} segue_stored;

/* Maps the file, and checks that the header is sound and that its tensors fill the rest exactly. */
segue_status segue_safetensors_open(const char *path, segue_safetensors **file, segue_error *error);

/* NULL is ignored. */
void segue_safetensors_close(segue_safetensors *file);

/* Refuses a file that the library did not write, one of another format, and a later version. */
segue_status segue_safetensors_check_format(const segue_safetensors *file, segue_file_format format,
                                            segue_error *error);

/* A metadata string, or NULL. */
const char *segue_safetensors_note(const segue_safetensors *file, const char *key);

/* All of them but the library's own, in a list that outlives the file. */
segue_status segue_safetensors_copy_notes(const segue_safetensors *file, segue_note **notes,
                                          segue_error *error);

typedef segue_status segue_safetensors_reader(const segue_safetensors *file, const char *path,
                                              void *user, segue_error *error);

/* Opens one of the library's own files, checks its format and hands it to `read`. Then `notes`,
 * unless NULL, gets the user's notes. What `read` made is the caller's, even after a failure. */
segue_status segue_safetensors_load(const char *path, segue_file_format format,
                                    segue_safetensors_reader *read, void *user, segue_note **notes,
                                    segue_error *error);

/* Tensors are numbered in the header's order. The last two return NULL for what is not there. */
size_t segue_safetensors_count(const segue_safetensors *file);
const segue_stored *segue_safetensors_at(const segue_safetensors *file, size_t index);
const segue_stored *segue_safetensors_find(const segue_safetensors *file, const char *name);

/* Fails unless there is a tensor of that name and shape. */
segue_status segue_safetensors_expect(const segue_safetensors *file, const char *name,
                                      segue_shape shape, segue_error *error);

/* Checks the same, then converts the whole tensor as segue_npy_convert does. BF16 converts only to
 * float32, and the 8-bit floats to nothing. */
segue_status segue_safetensors_read(const segue_safetensors *file, const char *name,
                                    segue_dtype dtype, segue_shape shape, void *values,
                                    segue_error *error);

/* Writing */

typedef struct segue_to_store {
    const char *name;
    segue_dtype dtype;
    segue_shape shape;
} segue_to_store;

typedef struct segue_safetensors_contents {
    segue_file_format format;
    const segue_note *notes;     /* the user's */
    const segue_note *own_notes; /* whose keys begin with SAFETENSORS_OWN_NOTES */
    const segue_to_store *tensors;
    size_t count;
    /* Gives the values of tensors[index]. It is called for each in turn that is not empty. */
    segue_status (*fill)(void *user, size_t index, void *values, size_t bytes, segue_error *error);
    void *user;
} segue_safetensors_contents;

/* A `fill` for tensors that are in memory: `user` is an array with a pointer to each. */
segue_status segue_safetensors_fill_from(void *user, size_t index, void *values, size_t bytes,
                                         segue_error *error);

/* Holds one tensor in memory at a time. After a failure or a crash, `path` is as it was. The same
 * contents give the same bytes. */
segue_status segue_safetensors_write(const char *path, const segue_safetensors_contents *contents,
                                     segue_error *error);

/* Fails where that would over the path, the names or the notes, but leaves no file. */
segue_status segue_safetensors_try(const char *path, const segue_safetensors_contents *contents,
                                   segue_error *error);

#endif
