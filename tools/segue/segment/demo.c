/* segue segment demo: a wearable's noisy readings, while its wearer rests, walks, runs and now and
 * then stumbles. One reading says little; the rhythm, the durations and the order say more. */
#include "arrays.h"
#include "device.h"
#include "json_output.h"
#include "picture.h"
#include "random.h"
#include "scores.h"
#include "segmenter.h"
#include "staging.h"
#include "text.h"
#include "training.h"

#include <math.h>
#include <stdlib.h>

enum { REST, WALK, RUN, STUMBLE, ACTIVITIES };
enum {
    CHANNELS = 2,
    TRAINING_ROWS = 40000,
    TEST_ROWS = 10000,
    SHOWN_ROWS = 380,
    STRIP_LETTERS = 76
};

/* The noise has deviation 1. */
static const struct activity {
    const char *name;
    char letter;
    double duration, swing, period, tilt;
    double next[ACTIVITIES];
} ACTIVITY[ACTIVITIES] = {
    [REST] = {"rest", '_', 36, 0, 1, 0, {0, 0.8, 0.2, 0}},
    [WALK] = {"walk", '-', 48, 2.5, 12, 2.4, {0.4, 0, 0.45, 0.15}},
    [RUN] = {"run", '=', 40, 5, 6, 4.8, {0.1, 0.55, 0, 0.35}},
    [STUMBLE] = {"stumble", '#', 12, 6, 3, -3, {0.8, 0.2, 0, 0}},
};

struct demo {
    struct segmenter segmenter;
    struct record test;
    struct segment_list predicted;
};

static int32_t draw_next(int32_t label, uint64_t *random)
{
    double rest = random_uniform(random);
    int32_t next = 0;
    for (; next < ACTIVITIES - 1 && rest >= ACTIVITY[label].next[next]; next++)
        rest -= ACTIVITY[label].next[next];
    return next;
}

static struct record generate(int64_t length, uint64_t *random)
{
    float *values = allocate(length * CHANNELS, sizeof *values);
    struct record record = {format_text("1"), length, .data = values};
    double phase = 0;
    int32_t label = REST;
    for (int64_t at = 0; at < length; label = draw_next(label, random)) {
        const struct activity *activity = &ACTIVITY[label];
        double duration = activity->duration * (0.7 + 0.6 * random_uniform(random));
        int64_t end = (int64_t)fmin((double)at + duration, (double)length);
        segment_list_add(&record.truth, (segue_segment){at, end, .label = label});
        for (; at < end; at++) {
            phase += 2 * M_PI / activity->period;
            *values++ = (float)(activity->swing * sin(phase) + random_normal(random));
            *values++ = (float)(activity->tilt + random_normal(random));
        }
    }
    return record;
}

static struct schema describe_signal(void)
{
    struct schema schema = schema_new();
    schema.input = SEGUE_INPUT_VALUES;
    schema.columns = CHANNELS;
    for (int label = 0; label < ACTIVITIES; label++)
        schema.labels[schema.label_count++] = format_text("%s", ACTIVITY[label].name);
    json_object_set_new(schema.details, "values", json_pack("[ss]", "swing", "tilt"));
    return schema;
}

/* The sizes are small, so that two cores take seconds. */
static void train(struct segmenter *segmenter, struct training *training,
                  const struct record *record)
{
    segue_context *context = training->context;
    segue_segmenter_record view = record_view(record);
    segue_segmenter_config config = {.input = SEGUE_INPUT_VALUES,
                                     .columns = CHANNELS,
                                     .labels = ACTIVITIES,
                                     .width = 32,
                                     .layers = 3};
    segue_segmenter_training_params params = {
        .optimizer = training->params, .batch = 2048, .seed = training->graph_params.seed};
    segue_segmenter_trainer *trainer;
    check(context,
          segue_segmenter_create(context, &config, &view, 1, params.seed, &segmenter->model));
    check(context, segue_segmenter_trainer_create(segmenter->model, &view, 1, &params, &trainer));
    segue_training_loop loop = training_loop(training);
    segue_training_progress end;
    training_check(training, segue_segmenter_train(trainer, &loop, &end), &end);
    segue_segmenter_trainer_destroy(trainer);
}

