/* segue segment train */
#include "arrays.h"
#include "device.h"
#include "json_output.h"
#include "reading.h"
#include "report.h"
#include "scores.h"
#include "segmenter.h"
#include "staging.h"
#include "training.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *const ENCODERS[] = {[SEGUE_ENCODER_CONVOLUTION] = "convolution",
                                       [SEGUE_ENCODER_ATTENTION] = "attention",
                                       [SEGUE_ENCODER_PAL] = "pal"};

enum { OWN_OPTIONS = 10 };

struct run {
    struct training training;
    struct reading reading;
    segue_segmenter_config config;
    segue_segmenter_training_params params;
    int64_t least_count;
    const char *background;
    struct segmenter segmenter;
    struct batch batch;
    double began_ms;
};

static void parse_run(struct run *run, const struct invocation *call)
{
    segue_segmenter_config *config = &run->config;
    segue_segmenter_training_params *params = &run->params;
    const char *encoder = ENCODERS[config->encoder], *dropout = NULL, *decay = NULL;
    const struct command_option own[OWN_OPTIONS] = {
        {"encoder", "KIND", "convolution, attention or pal (default: convolution)",
         .text = &encoder},
        size_option("width", "of the encoder", &config->width, SEGUE_SEGMENTER_MAX_WIDTH),
        size_option("layers", "of the encoder", &config->layers, SEGUE_SEGMENTER_MAX_LAYERS),
        size_option("durations", "K: lengths with a score of their own; 1 is a linear chain",
                    &config->durations, SEGUE_SEGMENTER_MAX_DURATIONS),
        {"centre", NULL, "centre each label's emission scores", .flag = &config->centre},
        size_option("batch", "positions in a step", &params->batch, INT32_MAX),
        {"dropout", "X", "its rate", .text = &dropout},
        {"weight-decay", "X", "AdamW's", .text = &decay},
        size_option("min-count", "how often a feature of text must occur (default: 2)",
                    &run->least_count, INT32_MAX),
        background_option(&run->background),
    };
    struct command_option options[READING_OPTIONS + OWN_OPTIONS];
    memcpy(options + reading_options(&run->reading, options, 0), own, sizeof own);
    struct training *training = &run->training;
    training_begin(training, call, options, COUNT_OF(options));
    check_range("min-count", (uint64_t)run->least_count, 1, INT32_MAX);
    config->encoder =
        (segue_encoder_kind)find_choice("encoder", encoder, ENCODERS, COUNT_OF(ENCODERS));
    params->optimizer = training->params;
    params->optimizer.weight_decay = parse_amount("weight-decay", decay, INFINITY);
    params->dropout = (float)parse_amount("dropout", dropout, 1);
    params->seed = training->graph_params.seed;
}

static void note_rare_labels(const struct run *run)
{
    const struct schema *schema = &run->segmenter.schema;
    int64_t positions[SEGUE_SEGMENTER_MAX_LABELS] = {0};
    for (int64_t i = 0; i < run->batch.count; i++) {
        struct segment_list truth = run->batch.records[i].truth;
        for (int64_t k = 0; k < truth.count; k++)
            positions[truth.items[k].label] += truth.items[k].end - truth.items[k].begin;
    }
    const char *noun = run->reading.format->position_noun;
    for (int32_t label = 0; label < schema->label_count; label++)
        if (positions[label] == 0)
            note("no %s has the label '%s', so it is not learned", noun, schema->labels[label]);
        else if (positions[label] == 1)
            note("only one %s has the label '%s'; is it misspelt?", noun, schema->labels[label]);
}

static void read_data(struct run *run)
{
    struct segmenter *segmenter = &run->segmenter;
    struct schema *schema = &segmenter->schema;
    *segmenter = (struct segmenter){run->training.context, .schema = schema_new()};
    reading_open(&run->reading, NULL, schema, TRUTH_REQUIRED);
    segmenter->format = run->reading.format;
    struct batch batch = run->batch = reading_next(&run->reading, INT64_MAX);
    check_not_input(run->training.out);
    note_rare_labels(run);
    apply_background(schema, run->background);
    if (schema->input == SEGUE_INPUT_TOKENS) {
        segmenter->lexicon =
            lexicon_gather(batch.records, batch.count, schema->columns, run->least_count);
        run->config.vocabulary = segmenter->lexicon.count > 0 ? segmenter->lexicon.count : 1;
    }
    segmenter_prepare(segmenter, batch.records, batch.count);
    run->config.input = schema->input;
    run->config.columns = schema->columns;
    run->config.labels = schema->label_count;
    run->config.whole_ends = schema->whole_ends;
}

