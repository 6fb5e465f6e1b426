/* segue bench semicrf */
#include "command.h"
#include "device.h"
#include "report.h"
#include "synthetic.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUDGET_MS = 300, MIN_REPEATS = 3, MAX_REPEATS = 5000 };

enum operation { LOGZ, GRAD, DECODE, OPERATIONS };
static const char *const OPERATION_NAMES[OPERATIONS] = {"logz", "grad", "decode"};

static const struct shape {
    const char *name;
    struct sizes sizes;
    bool needs_gpu; /* too slow on a CPU to run unasked */
} NAMED_SHAPES[] = {
    {"text", {64, 128, 8, 9}, false},        {"speech", {32, 300, 30, 39}, false},
    {"batch", {64, 1000, 100, 24}, false},   {"wide", {16, 1000, 16, 128}, false},
    {"genome", {1, 1000000, 200, 6}, false}, {"long", {4, 100000, 1000, 24}, true},
};

struct timing {
    const char *name;
    struct sizes sizes;
    enum operation operation;
    double median_ms, first_ms;
    size_t repeats;
};

struct bench {
    segue_context *context;
    bool selected[OPERATIONS];
    struct timing *timings;
    size_t timing_count;
};

/* The arguments of one operation. Those it does not use are NULL. */
struct operands {
    segue_semicrf model;
    segue_tensor *log_z;
    segue_tensor *gradient_tensors[SCORE_ARRAYS];
    segue_semicrf_gradients gradients;
    segue_semicrf_decoding decoding;
};

static struct shape parse_shape(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(NAMED_SHAPES); i++)
        if (strcmp(text, NAMED_SHAPES[i].name) == 0)
            return NAMED_SHAPES[i];
    int64_t size[4];
    const char *rest = text;
    for (int i = 0; i < 4; i++) {
        uint64_t number;
        if (!scan_number(&rest, &number) || number == 0 || number > INT64_MAX ||
            *rest++ != (i < 3 ? ',' : '\0'))
            fail_usage("--shape is '%s'; expected B,T,K,C, all positive, or one of text, speech, "
                       "batch, wide, genome and long",
                       text);
        size[i] = (int64_t)number;
    }
    return (struct shape){.sizes = {size[0], size[1], size[2], size[3]}};
}

static void select_operations(struct bench *bench, struct text_list names)
{
    for (int operation = 0; operation < OPERATIONS; operation++)
        bench->selected[operation] = names.count == 0;
    for (size_t i = 0; i < names.count; i++) {
        int operation = 0;
        while (strcmp(names.items[i], OPERATION_NAMES[operation]) != 0)
            if (++operation == OPERATIONS)
                fail_usage("--op is '%s'; expected logz, grad or decode", names.items[i]);
        bench->selected[operation] = true;
    }
}

static double time_call(segue_context *context, enum operation operation,
                        const struct operands *operands)
{
    const segue_semicrf *model = &operands->model;
    double begin = now_ms();
    if (operation == LOGZ)
        check(context, segue_semicrf_logz(context, model, operands->log_z));
    else if (operation == GRAD)
        check(context,
              segue_semicrf_marginals(context, model, NULL, operands->log_z, &operands->gradients));
    else
        check(context, segue_semicrf_decode(context, model, &operands->decoding));
    check(context, segue_wait(context));
    return now_ms() - begin;
}

static int compare_times(const void *first, const void *second)
{
    double one = *(const double *)first, other = *(const double *)second;
    return (one > other) - (one < other);
}

static struct timing time_operation(const struct problem *problem, enum operation operation)
{
    segue_context *context = problem->context;
    struct operands operands = {.model = problem_model(problem)};
    if (operation == DECODE)
        operands.decoding = problem_new_decoding(problem);
    else
        operands.log_z = problem_new_totals(problem);
    if (operation == GRAD)
        operands.gradients = problem_new_gradients(problem, false, operands.gradient_tensors);
    check(context, segue_wait(context));

    /* The first call builds the kernels and fills the memory pool. */
    struct timing timing = {.operation = operation,
                            .first_ms = time_call(context, operation, &operands)};
    double times[MAX_REPEATS], spent = 0;
    size_t count = 0;
    for (; count < MIN_REPEATS || (count < MAX_REPEATS && spent < BUDGET_MS); count++)
        spent += times[count] = time_call(context, operation, &operands);
    qsort(times, count, sizeof *times, compare_times);
    timing.median_ms = (times[(count - 1) / 2] + times[count / 2]) / 2;
    timing.repeats = count;

    for (int array = 0; array < SCORE_ARRAYS; array++)
        segue_tensor_destroy(operands.gradient_tensors[array]);
    segue_tensor_destroy(operands.log_z);
    segue_tensor_destroy(operands.decoding.score);
    segue_tensor_destroy(operands.decoding.segments);
    segue_tensor_destroy(operands.decoding.segment_count);
    return timing;
}

/* Takes over the problem. */
static void time_problem(struct bench *bench, struct problem problem, const char *name)
{
    segue_shape duration = segue_tensor_shape(problem.scores[DURATION]);
    for (int operation = 0; operation < OPERATIONS; operation++) {
        if (!bench->selected[operation])
            continue;
        struct timing timing = time_operation(&problem, operation);
        timing.name = name;
        timing.sizes = (struct sizes){problem.batch, problem_longest(&problem), duration.size[0],
                                      duration.size[1]};
        bench->timings[bench->timing_count++] = timing;
    }
    problem_destroy(&problem);
    check(bench->context, segue_context_trim(bench->context));
}

