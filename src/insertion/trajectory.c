/* Orders and trajectories, on the host. */
#include "src/core/error.h"

#include <inttypes.h>
#include <segue/insertion_pieces.h>

static segue_status check_arrays(const void *order, const void *slots, int64_t length,
                                 segue_error *error)
{
    if (length < 0 || length > SEGUE_INSERTION_MAX_LENGTH)
        return segue_error_set(error, length < 0 ? SEGUE_BAD_ARGUMENT : SEGUE_PAST_LIMIT,
                               "length is %" PRId64 "; expected 0 to %d", length,
                               SEGUE_INSERTION_MAX_LENGTH);
    if (length > 0 && (!order || !slots))
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "%s is NULL", order ? "slots" : "order");
    return SEGUE_OK;
}

segue_status segue_insertion_slots_of(const int32_t *order, int64_t length, int32_t *slots,
                                      segue_error *error)
{
    SEGUE_TRY(check_arrays(order, slots, length, error));
    bool is_taken[SEGUE_INSERTION_MAX_LENGTH] = {false};
    for (int step = 0; step < length; step++) {
        if (order[step] < 0 || order[step] >= length || is_taken[order[step]])
            return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                                   "order[%d] is %d; expected each of 0 to %" PRId64 " once", step,
                                   order[step], length - 1);
        is_taken[order[step]] = true;
        slots[step] = 1;
        for (int earlier = 0; earlier < step; earlier++)
            slots[step] += order[earlier] < order[step];
    }
    return SEGUE_OK;
}

segue_status segue_insertion_order_of(const int32_t *slots, int64_t length, int32_t *order,
                                      segue_error *error)
{
    SEGUE_TRY(check_arrays(order, slots, length, error));
    for (int step = 0; step < length; step++) {
        if (slots[step] < 1 || slots[step] > step + 1)
            return segue_error_set(error, SEGUE_BAD_ARGUMENT, "slots[%d] is %d; expected 1 to %d",
                                   step, slots[step], step + 1);
        order[step] = slots[step] - 1;
        for (int earlier = 0; earlier < step; earlier++)
            order[earlier] += order[earlier] >= order[step];
    }
    return SEGUE_OK;
}
