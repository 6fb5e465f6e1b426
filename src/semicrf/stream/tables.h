/* A stream's own copy of the tables, on the host and on the device. */
#ifndef SEGUE_SEMICRF_STREAM_TABLES_H
#define SEGUE_SEMICRF_STREAM_TABLES_H

#include "src/core/work.h"

#include <segue/stream.h>

typedef struct stream_sizes {
    uint32_t labels, durations;
    bool by_duration;
} stream_sizes;

/* In the order in which they are saved. */
typedef enum stream_table {
    TABLE_DURATION,
    TABLE_TRANSITION,
    TABLE_TAIL,
    TABLE_INITIAL,
    TABLE_FINAL,
    TABLE_COUNT,
} stream_table;

typedef struct stream_tables {
    /* Once installed, whatever forbids is -inf, as is a tail that no segment can use. */
    float *scores[TABLE_COUNT];
    segue_tensor *tensors[TABLE_COUNT]; /* without the tail if no label has one */
} stream_tables;

uint64_t segue_stream_table_size(stream_sizes sizes, stream_table table);

/* Checks the shapes and the values, waits, and gives the sizes. */
segue_status segue_stream_check_tables(segue_context *context, const segue_stream_tables *given,
                                       stream_sizes *sizes);

/* Fills in the scores from checked tensors, with the defaults for those that are missing. */
segue_status segue_stream_copy_tables(stream_tables *tables, stream_sizes sizes,
                                      const segue_stream_tables *given);

/* Makes the tensors from the scores. */
segue_status segue_stream_install_tables(segue_context *context, stream_tables *tables,
                                         stream_sizes sizes);

segue_stream_tables segue_stream_table_tensors(const stream_tables *tables);

/* The tables and one push as the scans take them. */
segue_semicrf segue_stream_model(segue_stream_tables tables, segue_stream_scores scores);

#endif
