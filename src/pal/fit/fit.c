#include "src/core/error.h"
#include "src/core/sizes.h"
#include "src/pal/fit/model.h"
#include "src/pal/fit/steps.h"

#include <math.h>
#include <string.h>

enum { LEAST_DEFAULT_CELLS = 8, MOST_DEFAULT_CELLS = 48 };
static const double MAX_SMOOTHING = 1e30;

static segue_status check_params(const segue_hysteresis_params *params, segue_error *error)
{
    if (params->cells || params->edges)
        SEGUE_TRY(segue_hysteresis_check_cells(params->cells, error));
    if (params->edges)
        SEGUE_TRY(segue_hysteresis_check_edges(params->edges, params->cells, error));
    if (!(params->smoothing >= 0 && params->smoothing <= MAX_SMOOTHING))
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "smoothing is %g; expected 0 to %g",
                               params->smoothing, MAX_SMOOTHING);
    return SEGUE_OK;
}

/* Makes the model, with its edges. */
static segue_status begin_model(segue_work *work, const segue_records *records,
                                const segue_hysteresis_params *params, segue_hysteresis *model)
{
    segue_error *error = segue_context_message(work->context);
    SEGUE_TRY(check_params(params, error));
    if (records->samples == 0)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "the records hold no samples");
    uint64_t usual =
        between((uint64_t)sqrt((double)records->samples), LEAST_DEFAULT_CELLS, MOST_DEFAULT_CELLS);
    SEGUE_TRY(
        segue_hysteresis_allocate(params->cells ? params->cells : (int64_t)usual, model, error));
    if (params->edges) {
        memcpy(model->edges, params->edges, (size_t)(model->cells + 1) * sizeof(double));
        return SEGUE_OK;
    }
    if (interval_width(records->input) > 0)
        segue_fit_place_edges(work, records, model);
    SEGUE_TRY(work->status);
    if (segue_hysteresis_check_edges(model->edges, model->cells, NULL) != SEGUE_OK)
        return segue_error_set(error, SEGUE_BAD_VALUE,
                               "the input stays at %g; expected one that varies",
                               records->input.low);
    return SEGUE_OK;
}

static void store_solution(const segue_fit_problem *problem, const double *unknowns,
                           segue_interval output, bool non_negative, segue_hysteresis *model)
{
    size_t cells = problem->cells;
    for (size_t i = 0; i < cells; i++)
        for (size_t j = 0; j <= i; j++) {
            double mass = segue_form_value(&problem->masses[cell_number(cells, i, j)], unknowns);
            model->measure[i * cells + j] =
                interval_width(output) * (non_negative ? fmax(mass, 0) : mass);
        }
    model->offset =
        interval_middle(output) + interval_width(output) * unknowns[cells_in_plane(cells)];
}

/* Returns the smoothing. */
static double fit_measure(segue_work *work, const segue_records *records,
                          const segue_hysteresis_params *params, segue_hysteresis *model)
{
    segue_fit_problem problem = segue_fit_problem_create(work, (size_t)model->cells);
    segue_symmetric factor = segue_symmetric_create(work, problem.normal.size);
    double *unknowns = segue_host_vector(work, problem.normal.size), smoothing = 0;
    if (work->status == SEGUE_OK)
        segue_fit_add_samples(work, records, model->edges, &problem);
    if (work->status == SEGUE_OK)
        smoothing = segue_fit_smooth(work, &problem, params->smoothing, &factor, unknowns);
    if (work->status == SEGUE_OK && params->non_negative)
        segue_fit_non_negative(work, &problem, &factor, unknowns);
    if (work->status == SEGUE_OK)
        store_solution(&problem, unknowns, records->output, params->non_negative, model);
    return smoothing;
}

segue_status segue_hysteresis_fit(segue_context *context, const segue_record *records, size_t count,
                                  const segue_hysteresis_params *params, segue_hysteresis *model,
                                  double *smoothing)
{
    if (model)
        *model = (segue_hysteresis){0};
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    if (!model)
        return segue_error_set(segue_context_message(context), SEGUE_BAD_ARGUMENT, "model is NULL");
    segue_hysteresis_params settings = params ? *params : (segue_hysteresis_params){0};
    segue_work work = segue_work_begin(context);
    segue_records checked = segue_records_check(&work, records, count, true);
    if (work.status == SEGUE_OK)
        work.status = begin_model(&work, &checked, &settings, model);
    double used = work.status == SEGUE_OK ? fit_measure(&work, &checked, &settings, model) : 0;
    if (smoothing)
        *smoothing = used;
    segue_status status = segue_work_end(&work);
    if (status != SEGUE_OK)
        segue_hysteresis_free(model);
    return status;
}
