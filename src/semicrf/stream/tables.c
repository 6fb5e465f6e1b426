#include "tables.h"

#include "src/core/error.h"
#include "src/semicrf/dense.h"
#include "src/semicrf/model.h"

#include <math.h>

static const float HIGHEST_FORBIDDING = -1e8F;

static segue_shape table_shape(stream_sizes sizes, stream_table table)
{
    if (table == TABLE_DURATION)
        return SEGUE_SHAPE(sizes.durations, sizes.labels);
    if (table != TABLE_TRANSITION)
        return SEGUE_SHAPE(sizes.labels);
    return sizes.by_duration ? SEGUE_SHAPE(sizes.durations, sizes.labels, sizes.labels)
                             : SEGUE_SHAPE(sizes.labels, sizes.labels);
}

uint64_t segue_stream_table_size(stream_sizes sizes, stream_table table)
{
    return segue_shape_elements(table_shape(sizes, table));
}

segue_stream_tables segue_stream_table_tensors(const stream_tables *tables)
{
    segue_tensor *const *tensors = tables->tensors;
    return (segue_stream_tables){tensors[TABLE_DURATION], tensors[TABLE_TRANSITION],
                                 tensors[TABLE_TAIL], tensors[TABLE_INITIAL], tensors[TABLE_FINAL]};
}

segue_semicrf segue_stream_model(segue_stream_tables tables, segue_stream_scores scores)
{
    return (segue_semicrf){
        .emission = scores.emission,
        .duration = tables.duration,
        .transition = tables.transition,
        .tail = tables.tail,
        .start = scores.start,
        .end = scores.end,
        .initial = tables.initial,
        .final = tables.final,
        .constraints = scores.constraints,
    };
}

/* With no emissions yet, it is `duration` that tells C. */
static segue_status count_labels(segue_context *context, const segue_tensor *duration,
                                 uint32_t *labels)
{
    segue_work work = segue_work_begin(context);
    segue_shape shape = segue_tensor_shape(duration);
    if (segue_work_is_measured(&work))
        segue_work_fail(&work, SEGUE_BAD_ARGUMENT, "a stream cannot be made while measuring");
    segue_require(&work, duration, "duration");
    if (shape.rank != 2 || shape.size[1] < 1)
        segue_refuse_shape(&work, "duration", shape, "[K, C], with C at least 1");
    *labels = segue_check_size(&work, shape.size[1], "C, the number of labels in duration,",
                               SEGUE_SEMICRF_MAX_LABELS);
    return segue_work_end(&work);
}

segue_status segue_stream_check_tables(segue_context *context, const segue_stream_tables *given,
                                       stream_sizes *sizes)
{
    uint32_t labels;
    segue_tensor *no_rows;
    SEGUE_TRY(count_labels(context, given->duration, &labels));
    SEGUE_TRY(segue_tensor_create(context, SEGUE_FLOAT32, SEGUE_SHAPE(0, labels), NULL, &no_rows));

    segue_semicrf model = segue_stream_model(*given, (segue_stream_scores){.emission = no_rows});
    crf_problem problem;
    segue_crf_begin_part(&problem, context, &model, FIRST_PART);
    segue_crf_load(&problem, NULL, 1.0F);
    if (problem.by_duration && crf_ok(&problem))
        segue_crf_check_dense(&problem);
    *sizes = (stream_sizes){labels, problem.durations, problem.by_duration};
    segue_tensor_destroy(no_rows);
    SEGUE_TRY(segue_work_end(&problem.work));
    return segue_wait(context);
}

segue_status segue_stream_copy_tables(stream_tables *tables, stream_sizes sizes,
                                      const segue_stream_tables *given)
{
    const segue_tensor *tensors[TABLE_COUNT] = {given->duration, given->transition, given->tail,
                                                given->initial, given->final};
    for (stream_table table = 0; table < TABLE_COUNT; ++table) {
        float *scores = tables->scores[table];
        if (tensors[table])
            SEGUE_TRY(
                segue_tensor_read(tensors[table], scores, segue_tensor_bytes(tensors[table])));
        else
            for (uint32_t label = 0; label < sizes.labels; ++label)
                scores[label] = table == TABLE_TAIL ? -INFINITY : 0;
    }
    return SEGUE_OK;
}

/* Returns whether any label has a tail. */
static bool clean_scores(stream_tables *tables, stream_sizes sizes)
{
    for (stream_table table = 0; table < TABLE_COUNT; ++table) {
        float *scores = tables->scores[table];
        for (uint64_t i = segue_stream_table_size(sizes, table); i-- > 0;)
            if (scores[i] <= HIGHEST_FORBIDDING)
                scores[i] = -INFINITY;
    }
    const float *last_row = tables->scores[TABLE_DURATION] + (sizes.durations - 1) * sizes.labels;
    float *tail = tables->scores[TABLE_TAIL];
    bool has_tail = false;
    for (uint32_t label = 0; label < sizes.labels; ++label) {
        if (last_row[label] == -INFINITY)
            tail[label] = -INFINITY;
        has_tail |= tail[label] != -INFINITY;
    }
    return has_tail;
}

segue_status segue_stream_install_tables(segue_context *context, stream_tables *tables,
                                         stream_sizes sizes)
{
    bool has_tail = clean_scores(tables, sizes);
    for (stream_table table = 0; table < TABLE_COUNT; ++table)
        if (table != TABLE_TAIL || has_tail)
            SEGUE_TRY(segue_tensor_create(context, SEGUE_FLOAT32, table_shape(sizes, table),
                                          tables->scores[table], &tables->tensors[table]));
    return SEGUE_OK;
}
