/* Choosing a device among those of all backends. */
#ifndef SEGUE_BACKENDS_SELECT_H
#define SEGUE_BACKENDS_SELECT_H

#include "backends/backend.h"

/* Opens the best device that matches `name`, a string given as segue_context_params.device. The
 * caller closes the device and then its driver. `error` must outlive the device. */
segue_status segue_select_device(const void *name, segue_error *error, segue_driver **driver,
                                 segue_device **device);

#endif
