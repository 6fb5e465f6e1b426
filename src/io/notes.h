#ifndef SEGUE_IO_NOTES_H
#define SEGUE_IO_NOTES_H

#include <segue/notes.h>

/* Makes a list for segue_notes_destroy, even of none. */
segue_status segue_notes_copy(const segue_note *notes, segue_note **copy, segue_error *error);

#endif
