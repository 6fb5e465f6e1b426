/* One operation on one problem, with its tensors on a device. */
#ifndef TESTS_SEMICRF_CALL_H
#define TESTS_SEMICRF_CALL_H

#include "devices.h"
#include "results.h"

/* Fills outputs and guard zones: NaN as a float32, and absurd as an int32 or a float64. */
#define POISON 0x7fc5a5a5

/* Every tensor of a call. The first ARRAYS slots are the scores. */
enum slot {
    LENGTHS = ARRAYS,
    WEIGHTS,
    GIVEN_LABELS,
    GIVEN_BOUNDARIES,
    TOTALS, /* the first output */
    GRADIENTS,
    BEST_LABELS = GRADIENTS + ARRAYS,
    BEST_BOUNDARIES,
    SEGMENTS,
    SEGMENT_COUNT,
    SLOTS,
};

#define SLOT_BIT(slot) (1u << (slot))
#define GRADIENT_BITS (SLOT_BIT(GRADIENTS + ARRAYS) - SLOT_BIT(GRADIENTS))

typedef struct call_options {
    bool views; /* each tensor is a view at an odd offset, between guard zones */
    bool float32_totals;
    unsigned omitted; /* the SLOT_BITs of tensors to pass as NULL */
} call_options;

typedef struct call {
    segue_context *context;
    const problem *p;
    enum op op;
    segue_tensor *tensors[SLOTS];
    segue_tensor *guarded[SLOTS]; /* what they are views of */
} call;

const char *slot_name(int slot);

/* Makes the tensors and uploads the problem. */
call call_prepare(segue_context *context, const problem *p, enum op op, call_options options);

/* Uploads a problem of the same shape into the same tensors, and poisons the outputs. */
void call_upload(call *c, const problem *p);

segue_status call_queue(const call *c);

/* Also checks the guard zones. */
results call_download(const call *c);

void call_free(call *c);

/* All of the above, for a call that must succeed. */
results device_run_with(segue_context *context, const problem *p, enum op op, call_options options);
results device_run(segue_context *context, const problem *p, enum op op);

#endif
