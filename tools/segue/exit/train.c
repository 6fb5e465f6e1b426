/* segue exit train */
#include "arrays.h"
#include "device.h"
#include "json_output.h"
#include "report.h"
#include "staging.h"
#include "temporaries.h"
#include "text.h"
#include "token_samples.h"
#include "training.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { USUAL_LAYERS = 4, USUAL_WIDTH = 128, HEAD_WIDTH = 32, USUAL_POSITIONS = 512 };

/* Peak learning rates. */
#define NEW_RATE 1e-3
#define FINE_TUNING_RATE 1.5e-4
#define FROZEN_RATE 1e-2

struct settings {
    struct sample_paths paths;
    const char *folder, *exits, *early_weight;
    bool frozen;
    /* 0 for the default. */
    uint64_t classes, batch, layers, width, heads, vocabulary, positions;
    int64_t depths[SEGUE_EXIT_MAX_EXITS], exit_count;
};

static void parse_exits(struct settings *settings)
{
    for (const char *text = settings->exits; text; text = *text ? text + 1 : NULL) {
        uint64_t depth;
        if (settings->exit_count == SEGUE_EXIT_MAX_EXITS || !scan_number(&text, &depth) ||
            depth > INT32_MAX || (*text && *text != ','))
            fail_usage("--exits is '%s'; expected up to %d numbers of layers, such as 1,2,4,6",
                       settings->exits, SEGUE_EXIT_MAX_EXITS);
        settings->depths[settings->exit_count++] = (int64_t)depth;
    }
}

static void check_exits(const struct settings *settings, int64_t layers)
{
    for (int64_t exit = 0, before = 0; exit < settings->exit_count;
         before = settings->depths[exit++])
        if (settings->depths[exit] <= before || settings->depths[exit] > layers)
            fail_usage("--exits is '%s'; expected rising numbers from 1 to the model's %" PRId64
                       " layers",
                       settings->exits, layers);
}

static void begin(struct settings *settings, struct training *training,
                  const struct invocation *call)
{
    const struct command_option options[] = {
        SAMPLE_OPTIONS(settings->paths, true),
        {"labels", "FILE", "each sequence's class, [N]", true, .text = &settings->paths.labels},
        {"classes", "N", "(default: the largest label and one)", .number = &settings->classes},
        {"from", "MODEL_DIR", "a Hugging Face BERT, DistilBERT or GPT-2 (default: a new model)",
         .text = &settings->folder},
        {"frozen", NULL, "with --from: train only the exits", .flag = &settings->frozen},
        {"exits", "LIST", "the layers after which to exit, as 1,2,4,6 (default: all)",
         .text = &settings->exits},
        {"early-weight", "W", "of each earlier exit's loss (default: 0.2 in fine-tuning, or 1)",
         .text = &settings->early_weight},
        {"batch", "N", "sequences in a step (default: 64)", .number = &settings->batch},
        {"layers", "N", "of a new model (default: 4)", .number = &settings->layers},
        {"width", "N", "of a new model (default: 128)", .number = &settings->width},
        {"heads", "N", "of a new model (default: of 32 columns each)", .number = &settings->heads},
        {"vocabulary", "N", "of a new model (default: the largest token and one)",
         .number = &settings->vocabulary},
        {"positions", "N", "of a new model (default: 512, or the longest sequence)",
         .number = &settings->positions},
    };
    training_begin(training, call, options, COUNT_OF(options));
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (options[i].number)
            check_range(options[i].name, *options[i].number, 0, INT32_MAX);
    if (settings->frozen && !settings->folder)
        fail_usage("--frozen goes with --from");
    if (settings->folder && (settings->layers || settings->width || settings->heads ||
                             settings->vocabulary || settings->positions))
        fail_usage("a model that comes --from a folder has its own sizes");
    parse_exits(settings);
    if (training->params.learning_rate == 0)
        training->params.learning_rate = settings->frozen   ? FROZEN_RATE
                                         : settings->folder ? FINE_TUNING_RATE
                                                            : NEW_RATE;
}

static int64_t given_or(uint64_t given, int64_t otherwise)
{
    return given ? (int64_t)given : otherwise;
}

static segue_multi_exit_samples read_samples(const struct settings *settings)
{
    segue_pretrained body = {.vocabulary = given_or(settings->vocabulary, INT32_MAX),
                             .positions = given_or(settings->positions, INT32_MAX),
                             .layers = given_or(settings->layers, USUAL_LAYERS)};
    segue_error error;
    if (settings->folder && segue_pretrained_describe(settings->folder, &body, &error) != SEGUE_OK)
        fail("%s", error.message);
    if (body.channels)
        fail("%s holds a model of images; expected one of tokens", settings->folder);
    check_exits(settings, body.layers);
    segue_multi_exit_samples samples =
        samples_read(&settings->paths, &body, given_or(settings->classes, INT32_MAX));
    if (samples.count == 0)
        fail("%s has no sequences", settings->paths.encoder.tokens);
    return samples;
}

