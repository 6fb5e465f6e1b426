/* segue insert train */
#include "train.h"

#include "arrays.h"
#include "device.h"
#include "json_output.h"
#include "pace.h"
#include "report.h"
#include "staging.h"
#include "temporaries.h"
#include "training.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static const char *const ORDERS[] = {[SEGUE_ORDER_LEARNED] = "learned",
                                     [SEGUE_ORDER_UNIFORM] = "uniform",
                                     [SEGUE_ORDER_LEFT_TO_RIGHT] = "left-to-right"};
static const char *const STOPS[] = {
    [SEGUE_STOP_BY_POLICY] = "policy", [SEGUE_STOP_BY_CLASSIFIER] = "classifier"};

struct run {
    struct training training;
    segue_insertion_config config;
    segue_insertion_training_params params;
    struct vocabulary vocabulary;
    const char *path;
    struct lines lines;
    double began_ms;
};

/* The steps follow from a timing, so the same command could not resume a checkpoint. */
static void set_seconds(struct training *training, const char *seconds)
{
    if (training->params.steps || training->keeps_checkpoint)
        fail_usage("--seconds cannot be combined with --steps or --checkpoint");
    training->most_seconds = parse_positive("seconds", seconds, 0);
}

static void parse_run(struct run *run, const struct invocation *call)
{
    segue_insertion_config *config = &run->config;
    segue_insertion_training_params *params = &run->params;
    const char *tokens, *order = ORDERS[config->order], *stop = STOPS[config->stop];
    const char *seconds = NULL, *uniform_share = NULL, *dropout = NULL, *decay = NULL;
    const char *warm_up = NULL, *final_share = NULL, *beta1 = NULL, *beta2 = NULL, *clip = NULL;
    const struct command_option options[] = {
        data_option(&run->path),
        tokens_option(&tokens),
        {"order", "KIND", "learned, uniform or left-to-right (default: learned)", .text = &order},
        {"stop", "RULE", "policy or classifier (default: policy)", .text = &stop},
        {"seconds", "S", "take as many steps as fit in this time", .text = &seconds},
        size_option("max-length", "the most tokens in a sequence", &config->max_length,
                    SEGUE_INSERTION_MAX_LENGTH),
        size_option("max-prompt", "the most tokens in a prompt", &config->max_prompt,
                    SEGUE_INSERTION_MAX_PROMPT),
        size_option("layers", "of the decoder", &config->decoder.layers,
                    SEGUE_INSERTION_MAX_LAYERS),
        size_option("width", "of the decoder", &config->decoder.width, SEGUE_INSERTION_MAX_WIDTH),
        size_option("heads", "of the decoder", &config->decoder.heads, SEGUE_INSERTION_MAX_WIDTH),
        size_option("hidden", "the width inside its MLPs", &config->decoder.hidden,
                    SEGUE_INSERTION_MAX_HIDDEN),
        size_option("posterior-layers", "of the posterior", &config->posterior.layers,
                    SEGUE_INSERTION_MAX_LAYERS),
        size_option("posterior-width", "of the posterior", &config->posterior.width,
                    SEGUE_INSERTION_MAX_WIDTH),
        size_option("posterior-heads", "of the posterior", &config->posterior.heads,
                    SEGUE_INSERTION_MAX_WIDTH),
        size_option("posterior-hidden", "the width inside its MLPs", &config->posterior.hidden,
                    SEGUE_INSERTION_MAX_HIDDEN),
        size_option("batch", "the mean number of lines in a step", &params->batch,
                    SEGUE_INSERTION_MAX_BATCH),
        size_option("draws", "prefixes of each line, for a learned order", &params->draws,
                    SEGUE_INSERTION_MAX_TRAINING_DRAWS),
        {"uniform-share", "X", "of the steps, before the order is learned", .text = &uniform_share},
        {"dropout", "X", "its rate (default: 0)", .text = &dropout},
        {"weight-decay", "X", "AdamW's", .text = &decay},
        {"beta1", "X", "AdamW's", .text = &beta1},
        {"beta2", "X", "AdamW's", .text = &beta2},
        {"clip", "X", "the gradients' largest norm, or 0 for any", .text = &clip},
        {"warm-up", "N", "steps until the rate's peak", .text = &warm_up},
        {"final-share", "X", "of the peak rate, at the last step", .text = &final_share},
    };
    struct training *training = &run->training;
    training_begin(training, call, options, COUNT_OF(options));
    if (seconds)
        set_seconds(training, seconds);
    run->vocabulary = vocabulary_begin(tokens, run->path);
    config->order = (segue_insertion_order)find_choice("order", order, ORDERS, COUNT_OF(ORDERS));
    config->stop = (segue_insertion_stop)find_choice("stop", stop, STOPS, COUNT_OF(STOPS));

    params->optimizer = training->params;
    params->optimizer.weight_decay = parse_amount("weight-decay", decay, INFINITY);
    params->optimizer.beta1 = parse_amount("beta1", beta1, 1);
    params->optimizer.beta2 = parse_amount("beta2", beta2, 1);
    params->optimizer.clip = parse_amount("clip", clip, INFINITY);
    params->optimizer.warm_up_steps = (int64_t)ceil(parse_amount("warm-up", warm_up, INT32_MAX));
    params->optimizer.final_share = parse_amount("final-share", final_share, INFINITY);
    params->uniform_share = parse_amount("uniform-share", uniform_share, 1);
    params->dropout = (float)fmax(parse_amount("dropout", dropout, 1), 0);
    params->precision = training->graph_params.precision;
    params->seed = training->graph_params.seed;
    const segue_insertion_network *posterior = &config->posterior;
    if (config->order != SEGUE_ORDER_LEARNED &&
        (params->draws > 1 || uniform_share || posterior->layers || posterior->width ||
         posterior->heads || posterior->hidden))
        note("--draws, --uniform-share and the posterior's sizes apply only to a learned order");
}

