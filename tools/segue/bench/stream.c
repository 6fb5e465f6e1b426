/* segue bench stream */
#include "arrays.h"
#include "crf/synthetic.h"
#include "device.h"
#include "part.h"

#include <segue/stream.h>
#include <stdlib.h>

#define AXES "N,K,C"

enum { TAKEN_AT_ONCE = 256, LEAST_PARTS = 2, LEAST_POSITIONS = 256 };

static const struct sample_shape SAMPLES[] = {
    {"live", {3, {1, 100, 24}}, ON_BOTH},
    {"block", {3, {1024, 100, 24}}, ON_BOTH},
    {"genome", {3, {65536, 200, 6}}, ON_GPU},
};

struct trial {
    segue_stream *stream;
    segue_tensor **parts; /* they take turns, as the same scores for ever would settle nothing */
    int64_t part_count, pushes;
};

static segue_status push_and_take(void *user)
{
    struct trial *trial = user;
    segue_stream_scores scores = {.emission = trial->parts[trial->pushes++ % trial->part_count]};
    segue_status status = segue_stream_push(trial->stream, &scores);
    segue_stream_segment segments[TAKEN_AT_ONCE];
    for (size_t taken = TAKEN_AT_ONCE; status == SEGUE_OK && taken == TAKEN_AT_ONCE;)
        status = segue_stream_take(trial->stream, segments, TAKEN_AT_ONCE, &taken);
    return status;
}

static void time_shape(void *user, const struct sample_shape *shape)
{
    struct bench *bench = user;
    segue_context *context = bench->context;
    int64_t length = shape->sizes.size[0], labels = shape->sizes.size[2];
    struct trial trial = {.part_count = LEAST_PARTS + LEAST_POSITIONS / length};
    struct synthetic drawn = {.sizes = {trial.part_count, length, shape->sizes.size[1], labels}};
    synthetic_check(&drawn, context);
    synthetic_draw(&drawn, bench->seed);
    trial.parts = allocate(trial.part_count, sizeof(segue_tensor *));
    for (int64_t i = 0; i < trial.part_count; i++)
        trial.parts[i] = new_tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(length, labels),
                                    drawn.scores[EMISSION] + i * length * labels);
    struct problem problem = synthetic_upload(&drawn, context);
    segue_stream_tables tables = {problem.scores[DURATION],
                                  .transition = problem.scores[TRANSITION]};
    check(context, segue_stream_create(context, &tables, &trial.stream));
    problem_destroy(&problem);
    synthetic_destroy(&drawn);

    struct timing timing = bench_time(bench, (struct timed_call){push_and_take, &trial});
    bench_add_row(
        bench, "push", shape->name, shape->sizes, timing,
        json_pack("{sf}", "positions_per_second", 1e3 * (double)length / timing.median_ms));
    segue_stream_destroy(trial.stream);
    for (int64_t i = 0; i < trial.part_count; i++)
        segue_tensor_destroy(trial.parts[i]);
    free(trial.parts);
}

int run_bench_stream(const struct invocation *call)
{
    static const char *const OPS[] = {"push"};
    struct bench bench;
    struct text_list texts = {0}, ops = {0};
    const struct command_option options[] = {
        {"shape", AXES, "N positions a push; or live, block or genome; may be repeated",
         .list = &texts},
        {"op", "NAME", "push, which includes taking the settled segments", .list = &ops},
    };
    bench_parse(&bench, call, options, COUNT_OF(options));
    choose_some("op", ops, OPS, COUNT_OF(OPS), 0);
    struct shape_list shapes = parse_shapes(texts, AXES, SAMPLES, COUNT_OF(SAMPLES));
    bench_open(&bench, (segue_context_params){0});
    bench_each_shape(&bench, shapes, time_shape, &bench);
    bench_finish(&bench, AXES, &(struct column){"positions_per_second", "positions/s", 0}, 1);
    free(texts.items);
    free(ops.items);
    return EXIT_SUCCESS;
}
