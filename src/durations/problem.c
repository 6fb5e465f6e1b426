#include "problem.h"

#include "src/core/sizes.h"

#include <math.h>
#include <segue/semicrf.h>

enum { THREADS = 64 };

/* For one row or stretch on a slow GPU: for a thread alone, and with the device full. */
static const double STEP_LATENCY = 5e-6, STEP_SECONDS = 5e-9;

typedef enum need { UNUSED, OPTIONAL, REQUIRED } need;

static const struct {
    const char *name;
    need log_mean, log_shape, table;
} FAMILIES[] = {
    [SEGUE_DURATIONS_GEOMETRIC] = {"geometric", REQUIRED, UNUSED, UNUSED},
    [SEGUE_DURATIONS_NEGATIVE_BINOMIAL] = {"negative binomial", REQUIRED, REQUIRED, UNUSED},
    [SEGUE_DURATIONS_POISSON] = {"Poisson", REQUIRED, UNUSED, UNUSED},
    [SEGUE_DURATIONS_UNIFORM] = {"uniform", UNUSED, UNUSED, UNUSED},
    [SEGUE_DURATIONS_TABLE] = {"table", OPTIONAL, UNUSED, REQUIRED},
};

segue_shape segue_dur_table_shape(const dur_problem *problem)
{
    return SEGUE_SHAPE(problem->rows, problem->labels);
}

segue_shape segue_dur_label_shape(const dur_problem *problem)
{
    return SEGUE_SHAPE(problem->labels);
}

uint64_t segue_dur_stretches(const dur_problem *problem)
{
    return divide_up(problem->rows, problem->stretch_rows) * problem->labels;
}

segue_grid segue_dur_grid(const dur_problem *problem, uint64_t items)
{
    return (segue_grid){
        .threads = THREADS,
        .groups = {divide_up(items, THREADS)},
        .seconds = (STEP_LATENCY + STEP_SECONDS * (double)items) * problem->stretch_rows,
    };
}

static void measure(dur_problem *problem, segue_argument duration)
{
    segue_work *work = &problem->work;
    segue_shape shape = segue_tensor_shape(duration.tensor);
    if (shape.rank != 2 || shape.size[0] < 1 || shape.size[1] < 1) {
        segue_refuse_shape(work, duration.name, shape, "[K, C], with both at least 1");
        return;
    }
    problem->rows = segue_check_size(work, shape.size[0], "K, the number of lengths,",
                                     SEGUE_SEMICRF_MAX_DURATIONS);
    problem->labels =
        segue_check_size(work, shape.size[1], "C, the number of labels,", SEGUE_SEMICRF_MAX_LABELS);
    problem->stretch_rows = (uint32_t)ceil(sqrt(problem->rows));
}

static void check_input(dur_problem *problem, const segue_tensor *tensor, const char *name,
                        segue_dtype dtype, segue_shape shape)
{
    segue_check_tensor(&problem->work, &problem->checked,
                       (segue_argument){name, tensor, SEGUE_INPUT}, dtype, shape);
}

static void check_parameter(dur_problem *problem, const segue_tensor *tensor, const char *name,
                            need needed, segue_shape shape)
{
    if (needed == (tensor ? UNUSED : REQUIRED))
        segue_work_fail(&problem->work, SEGUE_BAD_ARGUMENT, "%s is %s by the %s family", name,
                        tensor ? "not used" : "required", FAMILIES[problem->given.family].name);
    check_input(problem, tensor, name, SEGUE_FLOAT32, shape);
}

static void check_distribution(dur_problem *problem)
{
    const segue_durations *given = &problem->given;
    size_t family = given->family;
    if (family >= COUNT_OF(FAMILIES)) {
        segue_work_fail(&problem->work, SEGUE_BAD_ARGUMENT,
                        "family is %d; expected a segue_duration_family", (int)given->family);
        return;
    }
    segue_shape by_label = segue_dur_label_shape(problem);
    check_parameter(problem, given->log_mean, "log_mean", FAMILIES[family].log_mean, by_label);
    check_parameter(problem, given->log_shape, "log_shape", FAMILIES[family].log_shape, by_label);
    check_parameter(problem, given->table, "table", FAMILIES[family].table,
                    segue_dur_table_shape(problem));
    check_input(problem, given->least_length, "least_length", SEGUE_INT32, by_label);
    check_input(problem, given->greatest_length, "greatest_length", SEGUE_INT32, by_label);
}

void segue_dur_begin(dur_problem *problem, segue_context *context, const segue_durations *durations,
                     segue_argument duration, segue_argument tail)
{
    *problem = (dur_problem){.work = segue_work_begin(context)};
    segue_work *work = &problem->work;
    segue_require(work, durations, "durations");
    segue_require(work, duration.tensor, duration.name);
    if (!durations || !duration.tensor)
        return;
    problem->given = *durations;
    problem->has_tail = durations->log_mean && !durations->without_tail;
    measure(problem, duration);
    check_distribution(problem);
    if (problem->has_tail && !tail.tensor)
        segue_work_fail(work, SEGUE_BAD_ARGUMENT, "%s is required unless without_tail is set",
                        tail.name);
    segue_check_tensor(work, &problem->checked, duration, SEGUE_FLOAT32,
                       segue_dur_table_shape(problem));
    segue_check_tensor(work, &problem->checked, tail, SEGUE_FLOAT32,
                       segue_dur_label_shape(problem));
}
