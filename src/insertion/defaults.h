#ifndef SEGUE_INSERTION_DEFAULTS_H
#define SEGUE_INSERTION_DEFAULTS_H

#include "examples.h"

/* Replaces the zeros. The rest must have been checked. */
void segue_insertion_complete_training(const segue_insertion_model *model,
                                       const insertion_census *census,
                                       segue_insertion_training_params *params);

#endif
