/* segue bench exit-policy: the decisions of every exit, on the host and on the device. */
#include "bench/part.h"

#include "arrays.h"
#include "device.h"
#include "random.h"
#include "report.h"
#include "setup.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 1000, MOST_LOGITS = 1 << 28 };
enum { BATCH, EXITS, CLASSES };

static const struct sample_shape SAMPLES[] = {
    {"binary", {3, {256, 6, 2}}, ON_BOTH},
    {"intents", {3, {256, 6, 77}}, ON_BOTH},
    {"images", {3, {256, 6, 1000}}, ON_GPU},
};

struct job {
    struct bench bench;
    unsigned rules;
    segue_exit_log log;
    segue_exit_policy *policy;
    segue_graph *graph;
};

/* The label stands out more at each exit, at a pace of each sample's own. */
static segue_exit_log draw_log(segue_shape sizes, uint64_t state)
{
    const int64_t exits = sizes.size[EXITS], classes = sizes.size[CLASSES];
    float *logits = allocate(ROWS * exits, (size_t)classes * sizeof *logits), *next = logits;
    int32_t *labels = allocate(ROWS, sizeof *labels);
    for (int row = 0; row < ROWS; row++) {
        double pace = (2 + log((double)classes)) * exp(0.5 * random_normal(&state)) / (double)exits;
        labels[row] = random_below(&state, (int)classes);
        for (int64_t exit = 1; exit <= exits; exit++)
            for (int64_t c = 0; c < classes; c++)
                *next++ = (float)(random_normal(&state) + (c == labels[row]) * pace * (double)exit);
    }
    return (segue_exit_log){ROWS, exits, classes, logits, .labels = labels};
}

static segue_status decide_on_host(void *user)
{
    const struct job *job = user;
    const float *logits = job->log.logits;
    segue_exit_state state;
    for (int row = 0; row < ROWS; row++) {
        state.exits = 0;
        for (int64_t exit = 0; exit < job->log.exits; exit++, logits += job->log.classes)
            segue_exit_decide(job->policy, &state, logits);
    }
    return SEGUE_OK;
}

static segue_status decide_on_device(void *user)
{
    return segue_graph_run(((const struct job *)user)->graph);
}

static void build_graph(struct job *job, int64_t batch)
{
    segue_context *context = job->bench.context;
    const segue_exit_log *log = &job->log;
    const size_t row_bytes = (size_t)log->classes * sizeof(float);
    float *rows = allocate(batch, row_bytes);
    check(context, segue_graph_create(context, NULL, &job->graph));
    segue_exit_decision decision = {0};
    for (int64_t exit = 0; exit < log->exits; exit++) {
        for (int64_t row = 0; row < batch; row++)
            memcpy(rows + row * log->classes,
                   log->logits + (row % ROWS * log->exits + exit) * log->classes, row_bytes);
        segue_tensor *in =
            new_tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(batch, log->classes), rows);
        segue_tensor *out = new_tensor(context, SEGUE_INT32, SEGUE_SHAPE(batch), NULL);
        decision = segue_exit_decide_batch(job->graph, job->policy, exit,
                                           segue_graph_input(job->graph, in), decision.memory);
        check(context, segue_graph_output(job->graph, decision.answer, out));
        segue_tensor_destroy(in);
        segue_tensor_destroy(out);
    }
    free(rows);
}

static struct timing time_call(struct job *job, segue_status (*queue)(void *user))
{
    struct timed_call call = {queue, job};
    return bench_time(&job->bench, call);
}

static void time_policy(struct job *job, const struct sample_shape *shape)
{
    const double exits = (double)job->log.exits;
    double host_ms = time_call(job, decide_on_host).median_ms;
    build_graph(job, shape->sizes.size[BATCH]);
    struct timing timing = time_call(job, decide_on_device);
    segue_graph_destroy(job->graph);
    bench_add_row(&job->bench, "decide", shape->name, shape->sizes, timing,
                  json_pack("{sf sf ss}", "exit_us", 1e3 * timing.median_ms / exits, "host_ns",
                            1e6 * host_ms / (ROWS * exits), "rule",
                            segue_exit_rule_name(segue_exit_policy_describe(job->policy).rule)));
}

static void time_shape(void *user, const struct sample_shape *shape)
{
    struct job *job = user;
    const int64_t *sizes = shape->sizes.size;
    if (fmax((double)sizes[BATCH], ROWS) * (double)(sizes[EXITS] * sizes[CLASSES]) > MOST_LOGITS)
        fail("--shape is past the limit of %d logits, with B counted as at least %d", MOST_LOGITS,
             ROWS);
    job->log = draw_log(shape->sizes, job->bench.seed);
    segue_exit_params params = {.rules = job->rules, .seed = job->bench.seed};
    segue_exit_fitter *fitter;
    segue_error error;
    check_on("--shape",
             segue_exit_fitter_create(job->bench.context, &job->log, &params, &fitter, &error),
             &error);
    for (segue_exit_rule rule = SEGUE_EXIT_BEST + 1; rule < SEGUE_EXIT_RULES; rule++) {
        if (!(job->rules & 1U << rule))
            continue;
        segue_exit_goal goal = {rule, SEGUE_CASCADE_LAMBDA, 0.8};
        check_on("--shape", segue_exit_fit(fitter, goal, &job->policy, NULL, &error), &error);
        time_policy(job, shape);
        segue_exit_policy_destroy(job->policy);
    }
    segue_exit_fitter_destroy(fitter);
    exit_log_free(&job->log);
}

int run_bench_exit_policy(const struct invocation *call)
{
    static const struct column COLUMNS[] = {
        {"exit_us", "us an exit", 1}, {"host_ns", "host ns", 0}, {"rule", "rule", 0}};
    struct job job = {0};
    struct text_list shapes = {0}, rules = {0};
    const struct command_option options[] = {
        {"shape", "B,M,C",
         "batch, exits and classes, or binary, intents or images; may be repeated",
         .list = &shapes},
        {"rule", "NAME", "as for 'segue exit fit'; may be repeated (default: all)", .list = &rules},
    };
    bench_parse(&job.bench, call, options, COUNT_OF(options));
    const char *names[SEGUE_EXIT_RULES];
    list_rules(names);
    const size_t count = SEGUE_EXIT_RULES - 1; /* without the best */
    job.rules = choose_some("rule", rules, names + 1, count, (1U << count) - 1) << 1;
    struct shape_list list = parse_shapes(shapes, "B,M,C", SAMPLES, COUNT_OF(SAMPLES));
    bench_open(&job.bench, (segue_context_params){0});
    bench_each_shape(&job.bench, list, time_shape, &job);
    bench_finish(&job.bench, "B,M,C", COLUMNS, COUNT_OF(COLUMNS));
    free(shapes.items);
    free(rules.items);
    return EXIT_SUCCESS;
}
