#include "src/io/notes.h"

#include "src/core/error.h"

#include <stdlib.h>
#include <string.h>

const char *segue_notes_find(const segue_note *notes, const char *key)
{
    for (; notes && key && notes->key; notes++)
        if (strcmp(notes->key, key) == 0)
            return notes->value;
    return NULL;
}

/* The strings follow the list, in one block. */
segue_status segue_notes_copy(const segue_note *notes, segue_note **copy, segue_error *error)
{
    size_t count = 0, text_bytes = 0;
    for (; notes && notes[count].key; count++) {
        if (!notes[count].value)
            return segue_error_set(error, SEGUE_BAD_ARGUMENT, "the value of note %s is NULL",
                                   notes[count].key);
        text_bytes += strlen(notes[count].key) + strlen(notes[count].value) + 2;
    }
    *copy = calloc(1, (count + 1) * sizeof **copy + text_bytes);
    if (!*copy)
        return segue_error_no_host_memory(error);
    char *text = (char *)(*copy + count + 1);
    for (size_t index = 0; index < count; index++) {
        (*copy)[index].key = text;
        (*copy)[index].value = text = stpcpy(text, notes[index].key) + 1;
        text = stpcpy(text, notes[index].value) + 1;
    }
    return SEGUE_OK;
}

void segue_notes_destroy(segue_note *notes)
{
    free(notes);
}
