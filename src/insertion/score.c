/* Log-likelihoods. The ELBO sums every step of a few orders. The exact one sums over the subsets of
 * positions, in rising order: reach(S + j) gains reach(S) p(insert j | S). */
#include "draws.h"

#include <math.h>
#include <stdlib.h>

enum {
    USUAL_ORDERS = 8,
    MAX_ORDERS = 1 << 20,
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
    insertion_draws draws;
    int32_t *orders;
    const float *results;
} scoring;

static int64_t draws_of(const scoring *job, int64_t example)
{
    const int64_t length = job->examples[example].target.length;
    return job->params.exact ? INT64_C(1) << length : job->params.draws * (length + 1);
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
        rows += own_draws *
                ((double)insertion_rows_of(example, 0) + (double)example->target.length / 2);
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

static segue_status build(scoring *job, insertion_sizes sizes)
{
    insertion_batch *batch = &job->draws.batch;
    segue_insertion_begin_draws(&job->draws, job->model,
                                (segue_graph_params){.precision = job->params.precision}, sizes);
    segue_value *results;
    if (job->params.exact) {
        segue_insertion_prefix prefix;
        segue_value *orders =
            segue_insertion_add_input(batch, SEGUE_SHAPE(sizes.draws, sizes.length), &job->orders);
        results = segue_insertion_add_next(&job->draws, orders, 0, &prefix);
    } else {
        results = segue_insertion_add_terms(&job->draws, job->model->config.order, 0).elbo;
    }
    job->results = segue_insertion_add_output(batch, results);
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
        const int64_t length = example->target.length, rows = insertion_rows_of(example, length);
        const int64_t steps =
            job->params.exact ? __builtin_popcountll(at.draw) : at.draw % (length + 1);
        const bool is_new = at.draw == 0 || draws->used == 0;
        if (!insertion_draws_fit(draws, 1, insertion_rows_of(example, steps)) ||
            (is_new && !insertion_has_room(&draws->batch, rows)))
            return;
        if (is_new)
            segue_insertion_put_sequence(&draws->batch, example, rows);
        /* The steps of one order share a key, and so their noise mostly cancels. */
        const int64_t number = segue_insertion_put_draw(
            draws, steps,
            segue_insertion_random(job->params.seed, at.example, at.draw / (length + 1)));
        if (job->params.exact)
            write_order(job->orders + number * draws->batch.sizes.length, at.draw, length);
    }
}

static double log_add(double a, double b)
{
    return a == -INFINITY ? b : fmax(a, b) + log1p(exp(-fabs(a - b)));
}

static void take_subset(scoring *job, cursor at, const float *next)
{
    const int64_t length = job->examples[at.example].target.length,
                  all = (INT64_C(1) << length) - 1;
    for (int64_t subset = 0; at.draw == 0 && subset <= all; subset++)
        job->reach[subset] = subset ? -INFINITY : 0;
    for (int64_t position = 0; position < length; position++) {
        const int64_t larger = at.draw | INT64_C(1) << position;
        if (larger != at.draw)
            job->reach[larger] = log_add(job->reach[larger], job->reach[at.draw] + next[position]);
    }
    if (at.draw == all)
        job->scores[at.example] = job->reach[all] + next[job->draws.batch.sizes.length];
}

static cursor take_results(scoring *job, cursor at)
{
    for (int64_t number = 0; number < job->draws.used; number++, at = after(job, at)) {
        const int64_t draws = draws_of(job, at.example);
        if (job->params.exact)
            take_subset(job, at, job->results + number * (job->draws.batch.sizes.length + 1));
        else
            job->scores[at.example] =
                (at.draw ? job->scores[at.example] : 0) + job->results[number] / (double)draws;
        job->done += at.draw + 1 == draws;
    }
    return at;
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
        if (status != SEGUE_OK)
            break;
        at = take_results(job, at);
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
    SEGUE_TRY(segue_insertion_check_setting(
        (insertion_setting){"draws", job.params.draws, 0, MAX_ORDERS, true}, model->error));
    SEGUE_TRY(segue_insertion_take_census(&limits, examples, count, &census, model->error));
    if (count > 0 && !scores)
        return segue_error_set(model->error, SEGUE_BAD_ARGUMENT, "scores is NULL");
    if (job.params.draws == 0)
        job.params.draws = model->config.order == SEGUE_ORDER_LEFT_TO_RIGHT ? 1 : USUAL_ORDERS;
    job.reach = malloc(sizeof *job.reach << (job.params.exact ? census.longest_target : 0));
    if (!job.reach)
        return segue_error_no_host_memory(model->error);
    segue_status status = SEGUE_OK;
    for (job.longest = FIRST_CLASS;
         job.shortest <= (int64_t)census.longest_target && status == SEGUE_OK && !job.is_stopped;
         job.longest *= CLASS_RATIO) {
        status = score_class(&job);
        job.shortest = job.longest + 1;
    }
    free(job.reach);
    return status;
}
