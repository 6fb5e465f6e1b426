/* segue bench semicrf */
#include "bench_operations.h"
#include "bench_shapes.h"
#include "command.h"
#include "device.h"
#include "report.h"

#include <inttypes.h>
#include <segue/alternatives.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_RANDOM_SHAPES = 10000 };

struct timing {
    const char *name;
    struct sizes sizes;
    enum operation operation;
    struct measurement measured;
};

struct bench {
    segue_context *context;
    bool selected[OPERATIONS];
    struct synthetic form;
    bool sequential, never_forgets;
    uint64_t seed, paths, budget_ms;
    struct timing *timings;
    size_t timing_count;
};

static void select_operations(struct bench *bench, struct text_list names)
{
    for (int operation = 0; operation < OPERATIONS; operation++)
        bench->selected[operation] = names.count == 0 && operation <= DECODE;
    for (size_t i = 0; i < names.count; i++) {
        int operation = 0;
        while (strcmp(names.items[i], OPERATION_NAMES[operation]) != 0)
            if (++operation == OPERATIONS)
                fail_usage("--op is '%s'; expected " OPERATION_LIST, names.items[i]);
        bench->selected[operation] = true;
    }
}

/* Takes over the problem. */
static void time_problem(struct bench *bench, struct problem problem, const char *name)
{
    segue_shape duration = segue_tensor_shape(problem.scores[DURATION]);
    struct sizes sizes = {problem.batch, problem_longest(&problem), duration.size[0],
                          duration.size[1]};
    problem.options.sequential = bench->sequential;
    for (int operation = 0; operation < OPERATIONS; operation++) {
        if (!bench->selected[operation])
            continue;
        bench->timings[bench->timing_count++] = (struct timing){
            name, sizes, operation,
            time_operation(&problem, operation, (int64_t)bench->paths, (double)bench->budget_ms)};
    }
    problem_destroy(&problem);
    check(bench->context, segue_context_trim(bench->context));
}

static void time_shape(struct bench *bench, struct shape shape)
{
    struct synthetic synthetic = bench->form;
    synthetic.sizes = shape.sizes;
    synthetic_check(&synthetic, bench->context);
    synthetic_draw(&synthetic, bench->seed);
    if (bench->never_forgets)
        synthetic_keep_labels(&synthetic);
    struct problem problem = synthetic_upload(&synthetic, bench->context);
    synthetic_destroy(&synthetic);
    time_problem(bench, problem, shape.name);
}

static json_t *sizes_as_json(struct sizes sizes)
{
    return json_pack("[IIII]", (json_int_t)sizes.batch, (json_int_t)sizes.length,
                     (json_int_t)sizes.durations, (json_int_t)sizes.labels);
}

static void print_timings_as_json(const struct bench *bench)
{
    const segue_device_info *device = segue_context_device(bench->context);
    json_t *list = json_array();
    for (size_t i = 0; i < bench->timing_count; i++) {
        const struct timing *timing = &bench->timings[i];
        const struct measurement *measured = &timing->measured;
        json_array_append_new(
            list,
            json_pack("{ss so ss sf ss? ss sf si si si}", "op", OPERATION_NAMES[timing->operation],
                      "shape", sizes_as_json(timing->sizes), "device", device->id, "ms",
                      measured->median_ms, "name", timing->name, "device_name", device->name,
                      "first_ms", measured->first_ms, "repeats", (int)measured->repeats, "chunks",
                      measured->counts.chunks, "reruns", measured->counts.reruns));
    }
    print_json(list);
}

static void print_timings(const struct bench *bench)
{
    const segue_device_info *device = segue_context_device(bench->context);
    printf("%s, %s\n%-8s%6s%10s%7s%6s  %-11s%10s%9s%10s%8s%8s\n", device->id, device->name, "shape",
           "B", "T", "K", "C", "op", "median ms", "repeats", "first ms", "chunks", "reruns");
    for (size_t i = 0; i < bench->timing_count; i++) {
        const struct timing *timing = &bench->timings[i];
        const struct measurement *measured = &timing->measured;
        struct sizes sizes = timing->sizes;
        printf("%-8s%6" PRId64 "%10" PRId64 "%7" PRId64 "%6" PRId64
               "  %-11s%10.3f%9zu%10.1f%8d%8d\n",
               timing->name ? timing->name : "-", sizes.batch, sizes.length, sizes.durations,
               sizes.labels, OPERATION_NAMES[timing->operation], measured->median_ms,
               measured->repeats, measured->first_ms, measured->counts.chunks,
               measured->counts.reruns);
    }
}

struct cases {
    struct shape *shapes;
    size_t shape_count;
    struct text_list paths;
    bool by_default;
};

