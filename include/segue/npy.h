/* NumPy's .npy format, on memory buffers. Opening, mapping and writing files is the caller's. */
#ifndef SEGUE_NPY_H
#define SEGUE_NPY_H

#include <segue/tensor.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SEGUE_NPY_HEADER_BYTES 256 /* the most that segue_npy_header writes */

typedef enum segue_npy_kind {
    SEGUE_NPY_FLOAT,
    SEGUE_NPY_SIGNED,
    SEGUE_NPY_UNSIGNED,
    SEGUE_NPY_BOOL,
} segue_npy_kind;

/* An array as its file stores it. */
typedef struct segue_npy {
    segue_shape shape;
    segue_npy_kind kind;
    size_t element_bytes;
    bool swapped;       /* the byte order is not this machine's */
    bool fortran_order; /* the first axis varies fastest */
    const void *data;   /* points into the parsed buffer */
} segue_npy;

/* Parses a file of version 1, 2 or 3 that holds floats, integers or booleans, and checks that it
 * is whole. Reads the header only. `file` needs no alignment and must outlive `array`. */
SEGUE_API segue_status segue_npy_parse(const void *file, size_t bytes, segue_npy *array,
                                       segue_error *error);

/* Converts `count` elements to `dtype`, from element `first` on, counting in row-major order
 * whatever the file's order is.
 *
 * To a float type, NaN and infinities are kept, and a value below the type's range becomes -inf;
 * one above it is SEGUE_BAD_VALUE. To int32, so is any value that is not whole or does not fit.
 * The message names the element, as in "element [2, 7] is 1.5, ...". */
SEGUE_API segue_status segue_npy_convert(const segue_npy *array, int64_t first, int64_t count,
                                         segue_dtype dtype, void *values, segue_error *error);

/* Whether `array->data` is already a row-major array of `dtype`, and so needs no conversion. */
SEGUE_API bool segue_npy_is_native(const segue_npy *array, segue_dtype dtype);

/* Writes the header that, followed by the elements in row-major order, makes a .npy file.
 * Returns its size, or 0 if the type or the shape is invalid. */
SEGUE_API size_t segue_npy_header(segue_dtype dtype, segue_shape shape,
                                  char header[SEGUE_NPY_HEADER_BYTES]);

#ifdef __cplusplus
}
#endif
#endif
