/* segue bench cascade */
#include "bench/part.h"

#include "arrays.h"
#include "device.h"
#include "random.h"
#include "report.h"
#include "setup.h"

#include <math.h>
#include <stdlib.h>

enum { ROWS = 2000, CLASSES = 10 };
enum { SOLVE, DECIDE };

static const struct sample_shape SAMPLES[] = {
    {"small", {2, {4, 32}}, ON_BOTH},
    {"large", {2, {24, 128}}, ON_BOTH},
};

struct job {
    struct bench bench;
    unsigned ops;
    const struct sample_shape *shape;
    segue_cascade_problem problem;
    /* What the nodes return, [ROWS, nodes]: losses for a solved policy, else confidences. */
    segue_cascade_log log;
    segue_cascade *policy;
    int64_t decisions;
};

static segue_status solve(void *user)
{
    struct job *job = user;
    segue_error error;
    segue_cascade_destroy(job->policy);
    check_on("bench", segue_cascade_solve(&job->problem, &job->policy, &error), &error);
    return SEGUE_OK;
}

static segue_status serve(void *user)
{
    struct job *job = user;
    int32_t nodes = job->problem.graph.nodes;
    job->decisions = 0;
    for (int32_t begin = 0; begin < ROWS * nodes; begin += nodes) {
        segue_cascade_run run = {0};
        for (int32_t node; (node = segue_cascade_next(job->policy, &run)) != SEGUE_CASCADE_STOP;)
            segue_cascade_observe(job->policy, &run, job->log.predictions[begin + node],
                                  job->log.confidences[begin + node]);
        job->decisions += run.steps;
    }
    return SEGUE_OK;
}

static void time_op(struct job *job, int op)
{
    struct timed_call call = {op == SOLVE ? solve : serve, job};
    struct timing timing = bench_time(&job->bench, call);
    const segue_cascade_info *info = segue_cascade_describe(job->policy);
    json_t *more =
        json_pack("{ss ss}", "topology", segue_topology_name(info->graph.topology), "policy",
                  info->fitted ? segue_cascade_kind_name(info->kind) : "solved");
    if (op == DECIDE) {
        json_object_set_new(more, "decisions", json_integer(job->decisions));
        json_object_set_new(more, "ns", json_real(1e6 * timing.median_ms / (double)job->decisions));
    }
    bench_add_row(&job->bench, op == SOLVE ? "solve" : "decide", job->shape->name,
                  job->shape->sizes, timing, more);
}

/* Dense rows and equal, small costs leave the solver the least to prune. */
static void time_solved(struct job *job, double *returned, uint64_t *state)
{
    int32_t nodes = job->problem.graph.nodes, count = job->problem.loss_count;
    double *losses = allocate(count, sizeof *losses);
    double *transitions = allocate((int64_t)nodes * count * count, sizeof *transitions);
    for (int32_t i = 0; i < count; i++)
        losses[i] = (i + random_uniform(state)) / count;
    for (double *row = transitions; row < transitions + nodes * count * count; row += count) {
        double sum = 0;
        for (int32_t i = 0; i < count; i++)
            sum += row[i] = random_uniform(state);
        for (int32_t i = 0; i < count; i++)
            row[i] /= sum;
    }
    for (int32_t i = 0; i < ROWS * nodes; i++)
        returned[i] = losses[random_below(state, count)];
    job->problem.losses = losses;
    job->problem.transitions = transitions;
    for (segue_topology topology = 0; topology <= SEGUE_TOPOLOGY_SKIP; topology++) {
        job->problem.graph.topology = topology;
        if (job->ops & 1U << SOLVE)
            time_op(job, SOLVE);
        else
            solve(job);
        if (job->ops & 1U << DECIDE)
            time_op(job, DECIDE);
    }
    free(losses);
    free(transitions);
}

