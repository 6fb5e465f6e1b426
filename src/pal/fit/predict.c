#include "src/pal/fit/model.h"
#include "src/pal/fit/records.h"

#include <float.h>
#include <math.h>

static void predict(segue_work *work, const segue_hysteresis *model, const segue_records *records,
                    double *output)
{
    size_t cells = (size_t)model->cells;
    segue_heads head = segue_heads_create(work, records, model->edges, cells, 1);
    if (work->status != SEGUE_OK)
        return;
    double unit = DBL_MIN;
    for (size_t i = 0; i < cells; i++)
        for (size_t j = 0; j <= i; j++)
            unit = fmax(unit, fabs(model->measure[i * cells + j]));
    for (size_t i = 0; i < cells * cells; i++)
        head.measures[i] = i % cells <= i / cells ? (float)(model->measure[i] / unit) : 0;
    if (segue_heads_run(work, &head))
        for (size_t i = 0; i < records->samples; i++)
            output[i] = model->offset + unit * head.outputs[head.sample_steps[i]];
}

segue_status segue_hysteresis_predict(segue_context *context, const segue_hysteresis *model,
                                      const segue_record *records, size_t count, double *output)
{
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    segue_work work = segue_work_begin(context);
    if (work.status == SEGUE_OK)
        work.status = segue_hysteresis_check(model, segue_context_message(context));
    segue_records checked = segue_records_check(&work, records, count, false);
    if (checked.samples > 0 && !output)
        segue_work_fail(&work, SEGUE_BAD_ARGUMENT, "output is NULL");
    else if (checked.samples > 0 && work.status == SEGUE_OK)
        predict(&work, model, &checked, output);
    return segue_work_end(&work);
}
