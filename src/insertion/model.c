#include "model.h"

#include "draws.h"
#include "round.h"

#include <inttypes.h>
#include <stdlib.h>

static const nn_model_kind KIND = {"insertion.", "an insertion model", .version = 1};

static nn_settings settings_of(const segue_insertion_config *config)
{
    const segue_insertion_network *decoder = &config->decoder, *posterior = &config->posterior;
    const bool has_posterior = config->order == SEGUE_ORDER_LEARNED;
    return (nn_settings){{
        {"vocabulary", config->vocabulary, 1, SEGUE_INSERTION_MAX_VOCABULARY, true},
        {"max_length", config->max_length, 1, SEGUE_INSERTION_MAX_LENGTH, true},
        {"max_prompt", config->max_prompt, 0, SEGUE_INSERTION_MAX_PROMPT, true},
        {"order", config->order, 0, SEGUE_ORDER_LEFT_TO_RIGHT, false},
        {"stop", config->stop, 0, SEGUE_STOP_BY_CLASSIFIER, false},
        {"decoder.layers", decoder->layers, 1, SEGUE_INSERTION_MAX_LAYERS, true},
        {"decoder.width", decoder->width, 1, SEGUE_INSERTION_MAX_WIDTH, true},
        {"decoder.heads", decoder->heads, 1, SEGUE_INSERTION_MAX_WIDTH, true},
        {"decoder.hidden", decoder->hidden, 1, SEGUE_INSERTION_MAX_HIDDEN, true},
        {"posterior.layers", posterior->layers, has_posterior, SEGUE_INSERTION_MAX_LAYERS, true},
        {"posterior.width", posterior->width, has_posterior, SEGUE_INSERTION_MAX_WIDTH, true},
        {"posterior.heads", posterior->heads, has_posterior, SEGUE_INSERTION_MAX_WIDTH, true},
        {"posterior.hidden", posterior->hidden, has_posterior, SEGUE_INSERTION_MAX_HIDDEN, true},
    }};
}

static segue_insertion_config config_of(const nn_settings *settings)
{
    const nn_setting *list = settings->list;
    return (segue_insertion_config){
        .vocabulary = list[0].value,
        .max_length = list[1].value,
        .max_prompt = list[2].value,
        .order = (segue_insertion_order)list[3].value,
        .stop = (segue_insertion_stop)list[4].value,
        .decoder = {list[5].value, list[6].value, list[7].value, list[8].value},
        .posterior = {list[9].value, list[10].value, list[11].value, list[12].value},
    };
}

static segue_status check_heads(const char *name, segue_insertion_network network,
                                segue_error *error)
{
    if (network.heads > 0 && network.width % (2 * network.heads) == 0 &&
        network.width / network.heads <= SEGUE_NN_MAX_HEAD_WIDTH)
        return SEGUE_OK;
    return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                           "%s.heads is %" PRId64 "; expected to divide the width, %" PRId64
                           ", into heads of an even width up to %d",
                           name, network.heads, network.width, SEGUE_NN_MAX_HEAD_WIDTH);
}

static segue_status check_config(const segue_insertion_config *config, segue_error *error)
{
    const nn_settings settings = settings_of(config);
    SEGUE_TRY(segue_nn_check_settings(&settings, error));
    SEGUE_TRY(check_heads("decoder", config->decoder, error));
    return config->order == SEGUE_ORDER_LEARNED ? check_heads("posterior", config->posterior, error)
                                                : SEGUE_OK;
}

/* Building any graph of the whole model adds its parameters, or checks their shapes. */
static segue_status declare_parameters(segue_insertion_model *model, bool is_stored)
{
    const size_t stored = segue_weights_count(model->weights);
    const insertion_sizes sizes = {
        .sequences = 1, .length = 1, .draws = 1, .rows = 2, .whole_rows = 2};
    insertion_draws draws;
    segue_insertion_begin_draws(&draws, model, (segue_graph_params){0}, sizes);
    segue_insertion_add_terms(&draws, model->config.order, 0);
    if (is_stored)
        segue_nn_check_stored(draws.batch.graph, stored);
    return segue_insertion_end_batch(&draws.batch, segue_insertion_batch_status(&draws.batch));
}

