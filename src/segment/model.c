#include "model.h"

#include "defaults.h"
#include "network.h"
#include "priors.h"
#include "scorer.h"

#include <stdlib.h>

static const nn_model_kind KIND = {"segmenter.", "a segmenter", .version = 1};

/* `smallest` is 0 while the sizes may still ask for their defaults. */
static nn_settings settings_of(const segue_segmenter_config *config, int64_t smallest)
{
    const bool of_genes = config->input == SEGUE_INPUT_GENES, has_columns = !reads_dna(config),
               has_tokens = config->input == SEGUE_INPUT_TOKENS;
    return (nn_settings){{
        {"input", config->input, 0, SEGUE_INPUT_GENES, false},
        {"columns", config->columns, has_columns, has_columns ? SEGUE_SEGMENTER_MAX_COLUMNS : 0,
         has_columns},
        {"vocabulary", config->vocabulary, has_tokens,
         has_tokens ? SEGUE_SEGMENTER_MAX_VOCABULARY : 0, has_tokens},
        {"labels", config->labels, of_genes ? SEGUE_GENE_LABELS : 1,
         of_genes ? SEGUE_GENE_LABELS : SEGUE_SEGMENTER_MAX_LABELS, !of_genes},
        {"whole_ends", config->whole_ends, 0, !of_genes, false},
        {"width", config->width, smallest, SEGUE_SEGMENTER_MAX_WIDTH, true},
        {"layers", config->layers, smallest, SEGUE_SEGMENTER_MAX_LAYERS, true},
        {"durations", config->durations, smallest, SEGUE_SEGMENTER_MAX_DURATIONS, true},
        {"encoder", config->encoder, 0, SEGUE_ENCODER_PAL, false},
        {"centre", config->centre, 0, 1, false},
    }};
}

static segue_segmenter_config config_of(const nn_settings *settings)
{
    const nn_setting *list = settings->list;
    return (segue_segmenter_config){
        .input = (segue_segmenter_input)list[0].value,
        .columns = list[1].value,
        .vocabulary = list[2].value,
        .labels = list[3].value,
        .whole_ends = list[4].value,
        .width = list[5].value,
        .layers = list[6].value,
        .durations = list[7].value,
        .encoder = (segue_encoder_kind)list[8].value,
        .centre = list[9].value,
    };
}

/* It owns the weights, even if it is NULL for lack of memory. */
static segue_segmenter *new_model(segue_context *context, segue_segmenter_config config,
                                  segue_weights *weights)
{
    segue_segmenter *model = malloc(sizeof *model);
    if (model)
        *model =
            (segue_segmenter){context, segue_context_message(context), config, .weights = weights};
    else
        segue_weights_destroy(weights);
    return model;
}

static segue_status begin_model(segue_segmenter *model, int64_t smallest)
{
    const segue_segmenter_config *config = &model->config;
    segue_error *error = model->error;
    const nn_settings settings = settings_of(config, smallest);
    SEGUE_TRY(segue_nn_check_settings(&settings, error));
    if (config->encoder == SEGUE_ENCODER_ATTENTION && config->width % 2 != 0)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "width is %d; expected an even one, for attention",
                               (int)config->width);
    segue_segment_grammar(config, &model->grammar);
    return SEGUE_OK;
}

/* Building a graph of the whole model adds its parameters, or checks their shapes. */
static segue_status declare_parameters(segue_segmenter *model, bool is_stored)
{
    const size_t stored = segue_weights_count(model->weights);
    SEGUE_TRY(segue_segment_read_priors(model));
    segment_rows rows;
    segue_graph *graph = NULL;
    segue_status status = segue_segment_create_rows(model, model->grammar.stride, 1, &rows);
    if (status == SEGUE_OK)
        status = segue_graph_create(model->context,
                                    &(segue_graph_params){.weights = model->weights}, &graph);
    if (status == SEGUE_OK) {
        segue_segment_encode(graph, model, &rows, 0);
        segue_segment_tables(graph, model);
        segue_segment_declare_host_priors(graph, model);
        if (is_stored)
            segue_nn_check_stored(graph, stored);
        status = segue_graph_status(graph);
    }
    segue_graph_destroy(graph);
    segue_segment_destroy_rows(&rows);
    return status == SEGUE_OK ? segue_weights_freeze(model->weights, PRIOR, true) : status;
}

