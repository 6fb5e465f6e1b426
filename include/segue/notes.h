/* Strings that are saved beside a model's weights, such as its sizes or its vocabulary. */
#ifndef SEGUE_NOTES_H
#define SEGUE_NOTES_H

#include <segue/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Both strings are UTF-8. A list of notes ends with one whose key is NULL, and NULL is an empty
 * list. Keys are distinct, and those that begin with "segue." are the library's. */
typedef struct segue_note {
    const char *key, *value;
} segue_note;

/* The value under a key, or NULL. */
SEGUE_API const char *segue_notes_find(const segue_note *notes, const char *key);

/* Frees a list that the library made. NULL is ignored. */
SEGUE_API void segue_notes_destroy(segue_note *notes);

#ifdef __cplusplus
}
#endif
#endif
