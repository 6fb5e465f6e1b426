/* segue bench exit: a multi-exit transformer under policies, beside the same model run in full. */
#include "arrays.h"
#include "bench/part.h"
#include "device.h"
#include "random.h"
#include "report.h"
#include "text.h"
#include "token_samples.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define AXES "L,W,B,T"

enum { HEAD_WIDTH = 64, VOCABULARY = 1000, CLASSES = 77, FEWEST_SAMPLES = 128, MAX_BATCHES = 1024 };

/* Rounding may move one sample in so many across a threshold or a tie, besides those at which the
 * thresholds were set. */
enum { SAMPLES_PER_CLOSE_CALL = 50 };

struct plan {
    struct bench bench;
    unsigned precisions; /* a bit for each */
    struct text_list policies;
    uint64_t batches; /* in a call on a random model */

    /* What is being timed. */
    struct sample_shape shape;
    segue_multi_exit *model;
    segue_multi_exit_samples samples;
    segue_multi_exit_batching batching;
    segue_multi_exit_server *server;
    struct served served;
    segue_exit_log log;
    double full_ms;
};

struct answer {
    double confidence;
    int32_t sample, label;
};

static struct answer answer_at(const segue_exit_log *log, int32_t sample, int64_t exit)
{
    const float *logits = log->logits + (sample * log->exits + exit) * log->classes;
    int32_t best = 0;
    for (int32_t c = 0; c < log->classes; c++)
        best = logits[c] > logits[best] ? c : best;
    double total = 0;
    for (int32_t c = 0; c < log->classes; c++)
        total += exp((double)logits[c] - logits[best]);
    return (struct answer){1 / total, sample, best};
}

/* The samples that were not served as the policy decides on their logged logits. */
static int64_t count_differing(const struct plan *plan, const segue_exit_policy *policy)
{
    const segue_exit_log *log = &plan->log;
    int64_t differing = 0;
    for (int32_t i = 0; i < log->samples; i++) {
        const float *logits = log->logits + i * log->exits * log->classes;
        int64_t exit = policy ? 0 : log->exits - 1;
        segue_exit_state state = {.answer = answer_at(log, i, exit).label};
        while (policy && !segue_exit_decide(policy, &state, logits + exit * log->classes))
            exit++;
        differing += plan->served.exits[i] != exit || plan->served.answers[i] != state.answer;
    }
    return differing;
}

static void add_check(json_t *row, const struct plan *plan, const segue_exit_policy *policy,
                      const char *op)
{
    int64_t differing = count_differing(plan, policy), count = plan->samples.count;
    bool wrong = differing > plan->log.exits + count / SAMPLES_PER_CLOSE_CALL;
    if (wrong)
        note(
            "%s served %" PRId64 " of %" PRId64
            " samples otherwise than their logged logits say, which is more than rounding explains",
            op, differing, count);
    json_object_update_new(
        row, json_pack("{sI sb}", "differing", (json_int_t)differing, "wrong", wrong));
}

static segue_status serve(void *user)
{
    struct plan *plan = user;
    return segue_multi_exit_predict(plan->server, &plan->samples, plan->served.answers,
                                    plan->served.exits);
}

/* With no policy, this is the full model, which must come first. Returns false if the device lacks
 * the precision. */
static bool time_policy(struct plan *plan, const segue_exit_policy *policy, const char *op,
                        const char *path)
{
    struct bench *bench = &plan->bench;
    check(bench->context,
          segue_multi_exit_server_create(plan->model, policy, &plan->batching, &plan->server));
    bool has_precision =
        segue_multi_exit_server_precision(plan->server) == plan->batching.precision;
    if (has_precision) {
        struct timed_call call = {serve, plan};
        struct timing timing = bench_time(bench, call);
        plan->full_ms = policy ? plan->full_ms : timing.median_ms;
        json_t *more = describe_served(plan->model, &plan->samples, plan->served);
        double time_share = timing.median_ms / plan->full_ms;
        double layer_share = json_number_value(json_object_get(more, "layer_share"));
        char *name = path ? printable_text(path) : NULL;
        json_object_update_new(more,
                               json_pack("{ss ss* sI sf sf}", "precision",
                                         precision_name(plan->batching.precision), "policy", name,
                                         "samples", (json_int_t)plan->samples.count, "time_share",
                                         time_share, "overhead", time_share / layer_share));
        free(name);
        add_check(more, plan, policy, op);
        bench_add_row(bench, op, plan->shape.name, plan->shape.sizes, timing, more);
    }
    segue_multi_exit_server_destroy(plan->server);
    return has_precision;
}

