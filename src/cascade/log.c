#include "src/cascade/log.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

segue_status segue_cascade_check_log(const segue_cascade_log *log, int32_t nodes,
                                     int64_t least_rows, segue_error *error)
{
    REQUIRE(log, error);
    if (log->rows < least_rows)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "the log has too few samples: %" PRId64
                               " rows; expected at least %" PRId64,
                               log->rows, least_rows);
    if ((uint64_t)log->rows > SIZE_MAX / sizeof(double) / MAX_NODES)
        return segue_error_set(error, SEGUE_PAST_LIMIT,
                               "the log has %" PRId64 " rows, which no memory holds", log->rows);
    REQUIRE(log->predictions, error);
    REQUIRE(log->confidences, error);
    REQUIRE(log->correct, error);
    for (int64_t i = 0; i < log->rows * nodes; i++) {
        if (!isfinite(log->confidences[i]))
            return segue_error_set(error, SEGUE_BAD_VALUE,
                                   "confidences[%" PRId64 ", %" PRId64
                                   "] is %g; expected a finite number",
                                   i / nodes, i % nodes, log->confidences[i]);
        if (log->costs && !(log->costs[i] >= 0 && log->costs[i] <= MAX_MAGNITUDE))
            return segue_error_set(error, SEGUE_BAD_VALUE,
                                   "costs[%" PRId64 ", %" PRId64 "] is %g; expected 0 to %g",
                                   i / nodes, i % nodes, log->costs[i], MAX_MAGNITUDE);
    }
    return SEGUE_OK;
}

struct selection {
    const int64_t *rows;
    const int32_t *columns;
    size_t height, width;
};

static inline void *gather(const void *array, size_t bytes, struct selection wanted)
{
    char *copy = array ? malloc(wanted.height * wanted.width * bytes) : NULL;
    for (size_t i = 0; copy && i < wanted.height; i++)
        for (size_t j = 0; j < wanted.width; j++) {
            size_t from = (size_t)wanted.rows[i] * wanted.width + (size_t)wanted.columns[j];
            memcpy(copy + (i * wanted.width + j) * bytes, (const char *)array + from * bytes,
                   bytes);
        }
    return copy;
}

segue_status segue_cascade_gather(const segue_cascade_log *log, int32_t nodes, const int32_t *order,
                                  const int64_t *rows, int64_t count, segue_cascade_log *copy,
                                  segue_error *error)
{
    struct selection wanted = {rows, order, (size_t)count, (size_t)nodes};
    *copy = (segue_cascade_log){count, gather(log->predictions, sizeof(int32_t), wanted),
                                gather(log->confidences, sizeof(double), wanted),
                                gather(log->correct, sizeof(bool), wanted),
                                gather(log->costs, sizeof(double), wanted)};
    bool whole =
        copy->predictions && copy->confidences && copy->correct && (copy->costs || !log->costs);
    return whole ? SEGUE_OK : segue_error_no_host_memory(error);
}

void segue_cascade_log_free(segue_cascade_log *copy)
{
    free((void *)copy->predictions);
    free((void *)copy->confidences);
    free((void *)copy->correct);
    free((void *)copy->costs);
}
