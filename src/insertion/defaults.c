/* Sizes and settings that suit the data and the device. */
#include "defaults.h"

#include <math.h>

typedef struct tier {
    uint64_t tokens; /* it is for data with fewer target tokens than this */
    int64_t layers, width, posterior_layers, posterior_width;
    uint64_t rows; /* of the decoder in a step */
    uint64_t least_steps, most_steps;
    double most_rate;
} tier;

/* The first tier of each list is for toys, which should take under a minute. */
static const tier CPU_TIERS[] = {
    {100000, 2, 64, 1, 32, 384, 1500, 1500, 0.003},
    {UINT64_MAX, 3, 64, 1, 32, 1024, 2000, 8000, 0.003},
};

/* A driver without vectors, such as lavapipe, takes ten times as long for a step. */
static const tier SLOW_CPU_TOY = {100000, 2, 32, 1, 16, 192, 900, 900, 0.008};

static const tier GPU_TIERS[] = {
    {20000, 3, 64, 2, 32, 2048, 1500, 1500, 0.003},
    {1500000, 6, 128, 2, 64, 16384, 2000, 30000, 0.003},
    {UINT64_MAX, 8, 192, 2, 64, 24576, 2000, 30000, 0.003},
};

enum {
    HEAD_WIDTH = 32,
    SPARE_TOKENS = 8,
    /* A draw teaches one step, so this many for each token are like as many passes of a model that
     * learns all its steps at once. */
    DRAWS_PER_TOKEN = 16,
    LEAST_BATCH = 16,
};

static const tier *tier_for(const segue_context *context, const insertion_census *census)
{
    const tier *found = insertion_is_on_cpu(context) ? CPU_TIERS : GPU_TIERS;
    while (census->target_tokens >= found->tokens)
        found++;
    const bool has_vectors = segue_context_device(context)->limits.vector_width > 1;
    return found == CPU_TIERS && !has_vectors ? &SLOW_CPU_TOY : found;
}

static void fill(int64_t *size, uint64_t usual)
{
    *size = *size ? *size : (int64_t)usual;
}

static void fill_real(double *setting, double usual)
{
    *setting = *setting != 0 ? *setting : usual;
}

static void complete_network(segue_insertion_network *network, int64_t layers, int64_t width)
{
    fill(&network->layers, layers);
    fill(&network->width, width);
    if (network->width < 0 || network->width > INT32_MAX)
        return;
    uint64_t heads = most(network->width / HEAD_WIDTH, 1);
    while (heads > 1 && network->width % (2 * heads))
        heads--;
    fill(&network->heads, heads);
    /* SwiGLU has three matrices where a plain MLP of four times the width has two. */
    fill(&network->hidden, round_up(network->width * 8 / 3, HEAD_WIDTH));
}

/* With room for what is somewhat longer than anything in the data. */
static uint64_t with_room(uint64_t longest, uint64_t limit)
{
    return least(longest + longest / 4 + SPARE_TOKENS, limit);
}

segue_status segue_insertion_suggest(segue_context *context,
                                     const segue_insertion_example *examples, int64_t count,
                                     segue_insertion_config *config)
{
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    segue_error *error = segue_context_message(context);
    if (!config)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "config is NULL");
    segue_insertion_config limits = *config;
    fill(&limits.vocabulary, SEGUE_INSERTION_MAX_VOCABULARY);
    fill(&limits.max_length, SEGUE_INSERTION_MAX_LENGTH);
    fill(&limits.max_prompt, SEGUE_INSERTION_MAX_PROMPT);
    insertion_census census;
    SEGUE_TRY(segue_insertion_take_census(&limits, examples, count, &census, error));
    fill(&config->vocabulary, census.largest_token + 1);
    fill(&config->max_length, with_room(census.longest_target, SEGUE_INSERTION_MAX_LENGTH));
    if (census.longest_prompt > 0)
        fill(&config->max_prompt, with_room(census.longest_prompt, SEGUE_INSERTION_MAX_PROMPT));
    const tier *sizes = tier_for(context, &census);
    complete_network(&config->decoder, sizes->layers, sizes->width);
    if (config->order == SEGUE_ORDER_LEARNED)
        complete_network(&config->posterior, sizes->posterior_layers, sizes->posterior_width);
    return SEGUE_OK;
}

void segue_insertion_complete_training(const segue_insertion_model *model,
                                       const insertion_census *census,
                                       segue_insertion_training_params *params)
{
    const tier *sizes = tier_for(model->context, census);
    if (model->config.order == SEGUE_ORDER_LEARNED) {
        fill(&params->draws, 2);
        fill_real(&params->uniform_share, 0.4);
    } else {
        params->draws = 1;
        params->uniform_share = SEGUE_NONE;
    }
    const uint64_t draw_rows = (uint64_t)ceil(insertion_mean_rows(census, 0.5));
    const uint64_t rows_each = draw_rows * params->draws;
    const uint64_t fitting = segue_insertion_most_rows(model) / (2 * rows_each);
    const uint64_t draws = DRAWS_PER_TOKEN * (census->target_tokens + census->count);
    /* Full steps over little data would only learn it by heart. */
    const uint64_t rows =
        least(sizes->rows, most(draws * draw_rows / sizes->least_steps, GPU_TIERS[0].rows));
    fill(&params->batch, between(most(rows / rows_each, LEAST_BATCH / params->draws), 1, fitting));

    segue_trainer_params *optimizer = &params->optimizer;
    uint64_t steps =
        between(draws / (params->batch * params->draws), sizes->least_steps, sizes->most_steps);
    /* Long examples overfill a CPU's small steps, so it takes fewer. */
    if (insertion_is_on_cpu(model->context))
        steps = between(steps * sizes->rows / (LEAST_BATCH * draw_rows), steps / 2, steps);
    fill(&optimizer->steps, steps);
    fill_real(&optimizer->learning_rate,
              fmin(sizes->most_rate, 0.25 / (double)model->config.decoder.width));
    fill_real(&optimizer->final_share, 0.01);
    fill_real(&optimizer->beta2, 0.99);
    fill_real(&optimizer->weight_decay, 0.05);
}
