/* Log-likelihoods. The ELBO sums every step of a few orders. The exact one sums over the subsets of
 * positions, in rising order: reach(S + j) gains reach(S) p(insert j | S). With q in place of p,
 * reach(S) is the chance that an order passes through S, which gives the ELBO over all orders. */
#include "draws.h"
#include "values.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    USUAL_ORDERS = 8,
    LONGEST_FOR_ALL_ORDERS = 8, /* where they cost under four times the usual few */
    CPU_ROWS = 2048,
    GPU_ROWS = 32768,
    /* Examples are padded to the longest that share a graph, so each class of lengths has one. */
    FIRST_CLASS = 32,
    CLASS_RATIO = 4,
};

/* One draw of the job. */
typedef struct cursor {
    int64_t example, draw;
} cursor;

typedef struct scoring {
    segue_insertion_model *model;
    const segue_insertion_example *examples;
    int64_t count;
    segue_insertion_scoring_params params;
    double *scores;
    int64_t done;
    bool is_stopped;
    double *reach; /* of each subset of the example in progress, as logs */

    int64_t shortest, longest; /* in the class */
    bool by_subsets;           /* otherwise by drawn orders */
    insertion_draws draws;
    int32_t *orders;
    const float *terms; /* [draws], of the ELBO */
    const float *next;  /* by subsets: segue_insertion_next, or log q of each position */
    int64_t next_width;
} scoring;

static int64_t draws_of(const scoring *job, int64_t example)
{
    const int64_t length = job->examples[example].target.length;
    return job->by_subsets ? INT64_C(1) << length : job->params.draws * (length + 1);
}

static cursor first_from(const scoring *job, int64_t example)
{
    while (example < job->count && (job->examples[example].target.length < job->shortest ||
                                    job->examples[example].target.length > job->longest))
        example++;
    return (cursor){example, 0};
}

static cursor after(const scoring *job, cursor at)
{
    return at.draw + 1 < draws_of(job, at.example) ? (cursor){at.example, at.draw + 1}
                                                   : first_from(job, at.example + 1);
}

/* Returns false if the class is empty. */
static bool plan(const scoring *job, insertion_sizes *sizes)
{
    insertion_census census = {0};
    double draws = 0, rows = 0;
    for (cursor at = first_from(job, 0); at.example < job->count;
         at = first_from(job, at.example + 1)) {
        const segue_insertion_example *example = &job->examples[at.example];
        segue_insertion_count(&census, example);
        const double own_draws = (double)draws_of(job, at.example);
        draws += own_draws;
        rows += own_draws * ((double)insertion_rows_of(example->prompt, 0) +
                             (double)example->target.length / 2);
    }
    if (census.count == 0)
        return false;
    const uint64_t longest = insertion_most_rows(&census);
    const uint64_t room = least(insertion_is_on_cpu(job->model->context) ? CPU_ROWS : GPU_ROWS,
                                segue_insertion_most_rows(job->model));
    /* A batch's share of the job, with some to spare for batches of short examples. */
    const double share = fmin(1.5 * (double)room / rows, 1);
    const uint64_t sequences = (uint64_t)(share * (double)census.count) + 1;
    *sizes = (insertion_sizes){
        .sequences = (int64_t)sequences,
        .prompt = (int64_t)census.longest_prompt,
        .length = (int64_t)most(census.longest_target, 1),
        .whole_rows = (int64_t)between(
            (uint64_t)((double)sequences * insertion_mean_rows(&census, 1)) + longest, longest,
            room),
        .draws = (int64_t)ceil(share * draws),
        .rows = (int64_t)between((uint64_t)fmin(rows, (double)room), longest, room),
    };
    return true;
}

