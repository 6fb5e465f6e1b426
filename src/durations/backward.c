#include "dur_label_gradients.kernel.h"
#include "dur_stretch_gradients.kernel.h"
#include "dur_table_gradient.kernel.h"
#include "kernels/layout.h"
#include "table.h"

static void check_gradient(dur_problem *problem, const segue_tensor *gradient, const char *name,
                           const segue_tensor *parameter)
{
    if (parameter)
        segue_check_tensor(&problem->work, &problem->checked,
                           (segue_argument){name, gradient, SEGUE_OUTPUT}, SEGUE_FLOAT32,
                           segue_tensor_shape(parameter));
    else if (gradient)
        segue_work_fail(&problem->work, SEGUE_BAD_ARGUMENT,
                        "%s is asked for, but that parameter was not given", name);
}

static void check_gradients(dur_problem *problem, const segue_durations_gradients *gradients)
{
    segue_require(&problem->work, gradients, "gradients");
    if (!gradients)
        return;
    const segue_durations *given = &problem->given;
    check_gradient(problem, gradients->log_mean, "the gradient of log_mean", given->log_mean);
    check_gradient(problem, gradients->log_shape, "the gradient of log_shape", given->log_shape);
    check_gradient(problem, gradients->table, "the gradient of table", given->table);
}

static uint32_t watch_gradient(dur_problem *problem, const char *name, segue_shape shape)
{
    static const char *const problems[] = {"is not finite"};
    return segue_work_watch(&problem->work, name, shape, problems, 1);
}

static void queue_gradients(dur_problem *problem, segue_span duration_gradient,
                            segue_span tail_gradient, const segue_durations_gradients *gradients)
{
    segue_work *work = &problem->work;
    const uint64_t stretches = segue_dur_stretches(problem);
    segue_span duration = segue_work_scratch(work, duration_gradient.bytes, "the duration table");
    segue_span laws = segue_dur_tabulate(problem, duration, (segue_span){0});
    segue_span sums =
        segue_work_scratch(work, 2 * sizeof(float) * SUM_PAIRS * stretches, "the stretches' sums");
    segue_span counts =
        segue_work_scratch(work, sizeof(float) * problem->labels, "the labels' counts");

    launch_dur_stretch_gradients(
        work, segue_dur_grid(problem, stretches),
        &(dur_stretch_gradients_launch){
            DUR_SIZES(problem),
            .laws = laws,
            .duration = duration,
            .duration_gradient = duration_gradient,
            .sums = sums,
            .site = watch_gradient(problem, "duration_gradient", segue_dur_table_shape(problem)),
        });
    launch_dur_label_gradients(
        work, segue_dur_grid(problem, problem->labels),
        &(dur_label_gradients_launch){
            DUR_SIZES(problem),
            .laws = laws,
            .duration = duration,
            .tail_gradient = tail_gradient,
            .sums = sums,
            .counts = counts,
            .mean_gradient = segue_tensor_span(gradients->log_mean),
            .shape_gradient = segue_tensor_span(gradients->log_shape),
            .writes_mean = gradients->log_mean != NULL,
            .writes_shape = gradients->log_shape != NULL,
            .site = watch_gradient(problem, "tail_gradient", segue_dur_label_shape(problem)),
        });
    if (gradients->table)
        launch_dur_table_gradient(work, segue_dur_grid(problem, stretches),
                                  &(dur_table_gradient_launch){
                                      DUR_SIZES(problem),
                                      .laws = laws,
                                      .duration = duration,
                                      .duration_gradient = duration_gradient,
                                      .counts = counts,
                                      .table_gradient = segue_tensor_span(gradients->table),
                                  });
}

segue_status segue_durations_backward(segue_context *context, const segue_durations *durations,
                                      const segue_tensor *duration_gradient,
                                      const segue_tensor *tail_gradient,
                                      const segue_durations_gradients *gradients)
{
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    dur_problem problem;
    segue_dur_begin(&problem, context, durations,
                    (segue_argument){"duration_gradient", duration_gradient, SEGUE_INPUT},
                    (segue_argument){"tail_gradient", tail_gradient, SEGUE_INPUT});
    check_gradients(&problem, gradients);
    if (gradients && problem.work.status == SEGUE_OK)
        queue_gradients(&problem, segue_tensor_span(duration_gradient),
                        segue_tensor_span(tail_gradient), gradients);
    return segue_work_end(&problem.work);
}
