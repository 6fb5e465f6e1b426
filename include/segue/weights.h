/* A model's parameters: named float32 arrays on the device, shared by the graphs that use them. */
#ifndef SEGUE_WEIGHTS_H
#define SEGUE_WEIGHTS_H

#include <segue/tensor.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct segue_weights segue_weights;

/* Makes an empty set. A parameter's first values depend only on `seed` and its name. */
SEGUE_API segue_status segue_weights_create(segue_context *context, uint64_t seed,
                                            segue_weights **weights);

/* Call it after destroying the graphs that use the set, and before destroying the context. NULL is
 * ignored. */
SEGUE_API void segue_weights_destroy(segue_weights *weights);

/* Parameters are numbered in the order in which they were added. Past the last, the name is NULL.
 */
SEGUE_API size_t segue_weights_count(const segue_weights *weights);
SEGUE_API const char *segue_weights_name(const segue_weights *weights, size_t index);

/* Returns whether there is such a parameter. `shape` may be NULL. */
SEGUE_API bool segue_weights_find(const segue_weights *weights, const char *name,
                                  segue_shape *shape);

/* Adds a parameter, or replaces the values of one of the same shape, in order with the queued work.
 * `values` may be reused on return. */
SEGUE_API segue_status segue_weights_write(segue_weights *weights, const char *name,
                                           segue_shape shape, const float *values);

/* Waits, then copies a parameter out. `bytes` must be its size. */
SEGUE_API segue_status segue_weights_read(segue_weights *weights, const char *name, float *values,
                                          size_t bytes);

/* Keeps the present parameters whose names begin with `prefix` from being differentiated, and so
 * from being trained; or lets them again. There must be at least one. It holds for the graphs that
 * are later given their objective, by segue_graph_differentiate or segue_trainer_add_graph. */
SEGUE_API segue_status segue_weights_freeze(segue_weights *weights, const char *prefix,
                                            bool frozen);

/* Makes a trainer move those parameters at `factor`, which is positive, times its learning rate. It
 * holds for the graphs that are later added to a trainer. A checkpoint does not record it. */
SEGUE_API segue_status segue_weights_scale_rate(segue_weights *weights, const char *prefix,
                                                float factor);

#ifdef __cplusplus
}
#endif
#endif
