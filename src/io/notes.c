#include <segue/notes.h>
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
void segue_notes_destroy(segue_note *notes)
{
    free(notes);
}