static void choose_shapes(struct cases *cases, struct text_list texts, uint64_t random_count,
                          uint64_t seed)
{
    if (random_count > MAX_RANDOM_SHAPES)
        fail_usage("--random is %" PRIu64 "; expected at most %d", random_count, MAX_RANDOM_SHAPES);
    cases->by_default = texts.count + cases->paths.count + random_count == 0;
    cases->shape_count = cases->by_default ? NAMED_SHAPE_COUNT : texts.count + random_count;
    cases->shapes = allocate((int64_t)cases->shape_count, sizeof *cases->shapes);
    for (size_t i = 0; i < cases->shape_count; i++)
        cases->shapes[i] = cases->by_default ? NAMED_SHAPES[i]
                           : i < texts.count ? parse_shape(texts.items[i])
                                             : random_shape(&seed);
}

static void list_shapes(const struct cases *cases, bool json)
{
    json_t *list = json ? json_array() : NULL;
    for (size_t i = 0; i < cases->shape_count; i++) {
        struct sizes sizes = cases->shapes[i].sizes;
        if (json)
            json_array_append_new(list, sizes_as_json(sizes));
        else
            printf("%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 "\n", sizes.batch, sizes.length,
                   sizes.durations, sizes.labels);
    }
    if (json)
        print_json(list);
}

static void time_cases(struct bench *bench, const struct cases *cases, const char *device,
                       bool json)
{
    bench->context = open_device(device);
    bench->timings = allocate((int64_t)(cases->shape_count + cases->paths.count) * OPERATIONS,
                              sizeof *bench->timings);
    bool on_cpu = segue_context_device(bench->context)->kind == SEGUE_DEVICE_CPU;
    for (size_t i = 0; i < cases->shape_count; i++)
        if (!(cases->by_default && on_cpu && cases->shapes[i].needs_gpu))
            time_shape(bench, cases->shapes[i]);
    for (size_t i = 0; i < cases->paths.count; i++) {
        struct archive archive = archive_open(cases->paths.items[i]);
        time_problem(bench, problem_load(bench->context, &archive, ON_DEVICE), "problem");
        archive_close(&archive);
    }
    if (json)
        print_timings_as_json(bench);
    else
        print_timings(bench);
    segue_context_destroy(bench->context);
    free(bench->timings);
}

int run_bench_semicrf(const struct invocation *call)
{
    struct bench bench = {.paths = 10, .budget_ms = 300};
    struct cases cases = {0};
    struct text_list shape_texts = {0}, operations = {0};
    bool full_model = false, only_list = false, json;
    const char *device;
    uint64_t random_count = 0;
    const struct command_option options[] = {
        {"shape", "B,T,K,C", "or text, speech, batch, wide, genome or long; may be repeated",
         .list = &shape_texts},
        {"random", "N", "that many random shapes", .number = &random_count},
        {"problem", "PATH", "a folder of .npy files or an .npz; may be repeated",
         .list = &cases.paths},
        {"op", "NAME", OPERATION_LIST " (default: the first three)", .list = &operations},
        {"count", "N", "segmentations of each sequence for sample and nbest (default: 10)",
         .number = &bench.paths},
        {"dense", NULL, "give the shapes a K x C x C transition", .flag = &bench.form.dense},
        {"full-model", NULL, "give the shapes start, end and tail scores", .flag = &full_model},
        {"never-forgets", NULL, "give the shapes an identity transition",
         .flag = &bench.never_forgets},
        sequential_option(&bench.sequential),
        {"budget", "MS", "how long to repeat each operation (default: 300)",
         .number = &bench.budget_ms},
        {"list", NULL, "print the shapes instead of timing them", .flag = &only_list},
        device_option(&device),
        seed_option(&bench.seed),
        json_option(&json),
    };
    parse_arguments(call, options, COUNT_OF(options));
    if (full_model)
        bench.form.optional = SCORE_BIT(START) | SCORE_BIT(END) | SCORE_BIT(TAIL);
    select_operations(&bench, operations);
    int most_paths = bench.selected[NBEST] ? SEGUE_SEMICRF_MAX_BEST : SEGUE_SEMICRF_MAX_SAMPLES;
    if (bench.paths < 1 || bench.paths > (uint64_t)most_paths)
        fail_usage("--count is %" PRIu64 "; expected 1 to %d", bench.paths, most_paths);
    choose_shapes(&cases, shape_texts, random_count, bench.seed);
    if (only_list)
        list_shapes(&cases, json);
    else
        time_cases(&bench, &cases, device, json);

    free(cases.shapes);
    free(cases.paths.items);
    free(shape_texts.items);
    free(operations.items);
    return EXIT_SUCCESS;
}