/* On a line of models that grow more accurate, and find the same rows hard. */
static void time_fitted(struct job *job, int32_t *predictions, double *confidences, uint64_t *state)
{
    int32_t nodes = job->problem.graph.nodes;
    bool *correct = allocate(ROWS * nodes, sizeof *correct);
    for (int32_t row = 0; row < ROWS; row++) {
        double ease = random_normal(state);
        for (int32_t node = 0, at = row * nodes; node < nodes; node++, at++) {
            confidences[at] = 1 / (1 + exp(-ease - random_normal(state) - 2.0 * node / nodes));
            correct[at] = random_uniform(state) < confidences[at];
            predictions[at] =
                (row + (correct[at] ? 0 : 1 + random_below(state, CLASSES - 1))) % CLASSES;
        }
    }
    job->log.correct = correct;
    job->problem.graph.topology = SEGUE_TOPOLOGY_LINE;
    segue_cascade_fitter *fitter;
    segue_error error;
    check_on("bench",
             segue_cascade_fitter_create(&job->problem.graph, &job->log, NULL, &fitter, &error),
             &error);
    for (segue_cascade_kind kind = SEGUE_CASCADE_PATIENCE; kind < SEGUE_CASCADE_KINDS; kind++) {
        segue_cascade_destroy(job->policy);
        segue_cascade_goal goal = {kind, SEGUE_CASCADE_LAMBDA, 0.5};
        check_on("bench", segue_cascade_fit(fitter, goal, &job->policy, NULL, &error), &error);
        time_op(job, DECIDE);
    }
    segue_cascade_fitter_destroy(fitter);
    free(correct);
}

static void time_shape(void *user, const struct sample_shape *shape)
{
    struct job *job = user;
    if (shape->sizes.size[0] > MAX_MODELS || shape->sizes.size[1] > SEGUE_CASCADE_MAX_LOSSES)
        fail("--shape is past the limit of %d nodes and %d losses", MAX_MODELS,
             SEGUE_CASCADE_MAX_LOSSES);
    int32_t nodes = (int32_t)shape->sizes.size[0], parents[MAX_MODELS];
    uint64_t state = job->bench.seed;
    double costs[MAX_MODELS];
    for (int32_t node = 0; node < nodes; node++) {
        costs[node] = 0.1 / nodes;
        parents[node] = node ? random_below(&state, node) : -1;
    }
    int32_t *predictions = allocate(ROWS * nodes, sizeof *predictions);
    double *returned = allocate(ROWS * nodes, sizeof *returned);
    job->shape = shape;
    job->problem = (segue_cascade_problem){{.nodes = nodes, .costs = costs, .parents = parents},
                                           .loss_count = (int32_t)shape->sizes.size[1]};
    job->log = (segue_cascade_log){ROWS, predictions, .confidences = returned};
    time_solved(job, returned, &state);
    if (job->ops & 1U << DECIDE)
        time_fitted(job, predictions, returned, &state);
    free(predictions);
    free(returned);
}

int run_bench_cascade(const struct invocation *call)
{
    static const char *const OPS[] = {"solve", "decide"};
    static const struct column COLUMNS[] = {
        {"topology", "topology", 0}, {"policy", "policy", 0}, {"ns", "ns each", 0}};
    struct job job = {0};
    struct text_list shapes = {0}, ops = {0};
    const struct command_option options[] = {
        {"shape", "N,K", "nodes and losses, or small or large; may be repeated", .list = &shapes},
        {"op", "NAME", "solve or decide; may be repeated (default: both)", .list = &ops},
    };
    bench_parse(&job.bench, call, options, COUNT_OF(options));
    job.ops = choose_some("op", ops, OPS, COUNT_OF(OPS), 1U << SOLVE | 1U << DECIDE);
    bench_open_host(&job.bench);
    bench_each_shape(&job.bench, parse_shapes(shapes, "N,K", SAMPLES, COUNT_OF(SAMPLES)),
                     time_shape, &job);
    bench_finish(&job.bench, "N,K", COLUMNS, COUNT_OF(COLUMNS));
    segue_cascade_destroy(job.policy);
    free(shapes.items);
    free(ops.items);
    return EXIT_SUCCESS;
}