/* Ends with the model and the samples freed. */
static void time_model(struct plan *plan, void (*time_policies)(struct plan *plan))
{
    int64_t count = plan->samples.count;
    plan->served =
        (struct served){allocate(count, sizeof(int32_t)), allocate(count, sizeof(int32_t))};
    const segue_multi_exit_info *info = segue_multi_exit_describe(plan->model);
    float *logits = allocate(count * info->exits, info->classes * sizeof *logits);
    plan->log = (segue_exit_log){count, info->exits, info->classes, .logits = logits};
    for (int precision = SEGUE_FP32; precision <= SEGUE_MIXED; precision++) {
        plan->batching =
            (segue_multi_exit_batching){plan->shape.sizes.size[2], &plan->samples, precision};
        if (!(plan->precisions >> precision & 1))
            continue;
        check(plan->bench.context,
              segue_multi_exit_log(plan->model, &plan->samples, &plan->batching, logits));
        if (time_policy(plan, NULL, "full", NULL))
            time_policies(plan);
        else if (plan->precisions == 1U << SEGUE_MIXED)
            fail("%s has no tensor cores", segue_context_device(plan->bench.context)->id);
    }
    free(logits);
    free(plan->served.answers);
    free(plan->served.exits);
    samples_free(plan->samples);
    segue_multi_exit_destroy(plan->model);
}

/* The user's model */

static void time_given_policies(struct plan *plan)
{
    for (size_t i = 0; i < plan->policies.count; i++) {
        segue_exit_policy *policy = load_exit_policy(plan->policies.items[i]);
        time_policy(plan, policy, segue_exit_rule_name(segue_exit_policy_describe(policy).rule),
                    plan->policies.items[i]);
        segue_exit_policy_destroy(policy);
    }
}

static void time_given_model(struct plan *plan, const char *path, const struct sample_paths *paths,
                             int64_t batch)
{
    plan->model = load_multi_exit(plan->bench.context, path);
    const segue_multi_exit_info *info = segue_multi_exit_describe(plan->model);
    plan->samples = samples_read(paths, &info->body, info->classes);
    if (plan->samples.count == 0)
        fail("%s has no sequences", paths->encoder.tokens);
    plan->shape.sizes = SEGUE_SHAPE(info->depths[info->exits - 1], info->body.width, batch,
                                    samples_token_count(&plan->samples) / plan->samples.count);
    time_model(plan, time_given_policies);
}

/* Random models */

static int compare_confidences(const void *first, const void *second)
{
    double one = ((const struct answer *)first)->confidence;
    double other = ((const struct answer *)second)->confidence;
    return (one > other) - (one < other);
}

/* Makes each exit right about the samples that it is surest of, among those still there: half of
 * them, or as many at every exit. A policy that is fitted to these labels stops them there. */
static void make_up_labels(const segue_exit_log *log, bool halves, int32_t *labels)
{
    struct answer *left = allocate(log->samples, sizeof *left);
    int64_t count = log->samples;
    for (int32_t i = 0; i < count; i++)
        left[i].sample = i;
    for (int64_t exit = 0; exit < log->exits; exit++) {
        for (int64_t i = 0; i < count; i++) {
            left[i] = answer_at(log, left[i].sample, exit);
            labels[left[i].sample] = left[i].label;
        }
        qsort(left, (size_t)count, sizeof *left, compare_confidences);
        count -= count / (halves ? 2 : log->exits - exit);
    }
    free(left);
}

static void time_made_up_policies(struct plan *plan)
{
    segue_exit_log log = plan->log;
    int32_t *labels = allocate(log.samples, sizeof *labels);
    log.labels = labels;
    for (int halves = 0; halves <= 1; halves++) {
        make_up_labels(&log, halves, labels);
        segue_exit_goal goal = {SEGUE_EXIT_CONFIDENCE, SEGUE_CASCADE_LAMBDA, 0.9};
        segue_exit_fitter *fitter;
        segue_exit_policy *policy;
        segue_error error;
        if (segue_exit_fitter_create(NULL, &log, &(segue_exit_params){.rules = 1U << goal.rule},
                                     &fitter, &error) != SEGUE_OK ||
            segue_exit_fit(fitter, goal, &policy, NULL, &error) != SEGUE_OK)
            fail("%s", error.message);
        time_policy(plan, policy, halves ? "halving" : "even", NULL);
        segue_exit_policy_destroy(policy);
        segue_exit_fitter_destroy(fitter);
    }
    free(labels);
}

