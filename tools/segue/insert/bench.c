/* segue bench insertion */
#include "bench/part.h"

#include "arrays.h"
#include "device.h"
#include "random.h"
#include "stars.h"
#include "train.h"

#include <stdlib.h>
#include <string.h>

enum { BATCH, LENGTH, LAYERS, WIDTH };
enum { TRAIN, SAMPLE };
enum { FIRST_TRAINED = 1, FIRST_SAMPLED = 4 }; /* of the shapes below */
enum { EXAMPLES = 8192, VOCABULARY = 64, HEADS = 8, TIMED_STEPS = 20 };

static const char *const OPS[] = {[TRAIN] = "train", [SAMPLE] = "sample"};
static const segue_insertion_network POSTERIOR = {.layers = 6, .width = 64, .heads = 4};

/* The stars are hard star graphs. Any other shape, such as those of the size of SMILES, has random
 * tokens and no prompts. */
static const struct sample_shape SAMPLES[] = {
    {"tiny", {4, {8, 8, 1, 32}}, ON_CPU},
    [FIRST_TRAINED] = {"star-64", {4, {64, 22, 12, 128}}, ON_GPU},
    {"smi-64", {4, {64, 72, 6, 256}}, ON_GPU},
    {"smi-512", {4, {512, 72, 6, 256}}, ON_GPU},
    [FIRST_SAMPLED] = {"star-256", {4, {256, 22, 12, 128}}, ON_GPU},
    {"smi-256", {4, {256, 72, 6, 256}}, ON_GPU},
    {"smi-4096", {4, {4096, 72, 6, 256}}, ON_GPU},
};

struct trial {
    struct bench bench;
    unsigned ops; /* 0 for each shape's own */
    segue_precision precision;

    const struct sample_shape *shape;
    segue_insertion_example *examples;
    int32_t *ids;
    segue_insertion_model *model;
    segue_insertion_trainer *trainer;
    segue_training_loop loop;
    int64_t steps; /* in a timed call */
    segue_insertion_request *requests;
    int64_t tokens; /* of the latest samples */
};

static unsigned usual_ops(const struct sample_shape *shape)
{
    for (size_t i = FIRST_TRAINED; shape->name && i < COUNT_OF(SAMPLES); i++)
        if (strcmp(shape->name, SAMPLES[i].name) == 0)
            return 1U << (i < FIRST_SAMPLED ? TRAIN : SAMPLE);
    return 1U << TRAIN | 1U << SAMPLE;
}

static segue_tokens keep(const int32_t *tokens, int length, int32_t **free_ids)
{
    segue_tokens kept = {memcpy(*free_ids, tokens, (size_t)length * sizeof *tokens), length};
    *free_ids += length;
    return kept;
}

/* Random sequences have from a quarter of the length to all of it. */
static void make_examples(struct trial *trial, bool stars)
{
    int most = (int)check_range("shape's T", (uint64_t)trial->shape->sizes.size[LENGTH], 1,
                                SEGUE_INSERTION_MAX_LENGTH);
    uint64_t random = trial->bench.seed;
    trial->examples = allocate(EXAMPLES, sizeof *trial->examples);
    int32_t *free_ids = trial->ids =
        allocate(EXAMPLES * (PUZZLE_MAX_PROMPT + most), sizeof(int32_t));
    struct puzzle puzzle = {0};
    for (int i = 0; i < EXAMPLES; i++) {
        if (stars) {
            star_draw(STAR_HARD, &random, &puzzle);
        } else {
            puzzle.path_length = most - random_below(&random, most - most / 4 + 1);
            for (int at = 0; at < puzzle.path_length; at++)
                puzzle.path[at] = random_below(&random, VOCABULARY);
        }
        trial->examples[i].prompt = keep(puzzle.prompt, puzzle.prompt_length, &free_ids);
        trial->examples[i].target = keep(puzzle.path, puzzle.path_length, &free_ids);
    }
}

static void add_row(struct trial *trial, int op, struct timing timing, double sequences,
                    json_t *more)
{
    json_object_set_new(more, "sequences_per_second",
                        json_real(1000 * sequences / timing.median_ms));
    json_object_set_new(more, "model", model_as_json(trial->model));
    bench_add_row(&trial->bench, OPS[op], trial->shape->name, trial->shape->sizes, timing, more);
}

static segue_status take_steps(void *user)
{
    struct trial *trial = user;
    trial->loop.until += trial->steps;
    return segue_insertion_train(trial->trainer, &trial->loop, NULL);
}