static segue_status end_model(segue_status status, segue_segmenter **model)
{
    if (status != SEGUE_OK) {
        segue_segmenter_destroy(*model);
        *model = NULL;
    }
    return status;
}

static segue_status fit_to_records(segue_segmenter *model, const segue_segmenter_record *records,
                                   int64_t count)
{
    segment_targets targets;
    segue_status status = segue_segment_find_targets(&model->config, &model->grammar, records,
                                                     count, &targets, model->error);
    if (status == SEGUE_OK)
        status = segue_segment_complete_config(model, &targets);
    if (status == SEGUE_OK)
        status = segue_segment_count_priors(model, &targets);
    segue_segment_free_targets(&targets);
    return status == SEGUE_OK ? declare_parameters(model, false) : status;
}

segue_status segue_segmenter_create(segue_context *context, const segue_segmenter_config *config,
                                    const segue_segmenter_record *records, int64_t count,
                                    uint64_t seed, segue_segmenter **model)
{
    if (model)
        *model = NULL;
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    if (!config || !model)
        return segue_error_set(segue_context_message(context), SEGUE_BAD_ARGUMENT, "%s is NULL",
                               config ? "model" : "config");
    segue_segmenter_config given = *config;
    if (given.input == SEGUE_INPUT_GENES && given.labels == 0)
        given.labels = SEGUE_GENE_LABELS;
    if (reads_dna(&given))
        given.columns = 0;
    if (given.input != SEGUE_INPUT_TOKENS)
        given.vocabulary = 0;
    segue_weights *weights;
    SEGUE_TRY(segue_weights_create(context, seed, &weights));
    *model = new_model(context, given, weights);
    if (!*model)
        return segue_error_no_host_memory(segue_context_message(context));
    segue_status status = begin_model(*model, 0);
    return end_model(status == SEGUE_OK ? fit_to_records(*model, records, count) : status, model);
}

static segue_status restore(segue_context *context, const nn_settings *settings,
                            segue_weights *weights, void *result)
{
    segue_segmenter **model = result;
    *model = new_model(context, config_of(settings), weights);
    if (!*model)
        return segue_error_no_host_memory(segue_context_message(context));
    segue_status status = begin_model(*model, 1);
    return end_model(status == SEGUE_OK ? declare_parameters(*model, true) : status, model);
}

segue_status segue_segmenter_load(segue_context *context, const char *path, segue_segmenter **model,
                                  segue_note **notes)
{
    if (model)
        *model = NULL;
    return segue_nn_load_model(context, path, &KIND, settings_of(&(segue_segmenter_config){0}, 1),
                               restore, model, notes);
}

segue_status segue_segmenter_save(segue_segmenter *model, const char *path, const segue_note *notes)
{
    if (!model)
        return SEGUE_BAD_ARGUMENT;
    const nn_settings settings = settings_of(&model->config, 1);
    return segue_nn_save_model(&KIND, &settings, model->weights, path, notes);
}

segue_status segue_segment_make_notes(const segue_segmenter *model, const nn_settings *more,
                                      const segue_note *given, segue_note **notes)
{
    const nn_settings settings = settings_of(&model->config, 1);
    return segue_nn_model_notes(&KIND, &settings, more, given, notes, model->error);
}

void segue_segmenter_destroy(segue_segmenter *model)
{
    if (!model)
        return;
    for (int size = 0; size < SCORER_SIZES; size++)
        segue_segment_destroy_scorer(model->scorers[size]);
    segue_weights_destroy(model->weights);
    free(model->scaling);
    free(model->token_rows);
    free(model);
}

const segue_segmenter_config *segue_segmenter_describe(const segue_segmenter *model)
{
    return model ? &model->config : NULL;
}