static bool keep(void *user, int64_t record, const segue_segment *segments, int64_t count)
{
    (void)record;
    for (int64_t i = 0; i < count; i++)
        segment_list_add(user, segments[i]);
    return true;
}

static void predict(struct demo *demo, FILE *picture)
{
    float marginals[SHOWN_ROWS * ACTIVITIES];
    segue_marginals_request request = {0, SHOWN_ROWS, marginals};
    segue_segmenter_record view = record_view(&demo->test);
    segue_segmenter_prediction_params params = {
        .requests = picture ? &request : NULL, .receive = keep, .user = &demo->predicted};
    check(demo->segmenter.context,
          segue_segmenter_predict(demo->segmenter.model, &view, 1, &params));
    struct prediction prediction = {demo->predicted.items, demo->predicted.count, request};
    if (picture)
        picture_draw(picture, &(struct picture){&SIGNAL_FORMAT, &demo->segmenter.schema, ACTIVITIES,
                                                &demo->test, &prediction, true});
}

static void print_strip(const char *title, const segue_segment *segment)
{
    printf("%-11s", title);
    for (int64_t at = 0; at < SHOWN_ROWS; at += SHOWN_ROWS / STRIP_LETTERS) {
        while (segment->end <= at)
            segment++;
        putchar(ACTIVITY[segment->label].letter);
    }
    putchar('\n');
}

static void print_report(const struct demo *demo, const struct training *training, double seconds)
{
    const struct schema *schema = &demo->segmenter.schema;
    segue_segment_tally tally = {.has_posteriors = true};
    tally_record(&tally, schema, &demo->test, demo->predicted.items, demo->predicted.count);
    if (training->json) {
        json_t *report = scores_as_json(&tally, schema);
        json_object_set_new(report, "seconds", json_real(seconds));
        add_device(report, training->context);
        print_json(report);
        return;
    }
    const segue_device_info *device = segue_context_device(training->context);
    printf("Trained on %d generated readings of a wearable, and segmented %d others,\n"
           "in %.1f s on %s, %s.\n\n",
           TRAINING_ROWS, TEST_ROWS, seconds, device->id, device->name);
    print_strip("truth", demo->test.truth.items);
    print_strip("prediction", demo->predicted.items);
    printf("%11s", "");
    for (int label = 0; label < ACTIVITIES; label++)
        printf("%c %s%s", ACTIVITY[label].letter, ACTIVITY[label].name,
               label + 1 < ACTIVITIES ? "   " : "\n\n");
    print_scores(&tally, schema);
    puts("\nFor your own files, see 'segue segment train --help'.");
}

int run_segment_demo(const struct invocation *call)
{
    struct training training = {.params = {.steps = 150, .learning_rate = 0.01},
                                .is_fp32_only = true};
    const char *plot = NULL;
    const struct command_option options[] = {
        {"plot", "FILE", "the start of the result, as SVG", .text = &plot}};
    training_begin(&training, call, options, COUNT_OF(options));
    picture_check_path(plot);
    struct staged_files files = {0};
    FILE *picture = plot ? staged_stream(staged_files_add(&files, plot)) : NULL;

    double began_ms = now_ms();
    uint64_t random = training.graph_params.seed;
    struct record known = generate(TRAINING_ROWS, &random);
    struct demo demo = {{training.context, .format = &SIGNAL_FORMAT, .schema = describe_signal()},
                        .test = generate(TEST_ROWS, &random)};
    train(&demo.segmenter, &training, &known);
    predict(&demo, picture);
    staged_files_publish(&files);
    if (training.out)
        segmenter_save(&demo.segmenter, training.out);
    print_report(&demo, &training, (now_ms() - began_ms) / 1000);

    record_free(&known);
    record_free(&demo.test);
    free(demo.predicted.items);
    segmenter_free(&demo.segmenter);
    training_end(&training);
    return EXIT_SUCCESS;
}