static void time_training(struct trial *trial)
{
    struct bench *bench = &trial->bench;
    const segue_insertion_training_params params = {.optimizer.steps = SEGUE_TRAINING_MAX_STEPS,
                                                    .batch = trial->shape->sizes.size[BATCH],
                                                    .uniform_share = SEGUE_NONE,
                                                    .precision = trial->precision,
                                                    .seed = bench->seed};
    check(bench->context, segue_insertion_trainer_create(trial->model, trial->examples, EXAMPLES,
                                                         &params, &trial->trainer));
    struct timed_call call = {take_steps, trial};
    trial->loop.until = 0;
    trial->steps = 1;
    double first_ms = bench_time_once(bench, call);
    trial->steps = bench_is_on_cpu(bench) ? 1 : TIMED_STEPS;
    struct timing timing = bench_repeat(bench, call, first_ms);
    timing.median_ms /= (double)trial->steps;

    const segue_insertion_training_params *used = segue_insertion_trainer_describe(trial->trainer);
    double seen = (double)segue_insertion_examples_seen(trial->trainer);
    add_row(trial, TRAIN, timing, seen / (double)trial->loop.until,
            json_pack("{ss sI}", "precision", precision_name(used->precision), "draws",
                      (json_int_t)used->draws));
    segue_insertion_trainer_destroy(trial->trainer);
}

static bool count_tokens(void *user, const segue_insertion_sample *sample)
{
    ((struct trial *)user)->tokens += sample->tokens.length;
    return true;
}

/* Every sample has the whole length, so the work does not depend on the weights. */
static segue_status generate(void *user)
{
    struct trial *trial = user;
    const int64_t *size = trial->shape->sizes.size;
    const segue_insertion_sampling_params params = {.max_length = size[LENGTH],
                                                    .min_insertions = size[LENGTH],
                                                    .seed = trial->bench.seed,
                                                    .precision = trial->precision,
                                                    .receive = count_tokens,
                                                    .user = trial};
    trial->tokens = 0;
    return segue_insertion_generate(trial->model, trial->requests, size[BATCH], &params);
}

static void time_sampling(struct trial *trial)
{
    int64_t count = trial->shape->sizes.size[BATCH];
    trial->requests = allocate(count, sizeof *trial->requests);
    for (int64_t i = 0; i < count; i++)
        trial->requests[i].prompt = trial->examples[i % EXAMPLES].prompt;
    struct timed_call call = {generate, trial};
    struct timing timing = bench_time(&trial->bench, call);
    bool tensor_cores = segue_context_device(trial->bench.context)->limits.tensor_rows > 1;
    add_row(trial, SAMPLE, timing, (double)count,
            json_pack("{ss sf}", "precision",
                      precision_name(tensor_cores ? trial->precision : SEGUE_FP32),
                      "tokens_per_second", 1000 * (double)trial->tokens / timing.median_ms));
    free(trial->requests);
}

static void time_shape(void *user, const struct sample_shape *shape)
{
    struct trial *trial = user;
    segue_context *context = trial->bench.context;
    const int64_t *size = shape->sizes.size;
    bool stars = shape->name && strncmp(shape->name, "star", strlen("star")) == 0;
    unsigned ops = usual_ops(shape);
    if (trial->ops)
        ops = shape->audience == ON_BOTH ? trial->ops : ops & trial->ops;
    if (!ops)
        return;
    trial->shape = shape;
    make_examples(trial, stars);
    segue_insertion_config config = {
        .vocabulary = stars ? star_nodes(STAR_HARD) : VOCABULARY,
        .max_length = size[LENGTH],
        .decoder = {.layers = size[LAYERS], .width = size[WIDTH], .heads = HEADS},
        .posterior = POSTERIOR};
    check(context, segue_insertion_suggest(context, trial->examples, EXAMPLES, &config));
    check(context, segue_insertion_create(context, &config, trial->bench.seed, &trial->model));
    if (ops & 1U << TRAIN)
        time_training(trial);
    if (ops & 1U << SAMPLE)
        time_sampling(trial);
    segue_insertion_destroy(trial->model);
    free(trial->examples);
    free(trial->ids);
}

int run_bench_insertion(const struct invocation *call)
{
    static const char AXES[] = "B,T,L,W";
    struct text_list shape_texts = {0}, ops = {0};
    const char *precision;
    const struct command_option options[] = {
        {"shape", AXES, "B sequences of up to T, L layers of width W; or a name; may be repeated",
         .list = &shape_texts},
        {"op", "NAME", "train or sample; may be repeated", .list = &ops},
        mixed_precision_option(&precision),
    };
    struct trial trial = {0};
    bench_parse(&trial.bench, call, options, COUNT_OF(options));
    trial.ops = choose_some("op", ops, OPS, COUNT_OF(OPS), 0);
    trial.precision = parse_precision(precision);
    struct shape_list shapes = parse_shapes(shape_texts, AXES, SAMPLES, COUNT_OF(SAMPLES));
    bench_open(&trial.bench, (segue_context_params){0});
    bench_each_shape(&trial.bench, shapes, time_shape, &trial);
    bench_finish(&trial.bench, AXES, &(struct column){"sequences_per_second", "sequences/s", 0}, 1);
    free(shape_texts.items);
    free(ops.items);
    return EXIT_SUCCESS;
}