/* Data that is read as its author can hardly have meant it. */
static void check_sense(const struct run *run)
{
    const struct lines *lines = &run->lines;
    int64_t longest = 0, prompted = -1;
    bool has_pair = false;
    for (int64_t i = lines->count; i-- > 0;) {
        segue_insertion_example example = lines->items[i];
        longest = example.target.length > longest ? example.target.length : longest;
        prompted = example.prompt.length ? i : prompted;
        has_pair |= example.prompt.length && example.target.length;
    }
    if (prompted >= 0 && !has_pair)
        fail_at(place_of(lines, prompted), "a tab ends a prompt, but no sequence ever follows one");
    if (longest == 1 && prompted < 0 && run->vocabulary.tokeniser == BY_SPACES)
        note("no line of %s has a space, so each is one token; see --tokens", lines->source);
}

static void read_data(struct run *run)
{
    segue_insertion_config *config = &run->config;
    run->lines = lines_read(run->path, &run->vocabulary, (struct line_format){0});
    check_not_input(run->training.out);
    lines_settle_blanks(&run->lines, run->vocabulary.tokeniser);
    if (config->max_length)
        lines_limit_targets(&run->lines, config->max_length, "--max-length");
    if (config->max_prompt)
        lines_limit_prompts(&run->lines, config->max_prompt, "--max-prompt");
    lines_limit_targets(&run->lines, SEGUE_INSERTION_MAX_LENGTH, "the limit");
    lines_limit_prompts(&run->lines, SEGUE_INSERTION_MAX_PROMPT, "the limit");
    check_sense(run);
    config->vocabulary = vocabulary_size(&run->vocabulary);
}

static void save_model(const struct run *run, segue_insertion_model *model)
{
    segue_note notes[VOCABULARY_NOTES];
    char *text = vocabulary_describe(&run->vocabulary, notes);
    /* An interrupt would leave the library's own temporary file behind. */
    temporaries_lock();
    check(run->training.context, segue_insertion_save(model, run->training.out, notes));
    temporaries_unlock();
    free(text);
}

static int64_t count_parameters(segue_insertion_model *model)
{
    const segue_weights *weights = segue_insertion_weights(model);
    int64_t count = 0;
    for (size_t i = 0; i < segue_weights_count(weights); i++) {
        segue_shape shape;
        segue_weights_find(weights, segue_weights_name(weights, i), &shape);
        count += segue_shape_elements(shape);
    }
    return count;
}

static json_t *network_as_json(segue_insertion_network network)
{
    return json_pack("{sI sI sI sI}", "layers", (json_int_t)network.layers, "width",
                     (json_int_t)network.width, "heads", (json_int_t)network.heads, "hidden",
                     (json_int_t)network.hidden);
}

