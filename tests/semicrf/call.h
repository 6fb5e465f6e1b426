/* One operation on one problem, with its tensors on a device. */
#ifndef TESTS_SEMICRF_CALL_H
#define TESTS_SEMICRF_CALL_H

#include "../devices.h"
#include "../host_array.h"
#include "results.h"

/* Fills outputs and guard zones: NaN as a float32, and absurd as an int32 or a float64. */
#define POISON 0x7fc5a5a5

/* Every tensor of a call. The first ARRAYS slots are the scores. */
enum slot {
    LENGTHS = ARRAYS,
    WEIGHTS,
    GIVEN_LABELS,
    GIVEN_BOUNDARIES,
    RULE_LABELS,
    RULE_ALLOWED,
    RULE_BOUNDARIES,
    KNOWN_LABELS,
    KNOWN_ALLOWED,
    KNOWN_BOUNDARIES,
    QUERIES,
    QUERY_COUNT,
    TOTALS, /* the first output */
    GRADIENTS,
    BEST_LABELS = GRADIENTS + ARRAYS,
    BEST_BOUNDARIES,
    SEGMENTS,
    SEGMENT_COUNT,
    ENTROPIES,
    BOUNDARY_CHANCES,
    BOUNDARY_ENTROPIES,
    QUERY_POSTERIORS,
    CHUNK_COUNTS,
    SLOTS,
};

#define SLOT_BIT(slot) (UINT64_C(1) << (slot))
#define GRADIENT_BITS (SLOT_BIT(GRADIENTS + ARRAYS) - SLOT_BIT(GRADIENTS))
#define BY_POSITION_BITS                                                                           \
    (SLOT_BIT(EMISSION) | SLOT_BIT(START) | SLOT_BIT(END) |                                        \
     (SLOT_BIT(QUERIES) - SLOT_BIT(GIVEN_LABELS)) | SLOT_BIT(GRADIENTS + EMISSION) |               \
     SLOT_BIT(GRADIENTS + START) | SLOT_BIT(GRADIENTS + END) | SLOT_BIT(BEST_LABELS) |             \
     SLOT_BIT(BEST_BOUNDARIES) | SLOT_BIT(BOUNDARY_CHANCES))
#define HOSTABLE_BITS                                                                              \
    (BY_POSITION_BITS | SLOT_BIT(SEGMENTS) | SLOT_BIT(QUERIES) | SLOT_BIT(QUERY_POSTERIORS))

typedef struct call_options {
    bool views; /* each tensor is a view at an odd offset, between guard zones */
    bool float32_totals;
    uint64_t omitted; /* the SLOT_BITs of tensors to pass as NULL */
    uint64_t hosted;  /* and of those to host */
    uint64_t working_bytes;
    bool sequential;
    bool counts_chunks;
} call_options;

typedef struct call {
    segue_context *context;
    const problem *p;
    enum op op;
    call_options options;
    segue_tensor *tensors[SLOTS];
    segue_tensor *guarded[SLOTS]; /* what they are views of */
    host_array *stores[SLOTS];
} call;

const char *slot_name(int slot);

/* Makes the tensors and uploads the problem. */
call call_prepare(segue_context *context, const problem *p, enum op op, call_options options);

/* Uploads a problem of the same shape into the same tensors, and poisons the outputs. */
void call_upload(call *c, const problem *p);

segue_semicrf call_model(const call *c);
segue_status call_queue(const call *c);

/* Also checks the guard zones. */
results call_download(const call *c);

void call_free(call *c);

/* All of the above, for a call that must succeed. */
results device_run_with(segue_context *context, const problem *p, enum op op, call_options options);
results device_run(segue_context *context, const problem *p, enum op op);

#endif
