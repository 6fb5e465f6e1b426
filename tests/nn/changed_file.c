#include "changed_file.h"

#include "harness.h"

#include <segue/weights_file.h>
#include <string.h>

path with_note(segue_context *context, path original, const char *key, const char *value)
{
    const path changed = path_of("changed");
    segue_weights *weights = make_weights(context, 0);
    segue_note *notes;
    OK(segue_weights_load(weights, original.text, &notes));
    for (segue_note *note = notes; note->key; note++)
        if (strcmp(note->key, key) == 0)
            *note = value ? (segue_note){key, value} : (segue_note){"other", ""};
    OK(segue_weights_save(weights, changed.text, notes));
    segue_notes_destroy(notes);
    segue_weights_destroy(weights);
    return changed;
}