static int64_t largest(const int32_t *numbers, int64_t count, int64_t at_least)
{
    for (int64_t i = 0; i < count; i++)
        at_least = numbers[i] > at_least ? numbers[i] : at_least;
    return at_least;
}

static segue_multi_exit *create_model(const struct settings *settings,
                                      const struct training *training,
                                      const segue_multi_exit_samples *samples)
{
    segue_multi_exit_params params = {
        .classes = given_or(settings->classes, largest(samples->labels, samples->count, 0) + 1),
        .folder = settings->folder,
        .depths = settings->depths,
        .exits = settings->exit_count,
        .seed = training->graph_params.seed,
    };
    if (!params.folder) {
        params.vocabulary = given_or(settings->vocabulary,
                                     largest(samples->tokens, samples_token_count(samples), 0) + 1);
        params.positions = given_or(settings->positions,
                                    largest(samples->lengths, samples->count, USUAL_POSITIONS));
        params.layers = given_or(settings->layers, USUAL_LAYERS);
        params.width = given_or(settings->width, USUAL_WIDTH);
        params.heads =
            given_or(settings->heads, params.width % HEAD_WIDTH ? 1 : params.width / HEAD_WIDTH);
    }
    segue_multi_exit *model;
    check(training->context, segue_multi_exit_create(training->context, &params, &model));
    return model;
}

/* FNV-1a, a word at a time. */
static uint64_t hash_words(uint64_t hash, const int32_t *words, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        hash = (hash ^ (uint32_t)words[i]) * UINT64_C(0x100000001b3);
    return hash;
}

/* A checkpoint is resumed only with the same data and settings. */
static segue_trainer *create_trainer(const struct settings *settings,
                                     const struct training *training,
                                     const segue_multi_exit_info *info,
                                     const segue_multi_exit_samples *samples)
{
    uint64_t hash = hash_words(UINT64_C(0xcbf29ce484222325), samples->lengths, samples->count);
    hash = hash_words(hash, samples->tokens, samples_token_count(samples));
    char *data = format_text("%016" PRIx64, hash_words(hash, samples->labels, samples->count));
    char *heads = format_text("%" PRId64, info->body.heads);
    segue_trainer_params params = training->params;
    params.settings = (const segue_note[]){
        {"data", data},
        {"heads", heads},
        {"exits", settings->exits ? settings->exits : "all"},
        {"early weight", settings->early_weight ? settings->early_weight : "usual"},
        {0}};
    segue_trainer *trainer;
    check(training->context, segue_trainer_create(info->weights, &params, &trainer));
    free(heads);
    free(data);
    return trainer;
}

static void print_summary(const struct training *training, const segue_multi_exit_info *info,
                          segue_training_progress end, double ms)
{
    const char *device = segue_context_device(training->context)->id;
    if (training->json)
        print_json(json_pack("{ss ss sI sI sI sI sI sf so}", "device", device, "architecture",
                             info->body.architecture, "exits", (json_int_t)info->exits, "classes",
                             (json_int_t)info->classes, "steps", (json_int_t)end.steps,
                             "first_step", (json_int_t)training->first_step, "skipped",
                             (json_int_t)end.skipped, "ms", ms, "loss",
                             json_number_or_null(end.smooth_loss)));
    else
        printf("wrote to %s: %" PRId64 " exits of %" PRId64
               " classes, with a loss of %.4f after %" PRId64 " steps on %s\n",
               training->out, info->exits, info->classes, end.smooth_loss, end.steps, device);
}

int run_exit_train(const struct invocation *call)
{
    struct settings settings = {0};
    struct training training = {.params = {.steps = 2000, .final_share = SEGUE_NONE},
                                .needs_out = true};
    begin(&settings, &training, call);
    segue_context *context = training.context;
    segue_multi_exit_samples samples = read_samples(&settings);
    check_not_input(training.out);
    segue_multi_exit *model = create_model(&settings, &training, &samples);
    const segue_multi_exit_info *info = segue_multi_exit_describe(model);
    segue_trainer *trainer = create_trainer(&settings, &training, info, &samples);
    segue_multi_exit_course_params params = {
        (int64_t)settings.batch, settings.frozen, training.graph_params.precision,
        training.graph_params.seed, parse_positive("early-weight", settings.early_weight, 0)};
    segue_multi_exit_course *course;
    check(context, segue_multi_exit_course_create(model, &samples, &params, trainer, &course));

    double began = now_ms();
    segue_training_progress end = training_run(&training, trainer, segue_multi_exit_fill, course);
    double ms = now_ms() - began;
    temporaries_lock();
    check(context, segue_multi_exit_save(model, training.out, NULL));
    temporaries_unlock();
    print_summary(&training, info, end, ms);
    segue_trainer_destroy(trainer);
    segue_multi_exit_course_destroy(course);
    segue_multi_exit_destroy(model);
    samples_free(samples);
    training_end(&training);
    return EXIT_SUCCESS;
}