static void time_random_model(void *user, const struct sample_shape *shape)
{
    struct plan *plan = user;
    const int64_t *size = shape->sizes.size;
    int64_t layers = size[0], width = size[1], batch = size[2], length = size[3];
    if (layers < 2 || width % HEAD_WIDTH || batch > SEGUE_MULTI_EXIT_MAX_BATCH)
        fail_usage(
            "--shape needs 2 layers or more, a width that is a multiple of %d, and a batch of "
            "at most %d",
            HEAD_WIDTH, SEGUE_MULTI_EXIT_MAX_BATCH);
    segue_multi_exit_params params = {CLASSES, NULL,  VOCABULARY,         length,
                                      layers,  width, width / HEAD_WIDTH, .seed = plan->bench.seed};
    check(plan->bench.context, segue_multi_exit_create(plan->bench.context, &params, &plan->model));
    int64_t fewest = (FEWEST_SAMPLES + batch - 1) / batch;
    int64_t count = ((int64_t)plan->batches > fewest ? (int64_t)plan->batches : fewest) * batch;
    int32_t *lengths = allocate(count, sizeof *lengths);
    int32_t *tokens = allocate(count * length, sizeof *tokens);
    uint64_t state = plan->bench.seed;
    for (int64_t i = 0; i < count; i++)
        lengths[i] = (int32_t)length;
    for (int64_t i = 0; i < count * length; i++)
        tokens[i] = random_below(&state, VOCABULARY);
    plan->samples = (segue_multi_exit_samples){count, lengths, .tokens = tokens};
    plan->shape = *shape;
    time_model(plan, time_made_up_policies);
}

int run_bench_exit(const struct invocation *call)
{
    static const struct sample_shape SAMPLES[] = {
        {"tiny", {4, {4, 128, 128, 16}}, ON_CPU},
        {"short", {4, {6, 384, 256, 16}}, ON_GPU},
        {"small", {4, {6, 384, 256, 128}}, ON_GPU},
        {"bert", {4, {12, 768, 256, 128}}, ON_GPU},
    };
    static const char *const PRECISIONS[] = {"fp32", "mixed", "both"};
    static const struct column COLUMNS[] = {
        {"precision", "precision", 0},  {"samples", "samples", 0},
        {"layer_share", "layers", 1},   {"time_share", "time", 1},
        {"overhead", "time/layers", 1}, {"differing", "differing", 0},
        {"accuracy", "accuracy", 1}};
    struct plan plan = {.batches = 1};
    struct text_list texts = {0};
    struct sample_paths paths = {0};
    const char *model = NULL, *precision = "both";
    uint64_t batch = 256;
    const struct command_option options[] = {
        {"shape", AXES, "a random model, or tiny, short, small or bert; may be repeated",
         .list = &texts},
        {"batches", "N", "in each call on a random model (default: 1)", .number = &plan.batches},
        {"precision", "NAME", "fp32, mixed or both (default: both)", .text = &precision},
        {"model", "FILE", "or a trained one, with the options that follow", .text = &model},
        {"policy", "FILE", "may be repeated", .list = &plan.policies},
        SAMPLE_OPTIONS(paths, false),
        {"labels", "FILE", "[N], to report the accuracy", .text = &paths.labels},
        {"batch", "N", "sequences at once (default: 256)", .number = &batch},
    };
    bench_parse(&plan.bench, call, options, COUNT_OF(options));
    /* The choices' places, counted from 1, are their sets of bits. */
    plan.precisions = 1 + find_choice("precision", precision, PRECISIONS, COUNT_OF(PRECISIONS));
    check_range("batches", plan.batches, 1, MAX_BATCHES);
    bench_note_number(&plan.bench, "batches", plan.batches, 1);
    check_range("batch", batch, 1, SEGUE_MULTI_EXIT_MAX_BATCH);
    if (model ? texts.count || !paths.encoder.tokens : plan.policies.count || paths.encoder.tokens)
        fail_usage("give either --shape, or --model and --tokens with any --policy");
    struct shape_list shapes = parse_shapes(texts, AXES, SAMPLES, COUNT_OF(SAMPLES));

    bench_open(&plan.bench, (segue_context_params){0});
    if (model) {
        shapes.count = 0;
        time_given_model(&plan, model, &paths, (int64_t)batch);
    }
    bench_each_shape(&plan.bench, shapes, time_random_model, &plan);
    bench_finish(&plan.bench, AXES, COLUMNS, COUNT_OF(COLUMNS) - !paths.labels);
    free(texts.items);
    free(plan.policies.items);
    return EXIT_SUCCESS;
}
