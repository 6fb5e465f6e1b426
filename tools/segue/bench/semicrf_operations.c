#include "semicrf_operations.h"

#include "arrays.h"
#include "device.h"

#include <segue/alternatives.h>
#include <segue/uncertainty.h>

const char *const OPERATION_NAMES[OPERATIONS] = {"logz",    "grad",       "decode", "loss",
                                                 "entropy", "posteriors", "sample", "nbest"};

/* The arguments of one operation. Those it does not use are NULL. */
struct operands {
    segue_context *context;
    enum operation operation;
    segue_semicrf model;
    segue_tensor *totals, *posteriors;
    segue_tensor *gradient_tensors[SCORE_ARRAYS];
    segue_semicrf_gradients gradients;
    segue_semicrf_decoding best;
    segue_semicrf_paths paths;
};

static segue_semicrf_paths new_paths(const struct problem *problem, int64_t count)
{
    segue_context *context = problem->context;
    segue_shape rows = {problem->rows.rank + 1,
                        {count, problem->rows.size[0], problem->rows.size[1]}};
    return (segue_semicrf_paths){
        .count = count,
        .scores = new_tensor(context, SEGUE_FLOAT64, SEGUE_SHAPE(count, problem->batch), NULL),
        .labels = new_tensor(context, SEGUE_INT32, rows, NULL),
        .boundaries = new_tensor(context, SEGUE_INT32, rows, NULL),
    };
}

/* The loss and the posteriors are those of the best segmentation. */
static struct operands new_operands(const struct problem *problem, enum operation operation,
                                    int64_t paths)
{
    segue_context *context = problem->context;
    struct operands operands = {.context = context,
                                .operation = operation,
                                .model = problem_model(problem),
                                .totals = problem_new_totals(problem)};
    segue_semicrf_decoding *best = &operands.best;
    if (operation == GRAD || operation == LOSS)
        operands.gradients = problem_new_gradients(problem, operands.gradient_tensors);
    if (operation == DECODE || operation == POSTERIORS)
        *best = problem_new_segment_list(problem);
    if (operation == LOSS) {
        best->labels = new_tensor(context, SEGUE_INT32, problem->rows, NULL);
        best->boundaries = new_tensor(context, SEGUE_INT32, problem->rows, NULL);
    }
    if (operation == SAMPLE || operation == NBEST)
        operands.paths = new_paths(problem, paths);
    best->score = operands.totals;
    if (operation == LOSS || operation == POSTERIORS)
        check(context, segue_semicrf_decode(context, &operands.model, best));
    if (operation == POSTERIORS)
        operands.posteriors =
            new_tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(problem_positions(problem)), NULL);
    check(context, segue_wait(context));
    return operands;
}

static void destroy_operands(const struct operands *operands)
{
    const segue_semicrf_decoding *best = &operands->best;
    segue_tensor *tensors[] = {
        operands->totals,       operands->posteriors,   best->labels,
        best->boundaries,       best->segments,         best->segment_count,
        operands->paths.scores, operands->paths.labels, operands->paths.boundaries};
    for (size_t i = 0; i < COUNT_OF(tensors); i++)
        segue_tensor_destroy(tensors[i]);
    for (int array = 0; array < SCORE_ARRAYS; array++)
        segue_tensor_destroy(operands->gradient_tensors[array]);
}

static segue_status call(void *user)
{
    const struct operands *operands = user;
    segue_context *context = operands->context;
    const segue_semicrf *model = &operands->model;
    const segue_semicrf_decoding *best = &operands->best;
    switch (operands->operation) {
    case LOGZ:
        return segue_semicrf_logz(context, model, operands->totals);
    case GRAD:
        return segue_semicrf_marginals(context, model, NULL, operands->totals,
                                       &operands->gradients);
    case DECODE:
        return segue_semicrf_decode(context, model, best);
    case LOSS:
        return segue_semicrf_loss(context, model,
                                  &(segue_semicrf_segmentation){best->labels, best->boundaries},
                                  NULL, operands->totals, &operands->gradients);
    case ENTROPY:
        return segue_semicrf_entropy(context, model,
                                     &(segue_semicrf_uncertainty){.entropy = operands->totals});
    case SAMPLE:
        return segue_semicrf_sample(context, model, 0, operands->totals, &operands->paths);
    case NBEST:
        return segue_semicrf_n_best(context, model, &operands->paths);
    default:
        return segue_semicrf_posteriors(context, model, best->segments, best->segment_count,
                                        operands->posteriors);
    }
}

struct measurement time_operation(const struct bench *bench, const struct problem *problem,
                                  enum operation operation, int64_t paths)
{
    segue_context *context = problem->context;
    struct operands operands = new_operands(problem, operation, paths), counting = operands;

    /* The first call builds the kernels and fills the memory pool. Only it counts the chunks. */
    segue_tensor *counts = counting.model.options.chunk_counts = new_chunk_counts(context);
    double first_ms = bench_time_once(bench, (struct timed_call){call, &counting});
    struct measurement result = {.counts = read_chunk_counts(context, counts)};
    segue_tensor_destroy(counts);

    result.timing = bench_repeat(bench, (struct timed_call){call, &operands}, first_ms);
    destroy_operands(&operands);
    return result;
}
