/* segue bench hysteresis */
#include "arrays.h"
#include "device.h"
#include "part.h"
#include "random.h"

#include <math.h>
#include <segue/hysteresis.h>
#include <stdlib.h>

#define AXES "N,L"

enum { FIT, PREDICT, OPERATIONS };
static const char *const OPERATION_NAMES[OPERATIONS] = {"fit", "predict"};

static const struct sample_shape SAMPLES[] = {
    {"small", {2, {2000, 16}}, ON_BOTH},
    {"large", {2, {100000, 48}}, ON_GPU},
};

struct trial {
    struct bench bench;
    unsigned operations;
    segue_record record;
    segue_hysteresis_params params;
    segue_hysteresis model;
    double *predicted;
};

/* Twenty swings that die away, through a backlash that saturates, with a little noise. */
static void draw_curve(int64_t length, uint64_t random, double *input, double *output)
{
    const double swings = 20, backlash = 0.2;
    double lagging = -1;
    for (int64_t i = 0; i < length; i++) {
        double time = (double)i / (double)length;
        input[i] = -(1 - time) * cos(2 * M_PI * swings * time);
        lagging = fmin(fmax(lagging, input[i] - backlash), input[i] + backlash);
        output[i] = tanh(2 * lagging) + 0.01 * random_normal(&random);
    }
}

static segue_status fit(void *user)
{
    struct trial *trial = user;
    segue_hysteresis_free(&trial->model);
    return segue_hysteresis_fit(trial->bench.context, &trial->record, 1, &trial->params,
                                &trial->model, NULL);
}

static segue_status predict(void *user)
{
    struct trial *trial = user;
    return segue_hysteresis_predict(trial->bench.context, &trial->model, &trial->record, 1,
                                    trial->predicted);
}

static void time_shape(void *user, const struct sample_shape *shape)
{
    struct trial *trial = user;
    int64_t length =
        check_range("shape's N", (uint64_t)shape->sizes.size[0], 1, SEGUE_HYSTERESIS_MAX_SAMPLES);
    double *input = allocate(3 * length, sizeof *input), *output = input + length;
    draw_curve(length, trial->bench.seed, input, output);
    trial->record = (segue_record){input, output, length, SEGUE_START_LOW};
    trial->params.cells = shape->sizes.size[1];
    trial->predicted = output + length;
    if (!(trial->operations >> FIT & 1))
        check(trial->bench.context, fit(trial));
    for (int operation = 0; operation < OPERATIONS; operation++) {
        struct timed_call call = {operation == FIT ? fit : predict, trial};
        if (trial->operations >> operation & 1)
            bench_add_row(&trial->bench, OPERATION_NAMES[operation], shape->name, shape->sizes,
                          bench_time(&trial->bench, call), json_object());
    }
    segue_hysteresis_free(&trial->model);
    free(input);
}

int run_bench_hysteresis(const struct invocation *call)
{
    struct trial trial = {0};
    struct text_list texts = {0}, operations = {0};
    const struct command_option options[] = {
        {"shape", AXES, "N samples and L cells; or small or large; may be repeated",
         .list = &texts},
        {"op", "NAME", "fit or predict (default: both)", .list = &operations},
    };
    bench_parse(&trial.bench, call, options, COUNT_OF(options));
    trial.operations = choose_some("op", operations, OPERATION_NAMES, OPERATIONS, ~0U);
    struct shape_list shapes = parse_shapes(texts, AXES, SAMPLES, COUNT_OF(SAMPLES));
    bench_open(&trial.bench, (segue_context_params){0});
    bench_each_shape(&trial.bench, shapes, time_shape, &trial);
    bench_finish(&trial.bench, AXES, NULL, 0);
    free(texts.items);
    free(operations.items);
    return EXIT_SUCCESS;
}