static void print_columns(const json_t *details)
{
    static const char *const ROLES[] = {"values", "label", "record", "time"};
    printf("columns ");
    for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
        const json_t *columns = json_object_get(details, ROLES[i]);
        char *text = json_is_null(columns) ? NULL : json_dumps(columns, JSON_ENCODE_ANY);
        if (text)
            printf("%s %s %s", i ? "," : "", ROLES[i], text);
        free(text);
    }
    printf("\n");
}

static void print_text(const struct run *run, const segue_training_progress *end, double seconds)
{
    const struct segmenter *segmenter = &run->segmenter;
    const segue_segmenter_config *config = segue_segmenter_describe(segmenter->model);
    const struct reading *reading = &run->reading;
    printf("wrote to %s: %" PRId64 " %s layers of width %" PRId64 ", K = %" PRId64 "\n",
           run->training.out, config->layers, ENCODERS[config->encoder], config->width,
           config->durations);
    printf("data     %" PRId64 " %ss, %" PRId64 " of them labelled, in %" PRId64 " %s%s\n",
           reading->positions, reading->format->position_noun, reading->known_positions,
           reading->records, reading->format->record_noun, reading->records == 1 ? "" : "s");
    if (config->input == SEGUE_INPUT_VALUES)
        print_columns(segmenter->schema.details);
    printf("labels  ");
    for (int32_t label = 0; label < segmenter->schema.label_count; label++)
        printf("%s %s", label ? "," : "", segmenter->schema.labels[label]);
    printf("\nloss     %.4f after %" PRId64 " steps, in %.1f s on %s\n", end->smooth_loss,
           end->step, seconds, segue_context_device(segmenter->context)->id);
}

static json_t *summary_as_json(const struct run *run, const segue_segmenter_training_info *used,
                               const segue_training_progress *end, double seconds)
{
    const struct segmenter *segmenter = &run->segmenter;
    const segue_segmenter_config *config = segue_segmenter_describe(segmenter->model);
    json_t *summary = json_pack(
        "{ss so sO s{ss sI sI sI sb sI} sI sf sf sI sI sf sf so}", "format",
        segmenter->format->name, "labels", labels_as_json(&segmenter->schema), "details",
        segmenter->schema.details, "model", "encoder", ENCODERS[config->encoder], "layers",
        (json_int_t)config->layers, "width", (json_int_t)config->width, "durations",
        (json_int_t)config->durations, "centre", config->centre, "features",
        (json_int_t)segmenter->lexicon.count, "batch", (json_int_t)used->params.batch, "dropout",
        fmax(used->params.dropout, 0), "learning_rate", used->params.optimizer.learning_rate,
        "steps", (json_int_t)end->step, "first_step", (json_int_t)run->training.first_step,
        "seconds", seconds, "total_seconds", (now_ms() - run->began_ms) / 1000, "loss",
        json_number_or_null(end->smooth_loss));
    if (config->input == SEGUE_INPUT_GENES) {
        json_object_set_new(summary, "genes", json_integer(used->genes));
        json_object_set_new(summary, "genes_left_out", json_integer(used->genes_left_out));
    }
    add_counts(summary, &run->reading);
    add_device(summary, segmenter->context);
    return summary;
}

int run_segment_train(const struct invocation *call)
{
    struct run run = {.training = {.needs_out = true, .is_fp32_only = true, .keeps_log = true},
                      .least_count = 2,
                      .began_ms = now_ms()};
    parse_run(&run, call);
    read_data(&run);
    struct training *training = &run.training;
    segue_context *context = training->context;
    check(context, segue_segmenter_create(context, &run.config, run.batch.views, run.batch.count,
                                          run.params.seed, &run.segmenter.model));
    segue_segmenter_trainer *trainer;
    check(context, segue_segmenter_trainer_create(run.segmenter.model, run.batch.views,
                                                  run.batch.count, &run.params, &trainer));
    const segue_segmenter_training_info *used = segue_segmenter_trainer_describe(trainer);
    if (used->genes_left_out > 0)
        note("%" PRId64 " of %" PRId64 " genes count as unknown, as they do not fit the grammar of "
             "codons and splice sites; see docs/segmenter.md",
             used->genes_left_out, used->genes);

    segue_training_loop loop = training_loop(training);
    segue_training_progress end;
    training_check(training, segue_segmenter_train(trainer, &loop, &end), &end);
    double seconds = (now_ms() - training->began_ms) / 1000;
    segmenter_save(&run.segmenter, training->out);
    if (training->json)
        print_json(summary_as_json(&run, used, &end, seconds));
    else
        print_text(&run, &end, seconds);

    segue_segmenter_trainer_destroy(trainer);
    batch_free(&run.batch);
    reading_close(&run.reading);
    segmenter_free(&run.segmenter);
    training_end(training);
    return EXIT_SUCCESS;
}
