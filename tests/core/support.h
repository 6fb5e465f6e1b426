/* Int32 tensors and two small operations on them, for testing the runtime. */
#ifndef TESTS_CORE_SUPPORT_H
#define TESTS_CORE_SUPPORT_H

#include "src/core/work.h"
#include "tests/devices.h"

enum { ADD_THREADS = 64 };

bool is_opencl(const segue_context *context);

segue_tensor *zeros(segue_context *context, int64_t count);
/* Holds first, first + 1, ... */
segue_tensor *ramp(segue_context *context, int64_t count, int32_t first);
void write_ramp(segue_tensor *tensor, int32_t first);
segue_tensor *view_of(segue_tensor *base, int64_t offset, int64_t count);

/* Reads the tensor, which must hold first, first + step, ... */
void expect_words(const segue_tensor *tensor, int32_t first, int32_t step);

/* Launches sum = first + second + step. `second` may be empty. */
void queue_add(segue_work *work, segue_span sum, segue_span first, segue_span second, uint32_t step,
               double seconds);

/* to = from + 1, in one launch. */
segue_status add_one(segue_tensor *to, const segue_tensor *from);
/* Adds 2 in place, by way of working memory. */
segue_status add_two(segue_tensor *tensor);

/* Allocates, launches, records, replays, submits and reads, and leaves its objects to the context.
 */
segue_status use_everything(segue_context *context);

/* Makes the next wait fail unless all words are from 0 to 100. */
segue_status check_range(const segue_tensor *tensor, const char *name);

#endif
