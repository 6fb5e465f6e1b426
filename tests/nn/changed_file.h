#ifndef TESTS_NN_CHANGED_FILE_H
#define TESTS_NN_CHANGED_FILE_H

#include "../devices.h"
#include "../io/files.h"

/* Saves a model's weights again, with one note changed or, if `value` is NULL, renamed. */
path with_note(segue_context *context, path original, const char *key, const char *value);

#endif
