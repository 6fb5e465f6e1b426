/* Dense row-major arrays that stay on the device. */
#ifndef SEGUE_TENSOR_H
#define SEGUE_TENSOR_H

#include <segue/context.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SEGUE_MAX_RANK 6

typedef struct segue_tensor segue_tensor;

/* Kernels need no fp64 hardware: float64 only holds totals, such as log Z. */
typedef enum segue_dtype { SEGUE_FLOAT32, SEGUE_INT32, SEGUE_FLOAT64 } segue_dtype;

typedef struct segue_shape {
    int rank;
    int64_t size[SEGUE_MAX_RANK]; /* a size may be 0 */
} segue_shape;

/* In C, SEGUE_SHAPE(2, 100, 4) is the shape [2, 100, 4]. */
#define SEGUE_SHAPE(...)                                                                           \
    ((segue_shape){(int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})

/* Makes a tensor that holds a copy of `data`, or zeros if that is NULL. */
SEGUE_API segue_status segue_tensor_create(segue_context *context, segue_dtype dtype,
                                           segue_shape shape, const void *data,
                                           segue_tensor **tensor);

/* Where a hosted tensor's elements are: `count` of them from `first` on, in row-major order. A
 * failure ends the call that asked, with the store's status and message. */
typedef struct segue_host_store {
    segue_status (*read)(void *user, int64_t first, int64_t count, void *to, segue_error *error);
    /* May be NULL for an input. */
    segue_status (*write)(void *user, int64_t first, int64_t count, const void *from,
                          segue_error *error);
    void *user;
} segue_host_store;

/* Makes a tensor that takes no device memory, for data too large for the device, such as a
 * memory-mapped file. Operations say which arguments may be hosted, and move them through working
 * memory a part at a time. Such a call is done with the store when it returns, and cannot be
 * recorded. A hosted tensor has no views, and is read and written only by operations. */
SEGUE_API segue_status segue_tensor_create_hosted(segue_context *context, segue_dtype dtype,
                                                  segue_shape shape, segue_host_store store,
                                                  segue_tensor **tensor);

/* Makes a tensor of the same type that shares `base`'s memory from element `offset` on. The memory
 * lives until both are destroyed. */
SEGUE_API segue_status segue_tensor_view(segue_tensor *base, int64_t offset, segue_shape shape,
                                         segue_tensor **view);

/* The same with any type, from `byte_offset` on, which is a multiple of that type's size. */
SEGUE_API segue_status segue_tensor_view_as(segue_tensor *base, uint64_t byte_offset,
                                            segue_dtype dtype, segue_shape shape,
                                            segue_tensor **view);

/* Safe while queued work or a recording still uses the tensor. NULL is ignored. */
SEGUE_API void segue_tensor_destroy(segue_tensor *tensor);

/* Replaces the contents, in order with the queued work. `data` may be reused on return.
 * `bytes` must be the tensor's size. */
SEGUE_API segue_status segue_tensor_write(segue_tensor *tensor, const void *data, size_t bytes);

/* Waits as segue_wait does, then copies the contents out. `bytes` must be the tensor's size. */
SEGUE_API segue_status segue_tensor_read(const segue_tensor *tensor, void *data, size_t bytes);

SEGUE_API segue_dtype segue_tensor_dtype(const segue_tensor *tensor);
SEGUE_API segue_shape segue_tensor_shape(const segue_tensor *tensor);
SEGUE_API size_t segue_tensor_bytes(const segue_tensor *tensor);

SEGUE_API size_t segue_dtype_bytes(segue_dtype dtype);

/* The product of the sizes, or -1 if the shape is invalid or the product overflows. */
SEGUE_API int64_t segue_shape_elements(segue_shape shape);

#ifdef __cplusplus
}
#endif
#endif