static void time_shape(struct bench *bench, struct shape shape, struct synthetic synthetic,
                       uint64_t seed)
{
    synthetic.sizes = shape.sizes;
    /* Checked first, as drawing the scores could take minutes and all the host's memory. */
    uint64_t limit = segue_context_device(bench->context)->limits.buffer_bytes;
    for (int array = EMISSION; array <= TRANSITION; array++) {
        int64_t count = segue_shape_elements(synthetic_shape(&synthetic, array));
        if (count < 0 || (uint64_t)count > limit / sizeof(float))
            fail("%s would be larger than the device's limit of %" PRIu64 " bytes a tensor",
                 SCORE_NAMES[array], limit);
    }
    synthetic_draw(&synthetic, seed);
    struct problem problem = synthetic_upload(&synthetic, bench->context);
    synthetic_destroy(&synthetic);
    time_problem(bench, problem, shape.name);
}

static void print_timings_as_json(const struct bench *bench)
{
    const segue_device_info *device = segue_context_device(bench->context);
    json_t *list = json_array();
    for (size_t i = 0; i < bench->timing_count; i++) {
        const struct timing *timing = &bench->timings[i];
        struct sizes sizes = timing->sizes;
        json_t *shape = json_pack("[IIII]", (json_int_t)sizes.batch, (json_int_t)sizes.length,
                                  (json_int_t)sizes.durations, (json_int_t)sizes.labels);
        json_array_append_new(list, json_pack("{ss so ss sf ss? ss sf si}", "op",
                                              OPERATION_NAMES[timing->operation], "shape", shape,
                                              "device", device->id, "ms", timing->median_ms, "name",
                                              timing->name, "device_name", device->name, "first_ms",
                                              timing->first_ms, "repeats", (int)timing->repeats));
    }
    print_json(list);
}

static void print_timings(const struct bench *bench)
{
    const segue_device_info *device = segue_context_device(bench->context);
    printf("%s, %s\n%-8s%6s%10s%7s%6s  %-7s%12s%9s%12s\n", device->id, device->name, "shape", "B",
           "T", "K", "C", "op", "median ms", "repeats", "first ms");
    for (size_t i = 0; i < bench->timing_count; i++) {
        const struct timing *timing = &bench->timings[i];
        struct sizes sizes = timing->sizes;
        printf("%-8s%6" PRId64 "%10" PRId64 "%7" PRId64 "%6" PRId64 "  %-7s%12.3f%9zu%12.1f\n",
               timing->name ? timing->name : "-", sizes.batch, sizes.length, sizes.durations,
               sizes.labels, OPERATION_NAMES[timing->operation], timing->median_ms, timing->repeats,
               timing->first_ms);
    }
}

int run_bench_semicrf(const struct invocation *call)
{
    struct text_list shape_texts = {0}, operations = {0}, paths = {0};
    struct synthetic form = {0};
    bool full_model = false, json;
    const char *device;
    uint64_t seed;
    const struct command_option options[] = {
        {"shape", "B,T,K,C", "or text, speech, batch, wide, genome or long; may be repeated",
         .list = &shape_texts},
        {"problem", "PATH", "a folder of .npy files or an .npz; may be repeated", .list = &paths},
        {"op", "NAME", "logz, grad or decode; may be repeated (default: all)", .list = &operations},
        {"dense", NULL, "give the shapes a K x C x C transition", .flag = &form.dense},
        {"full-model", NULL, "give the shapes start, end and tail scores", .flag = &full_model},
        device_option(&device),
        seed_option(&seed),
        json_option(&json),
    };
    parse_arguments(call, options, COUNT_OF(options));
    if (full_model)
        form.optional = SCORE_BIT(START) | SCORE_BIT(END) | SCORE_BIT(TAIL);
    struct bench bench = {0};
    select_operations(&bench, operations);
    bool by_default = shape_texts.count + paths.count == 0;
    size_t shape_count = by_default ? COUNT_OF(NAMED_SHAPES) : shape_texts.count;
    struct shape *shapes = allocate((int64_t)shape_count, sizeof *shapes);
    for (size_t i = 0; i < shape_count; i++)
        shapes[i] = by_default ? NAMED_SHAPES[i] : parse_shape(shape_texts.items[i]);

    bench.context = open_device(device);
    bench.timings =
        allocate((int64_t)(shape_count + paths.count) * OPERATIONS, sizeof *bench.timings);
    bool on_cpu = segue_context_device(bench.context)->kind == SEGUE_DEVICE_CPU;
    for (size_t i = 0; i < shape_count; i++)
        if (!(by_default && on_cpu && shapes[i].needs_gpu))
            time_shape(&bench, shapes[i], form, seed);
    for (size_t i = 0; i < paths.count; i++) {
        struct archive archive = archive_open(paths.items[i]);
        time_problem(&bench, problem_load(bench.context, &archive), "problem");
        archive_close(&archive);
    }
    if (json)
        print_timings_as_json(&bench);
    else
        print_timings(&bench);

    segue_context_destroy(bench.context);
    free(bench.timings);
    free(shapes);
    free(shape_texts.items);
    free(operations.items);
    free(paths.items);
    return EXIT_SUCCESS;
}
