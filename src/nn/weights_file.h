/* What the loaders of weights share. */
#ifndef SEGUE_NN_WEIGHTS_FILE_H
#define SEGUE_NN_WEIGHTS_FILE_H

#include "src/io/safetensors.h"

#include <segue/weights.h>

/* Fails if the weights hold that name with another shape. It lets a loader find every clash before
 * it changes anything. */
segue_status segue_weights_check_fit(const segue_weights *weights, const char *name,
                                     segue_shape shape);

/* The calls of segue/weights_file.h, for a file of another format that holds weights. */
segue_status segue_weights_save_as(segue_weights *weights, const char *path,
                                   segue_file_format format, const segue_note *notes,
                                   const segue_note *own_notes);
segue_safetensors_reader segue_weights_read_file; /* whose `user` is the weights */

/* For a file that the call above has taken. */
segue_status segue_weights_refuse_nan(const segue_safetensors *file, const char *path,
                                      segue_error *error);

#endif