json_t *model_as_json(segue_insertion_model *model)
{
    const segue_insertion_config *config = segue_insertion_describe(model);
    bool learned = config->order == SEGUE_ORDER_LEARNED;
    return json_pack("{sI sI sI ss ss so so sI}", "vocabulary", (json_int_t)config->vocabulary,
                     "max_length", (json_int_t)config->max_length, "max_prompt",
                     (json_int_t)config->max_prompt, "order", ORDERS[config->order], "stop",
                     STOPS[config->stop], "decoder", network_as_json(config->decoder), "posterior",
                     learned ? network_as_json(config->posterior) : json_null(), "parameters",
                     (json_int_t)count_parameters(model));
}

static void print_summary(const struct run *run, segue_insertion_model *model,
                          const segue_insertion_trainer *trainer,
                          const segue_training_progress *end, double seconds)
{
    const segue_insertion_training_params *used = segue_insertion_trainer_describe(trainer);
    const segue_device_info *device = segue_context_device(run->training.context);
    const char *precision = precision_name(used->precision);
    int64_t seen = segue_insertion_examples_seen(trainer);
    if (!run->training.json) {
        printf("wrote to %s: %" PRId64 " layers of width %" PRId64 ", %" PRId64
               " parameters, %" PRId64 " distinct tokens\n",
               run->training.out, run->config.decoder.layers, run->config.decoder.width,
               count_parameters(model), run->config.vocabulary);
        printf("%" PRId64 " steps, %.1f passes over %" PRId64 " lines, in %.1f s on %s, in %s\n",
               end->step, (double)seen / (double)run->lines.count, run->lines.count, seconds,
               device->id, precision);
        printf("loss %.4f nats a token\n", end->smooth_loss);
        return;
    }
    print_json(json_pack(
        "{ss ss ss ss sI so sI sI sf sf sI sI sI sI sf sf so}", "device", device->id, "device_name",
        device->name, "precision", precision, "tokens", tokeniser_name(run->vocabulary.tokeniser),
        "lines", (json_int_t)run->lines.count, "model", model_as_json(model), "batch",
        (json_int_t)used->batch, "draws", (json_int_t)used->draws, "uniform_share",
        fmax(used->uniform_share, 0), "learning_rate", used->optimizer.learning_rate, "steps",
        (json_int_t)end->step, "first_step", (json_int_t)run->training.first_step, "skipped",
        (json_int_t)end->skipped, "examples_seen", (json_int_t)seen, "seconds", seconds,
        "total_seconds", (now_ms() - run->began_ms) / 1000, "loss",
        json_number_or_null(end->smooth_loss)));
}

int run_insert_train(const struct invocation *call)
{
    struct run run = {
        .training = {.graph_params.precision = SEGUE_MIXED, .needs_out = true, .keeps_log = true},
        .began_ms = now_ms()};
    parse_run(&run, call);
    read_data(&run);
    struct training *training = &run.training;
    segue_context *context = training->context;
    check(context, segue_insertion_suggest(context, run.lines.items, run.lines.count, &run.config));
    if (training->most_seconds > 0) {
        run.params.optimizer.steps = count_steps_within(training->most_seconds, context,
                                                        &run.config, &run.lines, &run.params);
        note("%" PRId64 " steps fit in %g s", run.params.optimizer.steps, training->most_seconds);
    }

    segue_insertion_model *model;
    segue_insertion_trainer *trainer;
    check(context, segue_insertion_create(context, &run.config, run.params.seed, &model));
    check(context, segue_insertion_trainer_create(model, run.lines.items, run.lines.count,
                                                  &run.params, &trainer));
    segue_training_loop loop = training_loop(training);
    segue_training_progress end;
    training_check(training, segue_insertion_train(trainer, &loop, &end), &end);
    double seconds = (now_ms() - training->began_ms) / 1000;
    save_model(&run, model);
    print_summary(&run, model, trainer, &end, seconds);

    segue_insertion_trainer_destroy(trainer);
    segue_insertion_destroy(model);
    lines_free(&run.lines);
    vocabulary_free(&run.vocabulary);
    training_end(training);
    return EXIT_SUCCESS;
}
