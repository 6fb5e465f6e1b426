#include "segments.h"

#include "arrays.h"
#include "device.h"
#include "report.h"
#include "sources.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

struct painting {
    const struct problem *problem;
    const char *path;
    int64_t label_count;
    int32_t *labels; /* -1 until a segment covers the position */
    int32_t *boundaries;
    int64_t *covered; /* positions of each sequence */
};

static void paint(struct painting *painting, int64_t row, struct segment segment)
{
    const struct problem *problem = painting->problem;
    if (segment.sequence < 0 || segment.sequence >= problem->batch)
        fail("%s: row %" PRId64 " names sequence %d, but there are %" PRId64, painting->path, row,
             segment.sequence, problem->batch);
    if (segment.label < 0 || segment.label >= painting->label_count)
        fail("%s: row %" PRId64 " names label %d, but there are %" PRId64, painting->path, row,
             segment.label, painting->label_count);
    struct sequence sequence = problem->sequences[segment.sequence];
    if (segment.begin < 0 || segment.end <= segment.begin || segment.end > sequence.length)
        fail("%s: row %" PRId64 " runs from %d to %d; expected 0 <= begin < end <= %d",
             painting->path, row, segment.begin, segment.end, sequence.length);

    int32_t *labels = painting->labels + sequence.first_row;
    for (int32_t t = segment.begin; t < segment.end; t++) {
        if (labels[t] >= 0)
            fail("%s: row %" PRId64 " overlaps an earlier row at position %d", painting->path, row,
                 t);
        labels[t] = segment.label;
    }
    painting->boundaries[sequence.first_row + segment.begin] = 1;
    painting->covered[segment.sequence] += segment.end - segment.begin;
}

static double *compute_log_z(const struct problem *problem)
{
    segue_semicrf model = problem_model(problem);
    segue_tensor *log_z = problem_new_totals(problem);
    check(problem->context, segue_semicrf_logz(problem->context, &model, log_z));
    return download(problem->context, log_z);
}

/* Decoding writes no rows for an impossible sequence. Any labels will do for it, as the model
 * forbids them all. */
static void close_gaps(struct painting *painting)
{
    const struct problem *problem = painting->problem;
    double *log_z = NULL;
    for (int64_t b = 0; b < problem->batch; b++) {
        struct sequence sequence = problem->sequences[b];
        if (painting->covered[b] == sequence.length)
            continue;
        if (!log_z)
            log_z = compute_log_z(problem);
        bool excused = painting->covered[b] == 0 && isinf(log_z[b]);
        int32_t *labels = painting->labels + sequence.first_row;
        for (int32_t t = 0; t < sequence.length; t++) {
            if (excused)
                labels[t] = 0;
            else if (labels[t] < 0)
                fail("%s: no row covers position %d of sequence %" PRId64, painting->path, t, b);
        }
    }
    free(log_z);
}

segue_semicrf_segmentation segments_load(struct problem *problem, const struct input *input)
{
    struct painting painting = {
        .problem = problem,
        .path = input->path,
        .label_count = segue_tensor_shape(problem->scores[EMISSION]).size[problem->rows.rank],
        .covered = allocate(problem->batch, sizeof(int64_t)),
    };
    segue_semicrf_segmentation segmentation = {
        host_scratch(problem, problem->rows, &painting.labels),
        host_scratch(problem, problem->rows, &painting.boundaries),
    };
    for (int64_t i = segue_shape_elements(problem->rows); i-- > 0;)
        painting.labels[i] = -1;

    for (int64_t row = 0; row < input->array.shape.size[0]; row++) {
        struct segment segment;
        input_convert(input, 4 * row, 4, SEGUE_INT32, &segment);
        paint(&painting, row, segment);
    }
    close_gaps(&painting);
    free(painting.covered);
    return segmentation;
}
