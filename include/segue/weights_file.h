/* Weights in a safetensors file, each as a float32 tensor under its own name. */
#ifndef SEGUE_WEIGHTS_FILE_H
#define SEGUE_WEIGHTS_FILE_H

#include <segue/notes.h>
#include <segue/weights.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Waits, then writes every parameter, with `notes`, which may be NULL. The file is replaced only
 * once the new one is whole and on the disk. */
SEGUE_API segue_status segue_weights_save(segue_weights *weights, const char *path,
                                          const segue_note *notes);

/* Does segue_weights_write for each parameter of a saved file, so those that the file lacks are
 * kept. A damaged file, a later version of the format or a clash of shapes changes nothing.
 * `notes`, unless NULL, gets a list for segue_notes_destroy. */
SEGUE_API segue_status segue_weights_load(segue_weights *weights, const char *path,
                                          segue_note **notes);

#ifdef __cplusplus
}
#endif
#endif
