#include "main_paths.h"

#include "src/core/error.h"
#include "src/core/sizes.h"

typedef struct crf_shape {
    int64_t batch, length, durations, labels;
    bool is_gene_model; /* with tails and the scores of boundaries */
} crf_shape;

static const crf_shape CRF_SHAPES[] = {
    {64, 128, 8, 9, false},     {32, 300, 30, 39, false},    {64, 1000, 100, 24, false},
    {16, 1000, 16, 128, false}, {1, 1000000, 200, 6, false}, {4, 100000, 1000, 24, false},
    {1, 304276, 256, 5, true},
};

typedef struct encoder_shape {
    int64_t width, batch, length;
    int64_t heads; /* of attention; or 0 for a PAL layer in its place */
} encoder_shape;

static const encoder_shape ENCODER_SHAPES[] = {
    {768, 1, 128, 12}, {256, 64, 64, 4}, {768, 32, 128, 12}, {512, 1, 8192, 8}, {512, 1, 65536, 0},
};

typedef struct pal_shape {
    int64_t batch, length, heads, levels;
} pal_shape;

static const pal_shape PAL_SHAPES[] = {{64, 16384, 64, 64}, {1, 100000000, 1, 64}};

/* NULL if it fails, which the call that takes it then refuses. */
static segue_tensor *zeros(segue_context *context, segue_dtype dtype, segue_shape shape)
{
    segue_tensor *tensor = NULL;
    segue_tensor_create(context, dtype, shape, NULL, &tensor);
    return tensor;
}

#define FLOATS(...) zeros(context, SEGUE_FLOAT32, SEGUE_SHAPE(__VA_ARGS__))
#define INTEGERS(...) zeros(context, SEGUE_INT32, SEGUE_SHAPE(__VA_ARGS__))
#define LIKE(tensor) ((tensor) ? zeros(context, SEGUE_FLOAT32, segue_tensor_shape(tensor)) : NULL)

static segue_status run_crf(segue_context *context, crf_shape shape)
{
    segue_semicrf model = {
        .emission = FLOATS(shape.batch, shape.length, shape.labels),
        .duration = FLOATS(shape.durations, shape.labels),
        .transition = FLOATS(shape.labels, shape.labels),
    };
    if (shape.is_gene_model) {
        model.tail = FLOATS(shape.labels);
        model.start = LIKE(model.emission);
        model.end = LIKE(model.emission);
    }
    segue_semicrf_gradients gradients = {
        .emission = LIKE(model.emission),
        .duration = LIKE(model.duration),
        .transition = LIKE(model.transition),
        .tail = LIKE(model.tail),
        .start = LIKE(model.start),
        .end = LIKE(model.end),
    };
    segue_semicrf_decoding best = {
        .score = FLOATS(shape.batch),
        .labels = INTEGERS(shape.batch, shape.length),
        .boundaries = INTEGERS(shape.batch, shape.length),
    };
    SEGUE_TRY(segue_semicrf_logz(context, &model, best.score));
    SEGUE_TRY(segue_semicrf_marginals(context, &model, NULL, best.score, &gradients));
    return segue_semicrf_decode(context, &model, &best);
}

static segue_status run_block(segue_context *context, segue_graph *graph, encoder_shape shape,
                              bool training)
{
    const segue_tensor *input = FLOATS(shape.batch, shape.length, shape.width);
    segue_value *x = segue_graph_input(graph, input);
    x = shape.heads ? segue_transformer_stack(graph, "block", x, 2,
                                              &(segue_block_params){.heads = shape.heads})
                    : segue_layer_pal(graph, "layer", x, NULL);
    SEGUE_TRY(training ? segue_graph_differentiate(graph, x, LIKE(input))
                       : segue_graph_output(graph, x, LIKE(input)));
    return segue_graph_run(graph);
}

static segue_status run_encoder(segue_context *context, encoder_shape shape,
                                segue_graph_params params)
{
    SEGUE_TRY(segue_weights_create(context, 0, &params.weights));
    segue_graph *graph = NULL;
    segue_status status = segue_graph_create(context, &params, &graph);
    if (status == SEGUE_OK)
        status = run_block(context, graph, shape, params.training);
    segue_graph_destroy(graph);
    segue_weights_destroy(params.weights);
    return status;
}

static segue_status run_pal(segue_context *context, pal_shape shape, segue_pal_mode mode)
{
    segue_pal pal = {
        .signal = FLOATS(shape.batch, shape.length, shape.heads),
        .edges = FLOATS(shape.heads, shape.levels + 1),
        .measure = FLOATS(shape.heads, shape.levels, shape.levels),
        .mode = mode,
    };
    segue_tensor *output = LIKE(pal.signal);
    segue_pal_gradients gradients = {LIKE(pal.signal), LIKE(pal.edges), LIKE(pal.measure)};
    SEGUE_TRY(segue_pal_apply(context, &pal, output));
    return segue_pal_backward(context, &pal, output, &gradients);
}

segue_status take_main_paths(segue_context *context)
{
    for (size_t index = 0; index < COUNT_OF(CRF_SHAPES); index++)
        SEGUE_TRY(run_crf(context, CRF_SHAPES[index]));
    for (size_t index = 0; index < COUNT_OF(ENCODER_SHAPES); index++)
        for (int way = 0; way < 4; way++)
            SEGUE_TRY(
                run_encoder(context, ENCODER_SHAPES[index],
                            (segue_graph_params){.precision = way / 2 ? SEGUE_MIXED : SEGUE_FP32,
                                                 .training = way % 2}));
    for (size_t index = 0; index < COUNT_OF(PAL_SHAPES); index++) {
        SEGUE_TRY(run_pal(context, PAL_SHAPES[index], SEGUE_PAL_DENSITY));
        SEGUE_TRY(run_pal(context, PAL_SHAPES[index], SEGUE_PAL_RELAY));
    }
    return SEGUE_OK;
}
