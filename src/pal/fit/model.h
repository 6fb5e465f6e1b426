/* Making and checking models. */
#ifndef SEGUE_PAL_FIT_MODEL_H
#define SEGUE_PAL_FIT_MODEL_H

#include <segue/hysteresis.h>

/* Leaves room for sums and differences of the values. */
#define HYSTERESIS_MAX_VALUE 1e300

/* With zeros in its arrays. `cells` must have been checked. */
segue_status segue_hysteresis_allocate(int64_t cells, segue_hysteresis *model, segue_error *error);

segue_status segue_hysteresis_check_cells(int64_t cells, segue_error *error);
segue_status segue_hysteresis_check_edges(const double *edges, int64_t cells, segue_error *error);
segue_status segue_hysteresis_check(const segue_hysteresis *model, segue_error *error);

#endif