static void add_subsets(scoring *job)
{
    insertion_batch *batch = &job->draws.batch;
    segue_graph *graph = batch->graph;
    segue_value *orders = segue_insertion_add_input(
        batch, SEGUE_SHAPE(batch->sizes.draws, batch->sizes.length), &job->orders);
    segue_insertion_prefix prefix;
    segue_value *next = segue_insertion_add_next(&job->draws, orders, 0, &prefix);
    if (!job->params.exact) {
        segue_value *scores = segue_insertion_add_scores(&job->draws, job->model->config.order, 0);
        job->terms =
            segue_insertion_add_output(batch, segue_insertion_elbo(graph, scores, &prefix, next));
        next = segue_nn_log_softmax(graph, or_ruled_out(graph, prefix.slots, scores));
    }
    job->next = segue_insertion_add_output(batch, next);
    job->next_width = size_of(next, 1);
}

/* An order's steps add up to log p(y, order) - log q(order). The better q fits p, the less that
 * varies, which is not so if each step is summed exactly, as in training. */
static void add_drawn_orders(scoring *job)
{
    insertion_batch *batch = &job->draws.batch;
    segue_graph *graph = batch->graph;
    segue_value *scores = segue_insertion_add_scores(&job->draws, job->model->config.order, 0);
    segue_insertion_prefix prefix;
    segue_value *next = segue_insertion_add_next(
        &job->draws, segue_insertion_add_orders(&job->draws, scores), 0, &prefix);
    segue_value *steps = as_column(graph, prefix.steps);
    segue_value *goes_on = less(graph, steps, as_column(graph, prefix.targets.lengths));
    segue_value *position = segue_nn_pick(graph, prefix.order, or_none(graph, goes_on, steps));
    segue_value *stops =
        segue_nn_subtract(graph, segue_nn_slice(graph, next, -1, batch->sizes.length, 1),
                          as_column(graph, segue_insertion_log_prefix(graph, scores, &prefix)));
    job->terms = segue_insertion_add_output(
        batch, segue_nn_where(graph, goes_on, segue_nn_pick(graph, next, position), stops));
}

static segue_status build(scoring *job, insertion_sizes sizes)
{
    insertion_batch *batch = &job->draws.batch;
    segue_insertion_begin_draws(&job->draws, job->model,
                                (segue_graph_params){.precision = job->params.precision}, sizes);
    if (job->by_subsets)
        add_subsets(job);
    else
        add_drawn_orders(job);
    return segue_insertion_batch_status(batch);
}

/* Any order that begins with the subset. */
static void write_order(int32_t *order, int64_t subset, int64_t length)
{
    int32_t *rest = order + __builtin_popcountll(subset);
    for (int32_t position = 0; position < length; position++)
        *(subset >> position & 1 ? order++ : rest++) = position;
}

static void fill(scoring *job, cursor at)
{
    insertion_draws *draws = &job->draws;
    segue_insertion_clear_draws(draws);
    for (; at.example < job->count; at = after(job, at)) {
        const segue_insertion_example *example = &job->examples[at.example];
        const int64_t length = example->target.length,
                      rows = insertion_rows_of(example->prompt, length);
        const int64_t steps =
            job->by_subsets ? __builtin_popcountll(at.draw) : at.draw % (length + 1);
        const bool is_new = at.draw == 0 || draws->used == 0;
        if (!insertion_draws_fit(draws, 1, insertion_rows_of(example->prompt, steps)) ||
            (is_new && !insertion_has_room(&draws->batch, rows)))
            return;
        if (is_new)
            segue_insertion_put_sequence(&draws->batch, example, rows);
        /* The steps of one order share a key. */
        const int64_t number = segue_insertion_put_draw(
            draws, steps,
            segue_insertion_random(job->params.seed, at.example, at.draw / (length + 1)));
        if (job->by_subsets)
            write_order(job->orders + number * draws->batch.sizes.length, at.draw, length);
    }
}

static double log_add(double a, double b)
{
    return a == -INFINITY ? b : fmax(a, b) + log1p(exp(-fabs(a - b)));
}

/* Passes the subset's reach on to those with one more position, and returns it. */
static double pass_reach_on(scoring *job, cursor at, const float *next)
{
    const int64_t length = job->examples[at.example].target.length;
    for (int64_t subset = 0; at.draw == 0 && subset < INT64_C(1) << length; subset++)
        job->reach[subset] = subset ? -INFINITY : 0;
    for (int64_t position = 0; position < length; position++) {
        const int64_t larger = at.draw | INT64_C(1) << position;
        if (larger != at.draw)
            job->reach[larger] = log_add(job->reach[larger], job->reach[at.draw] + next[position]);
    }
    return job->reach[at.draw];
}

