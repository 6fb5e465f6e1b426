/* What `segue bench insertion` shares with `segue insert train`. */
#ifndef SEGUE_TOOL_INSERT_TRAIN_H
#define SEGUE_TOOL_INSERT_TRAIN_H

#include <jansson.h>
#include <segue/insertion.h>

/* The model's config, and the number of its parameters. */
json_t *model_as_json(segue_insertion_model *model);

#endif
