/* segue bench pal */
#include "pal/pal.h"
#include "arrays.h"
#include "device.h"
#include "part.h"
#include "random.h"

#include <math.h>
#include <stdlib.h>

enum operation { FORWARD, BACKWARD, PUSH, OPERATIONS };
static const char *const OPERATION_NAMES[OPERATIONS] = {"forward", "backward", "push"};

enum waveform { NOISE, WALK, SINE, DAMPED, WAVEFORMS };
static const char *const WAVEFORM_NAMES[WAVEFORMS] = {"noise", "walk", "sine", "damped"};

static const struct sample_shape SAMPLES[] = {
    {"small", {4, {4, 4096, 16, 64}}, ON_CPU},    {"batch", {4, {64, 16384, 64, 64}}, ON_GPU},
    {"long", {4, {1, 100000000, 1, 64}}, ON_GPU}, {"layer", {4, {1, 65536, 64, 64}}, ON_GPU},
    {"training", {4, {64, 256, 64, 64}}, ON_GPU},
};

/* The edges run evenly from -REACH to REACH. */
static const double REACH = 3;

struct plan {
    struct bench bench;
    unsigned operations, modes, waveforms;
};

/* The tensors of one shape. */
struct trial {
    segue_context *context;
    segue_pal pal;
    segue_tensor *signal, *edges, *measure, *output, *output_gradient;
    segue_pal_gradients gradients;
    segue_pal_state *state;
};

/* Turning a point is much cheaper than a sine for each sample. */
struct oscillator {
    double x, y, cosine, sine;
};

static struct oscillator start_oscillator(enum waveform form, uint64_t *seed)
{
    double period = (form == DAMPED ? 4 : 50) * (1 + 9 * random_uniform(seed));
    double phase = 2 * M_PI * random_uniform(seed), turn = 2 * M_PI / period;
    return (struct oscillator){cos(phase), form == WALK ? 0 : sin(phase), cos(turn), sin(turn)};
}

static void fill_signal(const struct trial *trial, segue_tensor *tensor, enum waveform form,
                        uint64_t *seed)
{
    enum { NORMALS = 1 << 16 };
    segue_shape shape = segue_tensor_shape(tensor);
    int64_t length = shape.size[1], heads = shape.size[2];
    float *values = allocate(segue_shape_elements(shape), sizeof *values), *value = values;
    float *normals = allocate(NORMALS, sizeof *normals);
    struct oscillator *points = allocate(heads, sizeof *points);
    for (int i = 0; i < NORMALS; i += 2)
        normals[i + 1] = -(normals[i] = (float)random_normal(seed));
    double stride = REACH / 2 / sqrt((double)length);
    for (int64_t row = 0; row < shape.size[0] * length; row++) {
        int64_t time = row % length;
        double size = 0.95 * REACH * (form == DAMPED ? 1 - (double)time / (double)length : 1);
        for (struct oscillator *point = points; point < points + heads; point++) {
            struct oscillator was = *point = time ? *point : start_oscillator(form, seed);
            if (form == NOISE || form == WALK) {
                float normal = normals[(int)(NORMALS * random_uniform(seed)) % NORMALS];
                *value++ = form == NOISE ? normal : (float)(point->y += stride * normal);
            } else {
                point->x = was.x * was.cosine - was.y * was.sine;
                point->y = was.x * was.sine + was.y * was.cosine;
                *value++ = (float)(size * was.y);
            }
        }
    }
    check(trial->context, segue_tensor_write(tensor, values, segue_tensor_bytes(tensor)));
    free(points);
    free(normals);
    free(values);
}

static void make_heads(struct trial *trial, segue_shape edges, segue_shape measure, uint64_t *seed)
{
    int64_t levels = measure.size[1];
    trial->measure = new_tensor(trial->context, SEGUE_FLOAT32, measure, NULL);
    fill_signal(trial, trial->measure, NOISE, seed);
    float *values = allocate(segue_shape_elements(edges), sizeof *values);
    for (int64_t i = 0; i < segue_shape_elements(edges); i++)
        values[i] = (float)(REACH * (2 * (double)(i % (levels + 1)) / (double)levels - 1));
    trial->edges = new_tensor(trial->context, SEGUE_FLOAT32, edges, values);
    free(values);
}

static segue_tensor *new_like(const struct trial *trial, const segue_tensor *tensor)
{
    return new_tensor(trial->context, SEGUE_FLOAT32, segue_tensor_shape(tensor), NULL);
}

static segue_status queue_forward(void *user)
{
    struct trial *trial = user;
    return segue_pal_apply(trial->context, &trial->pal, trial->output);
}

static segue_status queue_backward(void *user)
{
    struct trial *trial = user;
    return segue_pal_backward(trial->context, &trial->pal, trial->output_gradient,
                              &trial->gradients);
}

static segue_status queue_push(void *user)
{
    struct trial *trial = user;
    return segue_pal_state_push(trial->state, trial->signal, NULL, trial->output);
}