/* What the batch's draw `number` adds to its example's score. */
static double take_draw(scoring *job, cursor at, int64_t number)
{
    if (!job->by_subsets)
        return job->terms[number] / (double)job->params.draws;
    const float *next = job->next + number * job->next_width;
    const double reach = pass_reach_on(job, at, next);
    if (job->params.exact)
        return at.draw + 1 == draws_of(job, at.example) ? reach + next[job->next_width - 1] : 0;
    return exp(reach) * job->terms[number] / (double)(job->examples[at.example].target.length + 1);
}

static segue_status take_results(scoring *job, cursor *at)
{
    for (int64_t number = 0; number < job->draws.used; number++, *at = after(job, *at)) {
        double *score = &job->scores[at->example];
        *score = (at->draw ? *score : 0) + take_draw(job, *at, number);
        if (isnan(*score))
            return segue_error_set(job->model->error, SEGUE_BAD_VALUE,
                                   "the score of examples[%" PRId64
                                   "] is NaN; the model's weights are damaged or too large",
                                   at->example);
        job->done += at->draw + 1 == draws_of(job, at->example);
    }
    return SEGUE_OK;
}

static segue_status score_class(scoring *job)
{
    insertion_sizes sizes;
    if (!plan(job, &sizes))
        return SEGUE_OK;
    segue_status status = build(job, sizes);
    for (cursor at = first_from(job, 0);
         at.example < job->count && status == SEGUE_OK && !job->is_stopped;) {
        fill(job, at);
        status = segue_insertion_run_batch(&job->draws.batch);
        if (status == SEGUE_OK)
            status = take_results(job, &at);
        if (status != SEGUE_OK)
            break;
        job->is_stopped = job->params.report && !job->params.report(job->params.user, job->done);
    }
    return segue_insertion_end_batch(&job->draws.batch, status);
}

segue_status segue_insertion_score(segue_insertion_model *model,
                                   const segue_insertion_example *examples, int64_t count,
                                   const segue_insertion_scoring_params *params, double *scores)
{
    if (!model)
        return SEGUE_BAD_ARGUMENT;
    scoring job = {model, examples, count, params ? *params : (segue_insertion_scoring_params){0},
                   .scores = scores};
    segue_insertion_config limits = model->config;
    if (job.params.exact)
        limits.max_length = (int64_t)least(limits.max_length, SEGUE_INSERTION_MAX_EXACT);
    insertion_census census;
    SEGUE_TRY(segue_nn_check_setting(
        (nn_setting){"draws", job.params.draws, 0, SEGUE_INSERTION_MAX_SCORE_DRAWS, true},
        model->error));
    SEGUE_TRY(segue_insertion_take_census(&limits, examples, count, &census, model->error));
    if (count > 0 && !scores)
        return segue_error_set(model->error, SEGUE_BAD_ARGUMENT, "scores is NULL");
    const bool has_one_order = model->config.order == SEGUE_ORDER_LEFT_TO_RIGHT;
    job.by_subsets = job.params.exact || (job.params.draws == 0 && !has_one_order);
    if (job.params.draws == 0)
        job.params.draws = has_one_order ? 1 : USUAL_ORDERS;
    job.longest = job.params.exact ? (int64_t)census.longest_target : LONGEST_FOR_ALL_ORDERS;
    job.reach = malloc(sizeof *job.reach << job.longest);
    if (!job.reach)
        return segue_error_no_host_memory(model->error);
    if (!job.by_subsets)
        job.longest = FIRST_CLASS;
    segue_status status = SEGUE_OK;
    while (job.shortest <= (int64_t)census.longest_target && status == SEGUE_OK &&
           !job.is_stopped) {
        status = score_class(&job);
        job.shortest = job.longest + 1;
        job.longest = job.by_subsets ? FIRST_CLASS : job.longest * CLASS_RATIO;
        job.by_subsets = false;
    }
    free(job.reach);
    return status;
}
