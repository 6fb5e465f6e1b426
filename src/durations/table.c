#include "table.h"

#include "dur_laws.kernel.h"
#include "dur_normalise.kernel.h"
#include "dur_weigh.kernel.h"
#include "dur_write.kernel.h"
#include "kernels/layout.h"
#include "src/core/sizes.h"

#define WATCH(problem, name, shape, problems)                                                      \
    segue_work_watch(&(problem)->work, name, shape, problems, COUNT_OF(problems))

static segue_span make_laws(dur_problem *problem, segue_span tail)
{
    static const char *const bad_parameter[] = {"is not finite"};
    static const char *const bad_bound[] = {"is negative",
                                            "is more than K, the number of rows of duration",
                                            "is more than the label's greatest_length"};
    const segue_durations *given = &problem->given;
    segue_shape shape = segue_dur_label_shape(problem);
    dur_laws_launch launch = {
        DUR_SIZES(problem),
        .log_mean = segue_tensor_span(given->log_mean),
        .log_shape = segue_tensor_span(given->log_shape),
        .least_length = segue_tensor_span(given->least_length),
        .greatest_length = segue_tensor_span(given->greatest_length),
        .table = segue_tensor_span(given->table),
        .laws = segue_work_scratch(&problem->work, sizeof(float) * LAW_WORDS * problem->labels,
                                   "the labels' distributions"),
        .tail = tail,
        .has_mean = given->log_mean != NULL,
        .has_shape = given->log_shape != NULL,
        .has_least = given->least_length != NULL,
        .has_greatest = given->greatest_length != NULL,
        .has_table = given->table != NULL,
        .has_tail = problem->has_tail,
        .writes_tail = tail.bytes != 0,
        .is_poisson = given->family == SEGUE_DURATIONS_POISSON,
    };
    /* One by one, since the order of the sites decides which of several faults is told. */
    launch.mean_site = WATCH(problem, "log_mean", shape, bad_parameter);
    launch.shape_site = WATCH(problem, "log_shape", shape, bad_parameter);
    launch.greatest_site = WATCH(problem, "greatest_length", shape, bad_bound);
    launch.least_site = WATCH(problem, "least_length", shape, bad_bound);
    launch_dur_laws(&problem->work, segue_dur_grid(problem, problem->labels), &launch);
    return launch.laws;
}

segue_span segue_dur_tabulate(dur_problem *problem, segue_span duration, segue_span tail)
{
    static const char *const no_length[] = {"forbids, as do the label's other allowed lengths"};
    const uint64_t pair_bytes = 2 * sizeof(float), stretches = segue_dur_stretches(problem);
    segue_work *work = &problem->work;
    segue_shape shape = segue_dur_table_shape(problem);
    segue_span table = segue_tensor_span(problem->given.table);
    bool has_table = problem->given.table != NULL;

    segue_span laws = make_laws(problem, tail);
    segue_span weights =
        segue_work_scratch(work, pair_bytes * WEIGHT_PAIRS * stretches, "the stretches' weights");
    segue_span log_totals =
        segue_work_scratch(work, pair_bytes * problem->labels, "the labels' totals");
    launch_dur_weigh(work, segue_dur_grid(problem, stretches),
                     &(dur_weigh_launch){
                         DUR_SIZES(problem),
                         .laws = laws,
                         .table = table,
                         .weights = weights,
                         .has_table = has_table,
                         .table_site = segue_work_watch_scores(work, "table", problem->given.table),
                     });
    launch_dur_normalise(work, segue_dur_grid(problem, problem->labels),
                         &(dur_normalise_launch){
                             DUR_SIZES(problem),
                             .laws = laws,
                             .weights = weights,
                             .log_totals = log_totals,
                             .no_length_site = WATCH(problem, "table", shape, no_length),
                         });
    launch_dur_write(work, segue_dur_grid(problem, stretches),
                     &(dur_write_launch){
                         DUR_SIZES(problem),
                         .laws = laws,
                         .table = table,
                         .weights = weights,
                         .log_totals = log_totals,
                         .duration = duration,
                         .has_table = has_table,
                     });
    return laws;
}

segue_status segue_durations_table(segue_context *context, const segue_durations *durations,
                                   segue_tensor *duration, segue_tensor *tail)
{
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    dur_problem problem;
    segue_dur_begin(&problem, context, durations,
                    (segue_argument){"duration", duration, SEGUE_OUTPUT},
                    (segue_argument){"tail", tail, SEGUE_OUTPUT});
    if (problem.work.status == SEGUE_OK)
        segue_dur_tabulate(&problem, segue_tensor_span(duration), segue_tensor_span(tail));
    return segue_work_end(&problem.work);
}
