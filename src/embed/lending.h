/* Checks that are the same whichever API an application lends its objects from. */
#ifndef SEGUE_EMBED_LENDING_H
#define SEGUE_EMBED_LENDING_H

#include "src/core/tensor.h"

/* segue_context_create_from, for a device that is given and not chosen. */
segue_status segue_lent_context_create(segue_device_source *source, const void *device,
                                       const segue_context_params *params, segue_context **context,
                                       segue_error *error);

/* The context must have been made on an application's device of that backend. */
segue_status segue_lent_check_context(segue_context *context, const segue_backend *backend,
                                      const char *call);

#endif
