#include "src/pal/fit/model.h"

#include "src/core/error.h"
#include "src/core/sizes.h"
#include "src/io/safetensors.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static const segue_file_format FORMAT = {"hysteresis", 1};

segue_status segue_hysteresis_allocate(int64_t cells, segue_hysteresis *model, segue_error *error)
{
    *model = (segue_hysteresis){.cells = cells,
                                .edges = calloc((size_t)cells + 1, sizeof(double)),
                                .measure = calloc((size_t)(cells * cells), sizeof(double))};
    return model->edges && model->measure ? SEGUE_OK : segue_error_no_host_memory(error);
}

void segue_hysteresis_free(segue_hysteresis *model)
{
    if (!model)
        return;
    free(model->edges);
    free(model->measure);
    *model = (segue_hysteresis){0};
}

segue_status segue_hysteresis_check_cells(int64_t cells, segue_error *error)
{
    if (cells >= SEGUE_HYSTERESIS_MIN_CELLS && cells <= SEGUE_HYSTERESIS_MAX_CELLS)
        return SEGUE_OK;
    return segue_error_set(
        error, cells < SEGUE_HYSTERESIS_MIN_CELLS ? SEGUE_BAD_ARGUMENT : SEGUE_PAST_LIMIT,
        "cells is %" PRId64 "; expected %d to %d", cells, SEGUE_HYSTERESIS_MIN_CELLS,
        SEGUE_HYSTERESIS_MAX_CELLS);
}

segue_status segue_hysteresis_check_edges(const double *edges, int64_t cells, segue_error *error)
{
    for (int64_t i = 0; i <= cells; i++)
        if (!isfinite(edges[i]) || (i > 0 && edges[i] <= edges[i - 1]))
            return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                                   "edges[%" PRId64 "] is %g; expected finite edges that ascend", i,
                                   edges[i]);
    return SEGUE_OK;
}

segue_status segue_hysteresis_check(const segue_hysteresis *model, segue_error *error)
{
    if (!model || !model->edges || !model->measure)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "model or one of its arrays is NULL");
    SEGUE_TRY(segue_hysteresis_check_cells(model->cells, error));
    SEGUE_TRY(segue_hysteresis_check_edges(model->edges, model->cells, error));
    if (!isfinite(model->offset))
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "offset is %g; expected a finite number",
                               model->offset);
    for (int64_t i = 0; i < model->cells; i++)
        for (int64_t j = 0; j <= i; j++)
            if (!isfinite(model->measure[i * model->cells + j]))
                return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                                       "measure[%" PRId64 ", %" PRId64
                                       "] is %g; expected a finite number",
                                       i, j, model->measure[i * model->cells + j]);
    return SEGUE_OK;
}

/* A model's parts as the file holds them. */
struct layout {
    segue_to_store tensors[3];
    void *values[3];
};

static struct layout lay_out(segue_hysteresis *model)
{
    return (struct layout){
        {{"edges", SEGUE_FLOAT64, SEGUE_SHAPE(model->cells + 1)},
         {"measure", SEGUE_FLOAT64, SEGUE_SHAPE(model->cells, model->cells)},
         {"offset", SEGUE_FLOAT64, {0}}},
        {model->edges, model->measure, &model->offset},
    };
}

segue_status segue_hysteresis_save(const segue_hysteresis *model, const char *path,
                                   const segue_note *notes, segue_error *error)
{
    SEGUE_TRY(segue_hysteresis_check(model, error));
    if (!path)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "path is NULL");
    segue_hysteresis parts = *model;
    struct layout layout = lay_out(&parts);
    segue_safetensors_contents contents = {
        .format = FORMAT,
        .notes = notes,
        .tensors = layout.tensors,
        .count = COUNT_OF(layout.tensors),
        .fill = segue_safetensors_fill_from,
        .user = layout.values,
    };
    return segue_safetensors_write(path, &contents, error);
}

static segue_status read_model(const segue_safetensors *file, const char *path, void *made,
                               segue_error *error)
{
    segue_hysteresis *model = made;
    const segue_stored *edges = segue_safetensors_find(file, "edges");
    if (!edges)
        return segue_error_set(error, SEGUE_BAD_FILE, "%s has no tensor edges", path);
    int64_t cells = segue_shape_elements(edges->shape) - 1;
    segue_error problem;
    if (segue_hysteresis_check_cells(cells, &problem) != SEGUE_OK)
        return segue_error_set(error, SEGUE_BAD_FILE, "%s: %s", path, problem.message);
    SEGUE_TRY(segue_hysteresis_allocate(cells, model, error));
    struct layout layout = lay_out(model);
    for (size_t i = 0; i < COUNT_OF(layout.tensors); i++)
        SEGUE_TRY(segue_safetensors_read(file, layout.tensors[i].name, SEGUE_FLOAT64,
                                         layout.tensors[i].shape, layout.values[i], error));
    if (segue_hysteresis_check(model, &problem) != SEGUE_OK)
        return segue_error_set(error, SEGUE_BAD_FILE, "%s: %s", path, problem.message);
    return SEGUE_OK;
}

segue_status segue_hysteresis_load(const char *path, segue_hysteresis *model, segue_note **notes,
                                   segue_error *error)
{
    if (notes)
        *notes = NULL;
    if (!model)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "model is NULL");
    *model = (segue_hysteresis){0};
    segue_status status = segue_safetensors_load(path, FORMAT, read_model, model, notes, error);
    if (status != SEGUE_OK)
        segue_hysteresis_free(model);
    return status;
}
