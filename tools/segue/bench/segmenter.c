/* segue bench segmenter */
#include "arrays.h"
#include "device.h"
#include "part.h"
#include "random.h"

#include <segue/segmenter.h>
#include <stdlib.h>

#define AXES "N,K,C,W,L"

enum { POSITIONS, DURATIONS, LABELS, WIDTH, LAYERS };
enum {
    CHANNELS = 4,
    TIMED_STEPS = 10,
    LESSON_STEPS = 60,
    LESSON_BATCH = 2048,
    MAX_POSITIONS = 1 << 26
};

enum { TRAIN, PREDICT, OPERATIONS };
static const char *const OPERATION_NAMES[OPERATIONS] = {"train", "predict"};

static const struct sample_shape SAMPLES[] = {
    {"small", {5, {2048, 32, 4, 32, 3}}, ON_BOTH},
    {"large", {5, {65536, 32, 4, 128, 6}}, ON_GPU},
};

struct trial {
    struct bench bench;
    unsigned operations;
    bool no_posteriors;

    segue_segmenter_record record;
    segue_segmenter *model;
    segue_segmenter_trainer *trainer;
    segue_training_loop loop;
    int64_t steps; /* in a timed call */
};

/* Segments of 1 to K positions, in each of which one channel stands out of the noise. */
static segue_segmenter_record draw_record(const int64_t *size, uint64_t random)
{
    int64_t length = size[POSITIONS], count = 0;
    float *values = allocate(length * CHANNELS, sizeof *values), *value = values;
    segue_segment *segments = allocate(length, sizeof *segments);
    for (int64_t at = 0; at < length;) {
        int64_t end = at + 1 + random_below(&random, (int)size[DURATIONS]);
        segue_segment segment = {at, end < length ? end : length,
                                 .label = random_below(&random, (int)size[LABELS])};
        for (segments[count++] = segment; at < segment.end; at++)
            for (int channel = 0; channel < CHANNELS; channel++)
                *value++ = (float)(random_normal(&random) + (channel == segment.label % CHANNELS));
    }
    return (segue_segmenter_record){length, values, segments, count};
}

static void add_row(struct trial *trial, const struct sample_shape *shape, int operation,
                    struct timing timing)
{
    bench_add_row(&trial->bench, OPERATION_NAMES[operation], shape->name, shape->sizes, timing,
                  json_pack("{sf}", "positions_per_second",
                            1e3 * (double)trial->record.length / timing.median_ms));
}

static segue_status take_steps(void *user)
{
    struct trial *trial = user;
    trial->loop.until += trial->steps;
    return segue_segmenter_train(trial->trainer, &trial->loop, NULL);
}

static void time_training(struct trial *trial, const struct sample_shape *shape)
{
    struct bench *bench = &trial->bench;
    const segue_segmenter_training_params params = {.optimizer.steps = SEGUE_TRAINING_MAX_STEPS,
                                                    .batch = trial->record.length,
                                                    .seed = bench->seed};
    check(bench->context, segue_segmenter_trainer_create(trial->model, &trial->record, 1, &params,
                                                         &trial->trainer));
    trial->loop.until = 0;
    trial->steps = bench_is_on_cpu(bench) ? 1 : TIMED_STEPS;
    struct timing timing = bench_time(bench, (struct timed_call){take_steps, trial});
    timing.median_ms /= (double)trial->steps;
    add_row(trial, shape, TRAIN, timing);
    segue_segmenter_trainer_destroy(trial->trainer);
}

/* An untrained model never forgets where it started, which forces the sequential scan. */
static void teach(struct trial *trial)
{
    segue_context *context = trial->bench.context;
    const segue_segmenter_training_params params = {
        .optimizer.steps = LESSON_STEPS, .batch = LESSON_BATCH, .seed = trial->bench.seed};
    segue_segmenter_trainer *trainer;
    check(context,
          segue_segmenter_trainer_create(trial->model, &trial->record, 1, &params, &trainer));
    check(context, segue_segmenter_train(trainer, &(segue_training_loop){0}, NULL));
    segue_segmenter_trainer_destroy(trainer);
}

static bool discard(void *user, int64_t record, const segue_segment *segments, int64_t count)
{
    (void)user, (void)record, (void)segments, (void)count;
    return true;
}

static segue_status predict(void *user)
{
    struct trial *trial = user;
    const segue_segmenter_prediction_params params = {trial->no_posteriors, .receive = discard};
    return segue_segmenter_predict(trial->model, &trial->record, 1, &params);
}

static void time_shape(void *user, const struct sample_shape *shape)
{
    struct trial *trial = user;
    segue_context *context = trial->bench.context;
    const int64_t *size = shape->sizes.size;
    check_range("shape's N", (uint64_t)size[POSITIONS], 1, MAX_POSITIONS);
    trial->record = draw_record(size, trial->bench.seed);
    const segue_segmenter_config config = {.input = SEGUE_INPUT_VALUES,
                                           .columns = CHANNELS,
                                           .labels = size[LABELS],
                                           .width = size[WIDTH],
                                           .layers = size[LAYERS],
                                           .durations = size[DURATIONS]};
    check(context, segue_segmenter_create(context, &config, &trial->record, 1, trial->bench.seed,
                                          &trial->model));
    /* First, as the segments that it finds would depend on how long the training was timed for. */
    if (trial->operations >> PREDICT & 1) {
        teach(trial);
        add_row(trial, shape, PREDICT,
                bench_time(&trial->bench, (struct timed_call){predict, trial}));
    }
    if (trial->operations >> TRAIN & 1)
        time_training(trial, shape);
    segue_segmenter_destroy(trial->model);
    free((void *)trial->record.data);
    free((void *)trial->record.segments);
}

int run_bench_segmenter(const struct invocation *call)
{
    struct trial trial = {0};
    struct text_list texts = {0}, operations = {0};
    const struct command_option options[] = {
        {"shape", AXES, "N positions, L layers of width W; or small or large; may be repeated",
         .list = &texts},
        {"op", "NAME", "predict or train (default: both)", .list = &operations},
        {"no-posteriors", NULL, "predict without them", .flag = &trial.no_posteriors},
    };
    bench_parse(&trial.bench, call, options, COUNT_OF(options));
    trial.operations = choose_some("op", operations, OPERATION_NAMES, OPERATIONS, ~0U);
    struct shape_list shapes = parse_shapes(texts, AXES, SAMPLES, COUNT_OF(SAMPLES));
    bench_open(&trial.bench, (segue_context_params){0});
    bench_each_shape(&trial.bench, shapes, time_shape, &trial);
    bench_finish(&trial.bench, AXES, &(struct column){"positions_per_second", "positions/s", 0}, 1);
    free(texts.items);
    free(operations.items);
    return EXIT_SUCCESS;
}
