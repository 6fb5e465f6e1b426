/* segue bench semicrf */
#include "arrays.h"
#include "device.h"
#include "json_output.h"
#include "report.h"
#include "semicrf_operations.h"
#include "semicrf_shapes.h"

#include <inttypes.h>
#include <segue/alternatives.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_RANDOM_SHAPES = 10000, USUAL_PATHS = 10 };

struct plan {
    struct bench bench;
    unsigned operations;
    struct synthetic form;
    bool sequential, never_forgets;
    uint64_t paths;
};

static segue_shape as_shape(struct sizes sizes)
{
    return SEGUE_SHAPE(sizes.batch, sizes.length, sizes.durations, sizes.labels);
}

/* Takes over the problem. */
static void time_problem(struct plan *plan, struct problem problem, const char *name)
{
    struct bench *bench = &plan->bench;
    segue_shape duration = segue_tensor_shape(problem.scores[DURATION]);
    struct sizes sizes = {problem.batch, problem_longest(&problem), duration.size[0],
                          duration.size[1]};
    problem.options.sequential = plan->sequential;
    for (int operation = 0; operation < OPERATIONS; operation++) {
        if (!(plan->operations >> operation & 1))
            continue;
        struct measurement measured =
            time_operation(bench, &problem, operation, (int64_t)plan->paths);
        bench_add_row(bench, OPERATION_NAMES[operation], name, as_shape(sizes), measured.timing,
                      json_pack("{si si}", "chunks", measured.counts.chunks, "reruns",
                                measured.counts.reruns));
    }
    problem_destroy(&problem);
    check(bench->context, segue_context_trim(bench->context));
}

static void time_shape(struct plan *plan, struct shape shape)
{
    struct synthetic synthetic = plan->form;
    synthetic.sizes = shape.sizes;
    synthetic_check(&synthetic, plan->bench.context);
    synthetic_draw(&synthetic, plan->bench.seed);
    if (plan->never_forgets)
        synthetic_keep_labels(&synthetic);
    struct problem problem = synthetic_upload(&synthetic, plan->bench.context);
    synthetic_destroy(&synthetic);
    time_problem(plan, problem, shape.name);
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
            json_array_append_new(list, sizes_as_json(as_shape(sizes)));
        else
            printf("%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 "\n", sizes.batch, sizes.length,
                   sizes.durations, sizes.labels);
    }
    if (json)
        print_json(list);
}

static void time_cases(struct plan *plan, const struct cases *cases)
{
    struct bench *bench = &plan->bench;
    bench_open(bench, (segue_context_params){0});
    for (size_t i = 0; i < cases->shape_count; i++)
        if (!(cases->by_default && bench_is_on_cpu(bench) && cases->shapes[i].needs_gpu))
            time_shape(plan, cases->shapes[i]);
    for (size_t i = 0; i < cases->paths.count; i++) {
        struct archive archive = archive_open(cases->paths.items[i]);
        time_problem(plan, problem_load(bench->context, &archive, ON_DEVICE), "problem");
        archive_close(&archive);
    }
    static const struct column COLUMNS[] = {{"chunks", "chunks", 0}, {"reruns", "reruns", 0}};
    bench_finish(bench, "B,T,K,C", COLUMNS, COUNT_OF(COLUMNS));
}

int run_bench_semicrf(const struct invocation *call)
{
    struct plan plan = {.paths = USUAL_PATHS};
    struct cases cases = {0};
    struct text_list shape_texts = {0}, operations = {0};
    bool full_model = false, only_list = false;
    uint64_t random_count = 0;
    const struct command_option options[] = {
        {"shape", "B,T,K,C", "or text, speech, batch, wide, genome or long; may be repeated",
         .list = &shape_texts},
        {"random", "N", "that many random shapes", .number = &random_count},
        {"problem", "PATH", "a folder of .npy files or an .npz; may be repeated",
         .list = &cases.paths},
        {"op", "NAME", OPERATION_LIST " (default: the first three)", .list = &operations},
        {"count", "N", "segmentations of each sequence for sample and nbest (default: 10)",
         .number = &plan.paths},
        {"dense", NULL, "give the shapes a K x C x C transition", .flag = &plan.form.dense},
        {"full-model", NULL, "give the shapes start, end and tail scores", .flag = &full_model},
        {"never-forgets", NULL, "give the shapes an identity transition",
         .flag = &plan.never_forgets},
        sequential_option(&plan.sequential),
        {"list", NULL, "print the shapes instead of timing them", .flag = &only_list},
    };
    bench_parse(&plan.bench, call, options, COUNT_OF(options));
    if (full_model)
        plan.form.optional = SCORE_BIT(START) | SCORE_BIT(END) | SCORE_BIT(TAIL);
    plan.operations =
        choose_some("op", operations, OPERATION_NAMES, OPERATIONS, (2U << DECODE) - 1);
    int most_paths =
        plan.operations >> NBEST & 1 ? SEGUE_SEMICRF_MAX_BEST : SEGUE_SEMICRF_MAX_SAMPLES;
    if (plan.paths < 1 || plan.paths > (uint64_t)most_paths)
        fail_usage("--count is %" PRIu64 "; expected 1 to %d", plan.paths, most_paths);
    choose_shapes(&cases, shape_texts, random_count, plan.bench.seed);
    if (only_list) {
        list_shapes(&cases, plan.bench.results.json);
        free(plan.bench.options);
    } else {
        bench_note_number(&plan.bench, "count", plan.paths, USUAL_PATHS);
        time_cases(&plan, &cases);
    }

    free(cases.shapes);
    free(cases.paths.items);
    free(shape_texts.items);
    free(operations.items);
    return EXIT_SUCCESS;
}
