#include "graphs.h"

#include "arrays.h"
#include "device.h"
#include "random.h"

#include <stdlib.h>

enum operation { INFER, TRAIN, OPERATIONS };
static const char *const OPERATION_NAMES[OPERATIONS] = {"infer", "train"};

enum { BOTH_PRECISIONS = SEGUE_MIXED + 1 };
static const char *const PRECISION_NAMES[] = {
    [SEGUE_FP32] = "fp32", [SEGUE_MIXED] = "mixed", [BOTH_PRECISIONS] = "both"};

static const char *const GEMM_NAMES[] = {
    [SEGUE_GEMM_AUTO] = "auto", [SEGUE_GEMM_OWN] = "own", [SEGUE_GEMM_CLBLAST] = "clblast"};

struct plan {
    struct bench bench;
    const struct graph_part *part;
    unsigned operations;
    int precision;
    bool causal;
};

/* Never zeros, on which a GPU draws less power and so runs faster. The numbers repeat after a
 * prime count, since drawing them all would take longer than the benchmark. */
static segue_tensor *new_random_tensor(struct trial *trial, segue_shape shape)
{
    enum { PERIOD = 65521 };
    segue_tensor *tensor = new_tensor(trial->context, SEGUE_FLOAT32, shape, NULL);
    int64_t count = segue_shape_elements(shape);
    float *values = allocate(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = i < PERIOD ? (float)random_normal(&trial->seed) : values[i - PERIOD];
    check(trial->context, segue_tensor_write(tensor, values, segue_tensor_bytes(tensor)));
    free(values);
    return tensor;
}

segue_value *trial_input(struct trial *trial, segue_shape shape)
{
    trial->input = new_random_tensor(trial, shape);
    return trial->input_value = segue_graph_input(trial->graph, trial->input);
}

static segue_status run_graph(void *graph)
{
    return segue_graph_run(graph);
}

static void time_graph(struct plan *plan, const struct trial *trial, const char *name,
                       enum operation operation)
{
    struct bench *bench = &plan->bench;
    struct timed_call call = {run_graph, trial->graph};
    check(bench->context, segue_wait(bench->context));
    struct timing timing = bench_time(bench, call);

    uint64_t working_bytes;
    check(bench->context, segue_measure_begin(bench->context));
    check(bench->context, segue_graph_run(trial->graph));
    check(bench->context, segue_measure_end(bench->context, &working_bytes));

    const struct graph_part *part = plan->part;
    double flops = part->flops(trial) * (operation == TRAIN ? 3 : 1);
    bench_add_row(bench, part->only_operation ? part->only_operation : OPERATION_NAMES[operation],
                  name, trial->sizes, timing,
                  json_pack("{ss sf sI}", "precision",
                            PRECISION_NAMES[segue_graph_precision(trial->graph)], "tflops",
                            flops / timing.median_ms / 1e9, "working_bytes",
                            (json_int_t)working_bytes));
}

static void run_trial(struct plan *plan, const struct sample_shape *shape, enum operation operation,
                      segue_graph_params params)
{
    segue_context *context = plan->bench.context;
    struct trial trial = {.sizes = shape->sizes,
                          .causal = plan->causal,
                          .context = context,
                          .seed = plan->bench.seed};
    params.training = operation == TRAIN;
    check(context, segue_graph_create(context, &params, &trial.graph));
    if (plan->precision == BOTH_PRECISIONS &&
        segue_graph_precision(trial.graph) != params.precision) {
        segue_graph_destroy(trial.graph);
        return;
    }
    segue_value *result = plan->part->build(&trial);
    check(context, segue_graph_status(trial.graph));

    segue_tensor *output = NULL, *gradient = NULL;
    if (operation == TRAIN) {
        gradient = new_random_tensor(&trial, segue_value_shape(result));
        check(context, segue_graph_differentiate(trial.graph, result, gradient));
    }
    if (operation == INFER) {
        output = new_tensor(context, SEGUE_FLOAT32, segue_value_shape(result), NULL);
        check(context, segue_graph_output(trial.graph, result, output));
    } else if (segue_weights_count(params.weights) == 0) {
        output = new_tensor(context, SEGUE_FLOAT32, segue_tensor_shape(trial.input), NULL);
        check(context, segue_graph_output_gradient(trial.graph, trial.input_value, output));
    }
    time_graph(plan, &trial, shape->name, operation);

    segue_graph_destroy(trial.graph);
    segue_tensor_destroy(trial.input);
    segue_tensor_destroy(output);
    segue_tensor_destroy(gradient);
}

static void time_shape(void *user, const struct sample_shape *shape)
{
    struct plan *plan = user;
    segue_context *context = plan->bench.context;
    segue_graph_params params = {0};
    check(context, segue_weights_create(context, plan->bench.seed, &params.weights));
    for (params.precision = SEGUE_FP32; params.precision <= SEGUE_MIXED; params.precision++)
        for (int operation = 0; operation < OPERATIONS; operation++)
            if (plan->operations >> operation & 1 &&
                (plan->precision == BOTH_PRECISIONS || plan->precision == (int)params.precision))
                run_trial(plan, shape, operation, params);
    segue_weights_destroy(params.weights);
    check(context, segue_context_trim(context));
}

int run_graph_bench(const struct invocation *call, const struct graph_part *part)
{
    struct plan plan = {.part = part};
    struct text_list texts = {0}, operations = {0};
    const char *precision = PRECISION_NAMES[BOTH_PRECISIONS], *gemm = GEMM_NAMES[0];
    struct command_option options[6] = {
        {"shape", part->axes, part->shape_help, .list = &texts},
        {"precision", "NAME", "fp32, mixed or both (default: both)", .text = &precision},
        {"gemm", "NAME", "the kernels of fp32 products: auto, own or clblast (default: auto)",
         .text = &gemm},
    };
    size_t count = 3;
    if (!part->only_operation)
        options[count++] = (struct command_option){
            "op", "NAME", "infer, or train for forward and backward (default: both)",
            .list = &operations};
    if (part->attends)
        options[count++] = (struct command_option){"causal", NULL, "a position sees no later one",
                                                   .flag = &plan.causal};
    if (part->selector)
        options[count++] = *part->selector;
    bench_parse(&plan.bench, call, options, count);
    plan.precision =
        find_choice("precision", precision, PRECISION_NAMES, COUNT_OF(PRECISION_NAMES));
    plan.operations = choose_some("op", operations, OPERATION_NAMES, OPERATIONS,
                                  1U << INFER | (part->only_operation ? 0 : 1U << TRAIN));
    struct shape_list shapes = parse_shapes(texts, part->axes, part->samples, part->sample_count);
    segue_gemm_choice kernels = find_choice("gemm", gemm, GEMM_NAMES, COUNT_OF(GEMM_NAMES));
    if (kernels != SEGUE_GEMM_AUTO)
        bench_note_option(&plan.bench, gemm);

    bench_open(&plan.bench, (segue_context_params){.gemm = kernels});
    bench_each_shape(&plan.bench, shapes, time_shape, &plan);
    static const struct column COLUMNS[] = {{"precision", "precision", 0},
                                            {"tflops", "TFLOP/s", 1},
                                            {"working_bytes", "working MiB", 1 << 20}};
    bench_finish(&plan.bench, part->axes, COLUMNS, COUNT_OF(COLUMNS));

    free(texts.items);
    free(operations.items);
    return EXIT_SUCCESS;
}