static void time_operation(struct bench *bench, struct trial *trial,
                           const struct sample_shape *shape, enum waveform form,
                           enum operation operation)
{
    static segue_status (*const QUEUE[OPERATIONS])(void *) = {queue_forward, queue_backward,
                                                              queue_push};
    const int64_t *size = shape->sizes.size;
    if (operation == PUSH) {
        /* The same samples again wipe all but two of the entries that they left. */
        segue_pal_state_params params = {trial->edges, trial->measure, trial->pal.mode, size[0],
                                         .depth = form == DAMPED ? size[1] + 2 : 0};
        check(trial->context, segue_pal_state_create(trial->context, &params, &trial->state));
    }
    struct timed_call call = {QUEUE[operation], trial};
    check(trial->context, segue_wait(trial->context));
    struct timing timing = bench_time(bench, call);
    double samples = (double)(size[0] * size[1] * size[2]);
    bench_add_row(bench, OPERATION_NAMES[operation], shape->name, shape->sizes, timing,
                  json_pack("{ss ss sf}", "mode", PAL_MODE_NAMES[trial->pal.mode], "signal",
                            WAVEFORM_NAMES[form], "samples_per_second",
                            samples / timing.median_ms * 1e3));
    segue_pal_state_destroy(trial->state);
    trial->state = NULL;
}

static void time_shape(void *user, const struct sample_shape *shape)
{
    struct plan *plan = user;
    const int64_t *size = shape->sizes.size;
    uint64_t seed = plan->bench.seed;
    struct trial trial = {.context = plan->bench.context};
    segue_shape signal = SEGUE_SHAPE(size[0], size[1], size[2]);
    segue_shape edges = SEGUE_SHAPE(size[2], size[3] + 1);
    segue_shape measure = SEGUE_SHAPE(size[2], size[3], size[3]);
    check_pal_shapes(trial.context, trial.pal, signal, edges, measure, NULL);
    trial.signal = new_tensor(trial.context, SEGUE_FLOAT32, signal, NULL);
    trial.output = new_like(&trial, trial.signal);
    make_heads(&trial, edges, measure, &seed);
    trial.pal = (segue_pal){.signal = trial.signal, .edges = trial.edges, .measure = trial.measure};
    if (plan->operations >> BACKWARD & 1) {
        trial.output_gradient = new_like(&trial, trial.signal);
        fill_signal(&trial, trial.output_gradient, NOISE, &seed);
        trial.gradients = (segue_pal_gradients){trial.output, new_like(&trial, trial.edges),
                                                new_like(&trial, trial.measure)};
    }
    for (int form = 0; form < WAVEFORMS; form++) {
        if (!(plan->waveforms >> form & 1))
            continue;
        fill_signal(&trial, trial.signal, form, &seed);
        for (trial.pal.mode = 0; trial.pal.mode <= SEGUE_PAL_RELAY; trial.pal.mode++)
            for (int operation = 0; operation < OPERATIONS; operation++)
                if (plan->modes >> trial.pal.mode & plan->operations >> operation & 1)
                    time_operation(&plan->bench, &trial, shape, form, operation);
    }
    segue_tensor *tensors[] = {trial.signal,           trial.edges,           trial.measure,
                               trial.output,           trial.output_gradient, trial.gradients.edges,
                               trial.gradients.measure};
    for (size_t i = 0; i < COUNT_OF(tensors); i++)
        segue_tensor_destroy(tensors[i]);
    check(trial.context, segue_context_trim(trial.context));
}

int run_bench_pal(const struct invocation *call)
{
    bool layer = asks_for_pal_layer(call);
    if (layer)
        return run_bench_pal_layer(call);
    struct plan plan = {0};
    struct text_list texts = {0}, operations = {0}, modes = {0}, waveforms = {0};
    const struct command_option options[] = {
        {"shape", "B,T,H,L", "or small, batch, long, layer or training; may be repeated",
         .list = &texts},
        {"op", "NAME", "forward, backward or push (default: the first two)", .list = &operations},
        {"mode", "NAME", "density or relay (default: both)", .list = &modes},
        {"signal", "NAME", "noise, walk, sine or damped (default: all)", .list = &waveforms},
        pal_layer_option(&layer),
    };
    bench_parse(&plan.bench, call, options, COUNT_OF(options));
    plan.operations = choose_some("op", operations, OPERATION_NAMES, OPERATIONS, (1U << PUSH) - 1);
    plan.modes = choose_some("mode", modes, PAL_MODE_NAMES, PAL_MODES, ~0U);
    plan.waveforms = choose_some("signal", waveforms, WAVEFORM_NAMES, WAVEFORMS, ~0U);
    struct shape_list shapes = parse_shapes(texts, "B,T,H,L", SAMPLES, COUNT_OF(SAMPLES));

    bench_open(&plan.bench, (segue_context_params){0});
    bench_each_shape(&plan.bench, shapes, time_shape, &plan);
    static const struct column COLUMNS[] = {
        {"mode", "mode", 0}, {"signal", "signal", 0}, {"samples_per_second", "G samples/s", 1e9}};
    bench_finish(&plan.bench, "B,T,H,L", COLUMNS, COUNT_OF(COLUMNS));

    free(texts.items);
    free(operations.items);
    free(modes.items);
    free(waveforms.items);
    return EXIT_SUCCESS;
}