/* The model owns the weights, even after a failure. */
static segue_status assemble(segue_context *context, const segue_insertion_config *config,
                             segue_weights *weights, bool is_stored, segue_insertion_model **model)
{
    segue_insertion_model *made = malloc(sizeof *made);
    if (!made) {
        segue_weights_destroy(weights);
        return segue_error_no_host_memory(segue_context_message(context));
    }
    *made =
        (segue_insertion_model){context, segue_context_message(context), *config, weights, NULL};
    if (config->order != SEGUE_ORDER_LEARNED)
        made->config.posterior = (segue_insertion_network){0};
    segue_status status = check_config(&made->config, made->error);
    if (status == SEGUE_OK)
        status = declare_parameters(made, is_stored);
    if (status == SEGUE_OK)
        *model = made;
    else
        segue_insertion_destroy(made);
    return status;
}

segue_status segue_insertion_create(segue_context *context, const segue_insertion_config *config,
                                    uint64_t seed, segue_insertion_model **model)
{
    if (model)
        *model = NULL;
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    if (!config || !model)
        return segue_error_set(segue_context_message(context), SEGUE_BAD_ARGUMENT, "%s is NULL",
                               config ? "model" : "config");
    segue_weights *weights;
    SEGUE_TRY(segue_weights_create(context, seed, &weights));
    return assemble(context, config, weights, false, model);
}

static segue_status restore(segue_context *context, const nn_settings *settings,
                            segue_weights *weights, void *model)
{
    const segue_insertion_config config = config_of(settings);
    return assemble(context, &config, weights, true, model);
}

segue_status segue_insertion_load(segue_context *context, const char *path,
                                  segue_insertion_model **model, segue_note **notes)
{
    if (model)
        *model = NULL;
    return segue_nn_load_model(context, path, &KIND, settings_of(&(segue_insertion_config){0}),
                               restore, model, notes);
}

segue_status segue_insertion_save(segue_insertion_model *model, const char *path,
                                  const segue_note *notes)
{
    if (!model)
        return SEGUE_BAD_ARGUMENT;
    const nn_settings settings = settings_of(&model->config);
    return segue_nn_save_model(&KIND, &settings, model->weights, path, notes);
}

segue_status segue_insertion_make_notes(const segue_insertion_model *model, const nn_settings *more,
                                        const segue_note *given, segue_note **notes)
{
    const nn_settings settings = settings_of(&model->config);
    return segue_nn_model_notes(&KIND, &settings, more, given, notes, model->error);
}

void segue_insertion_destroy(segue_insertion_model *model)
{
    if (!model)
        return;
    segue_insertion_destroy_rounds(model->rounds);
    segue_weights_destroy(model->weights);
    free(model);
}

const segue_insertion_config *segue_insertion_describe(const segue_insertion_model *model)
{
    return model ? &model->config : NULL;
}

segue_weights *segue_insertion_weights(segue_insertion_model *model)
{
    return model ? model->weights : NULL;
}

uint64_t segue_insertion_most_rows(const segue_insertion_model *model)
{
    const segue_insertion_config *config = &model->config;
    const uint64_t widest = most(config->vocabulary + 1,
                                 most(3 * most(config->decoder.width, config->posterior.width),
                                      2 * most(config->decoder.hidden, config->posterior.hidden)));
    const segue_limits *limits = &segue_context_device(model->context)->limits;
    /* Training holds several arrays of the widest kind at once. */
    const uint64_t bytes = least(limits->binding_bytes, limits->memory_bytes / 16);
    return least(bytes / sizeof(float), INT32_MAX) / widest;
}
