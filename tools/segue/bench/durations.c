/* segue bench durations */
#include "arrays.h"
#include "crf/problem.h"
#include "device.h"
#include "part.h"
#include "random.h"

#include <segue/durations.h>
#include <stdlib.h>

#define AXES "K,C"

enum { TABLE, BACKWARD, OPERATIONS };
static const char *const OPERATION_NAMES[OPERATIONS] = {"table", "backward"};

static const char *const FAMILY_NAMES[] = {
    [SEGUE_DURATIONS_GEOMETRIC] = "geometric",
    [SEGUE_DURATIONS_NEGATIVE_BINOMIAL] = "negative-binomial",
    [SEGUE_DURATIONS_POISSON] = "poisson",
};

static const struct sample_shape SAMPLES[] = {
    {"small", {2, {100, 24}}, ON_BOTH},
    {"large", {2, {4096, 128}}, ON_BOTH},
};

/* The tables come first, and the rest have an entry for each label. */
enum {
    SCORES,
    SCORES_GRADIENT,
    TAILS,
    TAILS_GRADIENT,
    MEAN,
    MEAN_GRADIENT,
    SHAPE,
    SHAPE_GRADIENT,
    TENSORS
};

struct plan {
    struct bench bench;
    unsigned operations, families;
    segue_tensor *tensors[TENSORS];
    segue_durations durations;
};

static segue_status make_table(void *user)
{
    const struct plan *plan = user;
    return segue_durations_table(plan->bench.context, &plan->durations, plan->tensors[SCORES],
                                 plan->tensors[TAILS]);
}

static segue_status carry_back(void *user)
{
    const struct plan *plan = user;
    segue_tensor *const *tensors = plan->tensors;
    segue_durations_gradients gradients = {
        tensors[MEAN_GRADIENT],
        .log_shape = plan->durations.log_shape ? tensors[SHAPE_GRADIENT] : NULL};
    return segue_durations_backward(plan->bench.context, &plan->durations, tensors[SCORES_GRADIENT],
                                    tensors[TAILS_GRADIENT], &gradients);
}

static void time_family(struct plan *plan, const struct sample_shape *shape,
                        segue_duration_family family)
{
    bool has_shape = family == SEGUE_DURATIONS_NEGATIVE_BINOMIAL;
    plan->durations = (segue_durations){family, plan->tensors[MEAN],
                                        .log_shape = has_shape ? plan->tensors[SHAPE] : NULL};
    for (int operation = 0; operation < OPERATIONS; operation++) {
        struct timed_call call = {operation == TABLE ? make_table : carry_back, plan};
        if (plan->operations >> operation & 1)
            bench_add_row(&plan->bench, OPERATION_NAMES[operation], shape->name, shape->sizes,
                          bench_time(&plan->bench, call),
                          json_pack("{ss}", "family", FAMILY_NAMES[family]));
    }
}

static void time_shape(void *user, const struct sample_shape *shape)
{
    struct plan *plan = user;
    int64_t durations = shape->sizes.size[0], labels = shape->sizes.size[1];
    check_limits((struct sizes){1, 1, durations, labels}, false);
    uint64_t random = plan->bench.seed;
    float *values = allocate(durations * labels, sizeof *values);
    for (int64_t i = 0; i < durations * labels; i++)
        values[i] = (float)(1 + random_normal(&random));
    for (int i = 0; i < TENSORS; i++)
        plan->tensors[i] = new_tensor(plan->bench.context, SEGUE_FLOAT32,
                                      i < TAILS ? shape->sizes : SEGUE_SHAPE(labels), values);
    free(values);
    check(plan->bench.context, segue_wait(plan->bench.context));
    for (size_t family = 0; family < COUNT_OF(FAMILY_NAMES); family++)
        if (plan->families >> family & 1)
            time_family(plan, shape, (segue_duration_family)family);
    for (int i = 0; i < TENSORS; i++)
        segue_tensor_destroy(plan->tensors[i]);
}

int run_bench_durations(const struct invocation *call)
{
    struct plan plan = {0};
    struct text_list texts = {0}, operations = {0}, families = {0};
    const struct command_option options[] = {
        {"shape", AXES, "or small or large; may be repeated", .list = &texts},
        {"op", "NAME", "table or backward (default: both)", .list = &operations},
        {"family", "NAME", "geometric, negative-binomial or poisson (default: all)",
         .list = &families},
    };
    bench_parse(&plan.bench, call, options, COUNT_OF(options));
    plan.operations = choose_some("op", operations, OPERATION_NAMES, OPERATIONS, ~0U);
    plan.families = choose_some("family", families, FAMILY_NAMES, COUNT_OF(FAMILY_NAMES), ~0U);
    struct shape_list shapes = parse_shapes(texts, AXES, SAMPLES, COUNT_OF(SAMPLES));
    bench_open(&plan.bench, (segue_context_params){0});
    bench_each_shape(&plan.bench, shapes, time_shape, &plan);
    bench_finish(&plan.bench, AXES, &(struct column){"family", "family", 0}, 1);
    free(texts.items);
    free(operations.items);
    free(families.items);
    return EXIT_SUCCESS;
}
