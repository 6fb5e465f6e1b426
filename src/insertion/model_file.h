#ifndef SEGUE_INSERTION_MODEL_FILE_H
#define SEGUE_INSERTION_MODEL_FILE_H

#include "model.h"

/* A list, to free, of the model's config, `more` and the user's notes, whose strings it borrows. */
segue_status segue_insertion_make_notes(const segue_insertion_model *model,
                                        const insertion_setting *more, size_t more_count,
                                        const segue_note *given, segue_note **notes);

#endif
