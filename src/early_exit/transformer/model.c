/* Making a model, new or on a pretrained body. */
#include "model.h"

#include "network.h"
#include "src/core/error.h"
#include "src/core/sizes.h"

#include <inttypes.h>
#include <stdlib.h>

segue_status segue_multi_exit_begin(segue_context *context, uint64_t seed, segue_multi_exit **model)
{
    segue_error *error = segue_context_message(context);
    *model = malloc(sizeof **model);
    if (!*model)
        return segue_error_no_host_memory(error);
    **model = (segue_multi_exit){context, error, .info.body.name = MULTI_EXIT_BODY};
    return segue_weights_create(context, seed, &(*model)->info.weights);
}

void segue_multi_exit_destroy(segue_multi_exit *model)
{
    if (model)
        segue_weights_destroy(model->info.weights);
    free(model);
}

const segue_multi_exit_info *segue_multi_exit_describe(const segue_multi_exit *model)
{
    return model ? &model->info : NULL;
}

static segue_status check_sizes(const segue_multi_exit_info *info, segue_error *error)
{
    const segue_pretrained *body = &info->body;
    const struct {
        const char *name;
        int64_t value, low, high;
    } sizes[] = {
        {"classes", info->classes, 2, INT32_MAX},
        {"vocabulary", body->vocabulary, 1, INT32_MAX},
        {"positions", body->positions, 1, INT32_MAX},
        {"layers", body->layers, 1, SEGUE_MULTI_EXIT_MAX_LAYERS},
        {"width", body->width, 1, SEGUE_NN_MAX_NORM_WIDTH},
        {"heads", body->heads, 1, body->width},
        {"exits", info->exits, 1, SEGUE_EXIT_MAX_EXITS},
    };
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (sizes[i].value < sizes[i].low || sizes[i].value > sizes[i].high)
            return segue_error_set(
                error, sizes[i].value < sizes[i].low ? SEGUE_BAD_ARGUMENT : SEGUE_PAST_LIMIT,
                "%s is %" PRId64 "; expected %" PRId64 " to %" PRId64, sizes[i].name,
                sizes[i].value, sizes[i].low, sizes[i].high);
    for (int64_t exit = 0, before = 0; exit < info->exits; before = info->depths[exit++])
        if (info->depths[exit] <= before || info->depths[exit] > body->layers)
            return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                                   "exit %" PRId64 " comes after %" PRId64
                                   " layers; expected more than %" PRId64
                                   ", and at most the body's %" PRId64,
                                   exit, info->depths[exit], before, body->layers);
    return SEGUE_OK;
}

/* Building a graph declares its parameters. */
segue_status segue_multi_exit_complete(segue_multi_exit *model)
{
    SEGUE_TRY(check_sizes(&model->info, model->error));
    exit_network network;
    segue_status status = segue_exit_network_open(
        &network, model, (exit_batch){.samples = 1, .rows = 1, .fullness = 1},
        (segue_graph_params){0}, NULL);
    while (status == SEGUE_OK && network.exit < model->info.exits) {
        segue_exit_network_advance(&network);
        status = segue_graph_status(network.graph);
    }
    segue_exit_network_close(&network);
    return status;
}

static segue_status load_body(segue_multi_exit *model, const segue_multi_exit_params *params)
{
    segue_pretrained *body = &model->info.body;
    if (params->vocabulary || params->positions || params->layers || params->width || params->heads)
        return segue_error_set(model->error, SEGUE_BAD_ARGUMENT,
                               "both a folder and sizes were given; the folder has its own");
    SEGUE_TRY(segue_pretrained_describe(params->folder, body, model->error));
    if (body->channels)
        return segue_error_set(model->error, SEGUE_BAD_FILE,
                               "%s holds a %s, which takes images; expected a model of tokens",
                               params->folder, body->architecture);
    return segue_pretrained_load(model->info.weights, params->folder, MULTI_EXIT_BODY, body);
}

static segue_pretrained new_body(const segue_multi_exit_params *params)
{
    return (segue_pretrained){
        .architecture = MULTI_EXIT_NEW_BODY,
        .name = MULTI_EXIT_BODY,
        .layers = params->layers,
        .width = params->width,
        .heads = params->heads,
        .hidden = 4 * (int64_t)least((uint64_t)params->width, INT32_MAX),
        .positions = params->positions,
        .vocabulary = params->vocabulary,
        .activation = SEGUE_GELU,
        .epsilon = 1e-5F,
        .dropout = 0.1F,
        .embedding_dropout = 0.1F,
    };
}

static segue_status fill_in(segue_multi_exit *model, const segue_multi_exit_params *params)
{
    segue_multi_exit_info *info = &model->info;
    if (params->exits && !params->depths)
        return segue_error_set(model->error, SEGUE_BAD_ARGUMENT,
                               "exits is %" PRId64 ", but depths is NULL", params->exits);
    if (params->folder)
        SEGUE_TRY(load_body(model, params));
    else
        info->body = new_body(params);
    info->classes = params->classes;
    info->exits = params->exits ? params->exits : info->body.layers;
    for (int64_t exit = 0; exit < info->exits && exit < SEGUE_EXIT_MAX_EXITS; exit++)
        info->depths[exit] = params->exits ? params->depths[exit] : exit + 1;
    return segue_multi_exit_complete(model);
}

segue_status segue_multi_exit_create(segue_context *context, const segue_multi_exit_params *params,
                                     segue_multi_exit **model)
{
    if (model)
        *model = NULL;
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    if (!params || !model)
        return segue_error_set(segue_context_message(context), SEGUE_BAD_ARGUMENT, "%s is NULL",
                               params ? "model" : "params");
    segue_multi_exit *made;
    segue_status status = segue_multi_exit_begin(context, params->seed, &made);
    if (status == SEGUE_OK)
        status = fill_in(made, params);
    if (status == SEGUE_OK)
        *model = made;
    else
        segue_multi_exit_destroy(made);
    return status;
}
