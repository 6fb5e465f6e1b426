/* The Semi-CRF's loss. Its gradient is the same call again, weighted by the losses' gradient.
 * For a total, one call finds both, and the gradient is scaled later. */
#include "fold.h"

enum { EMISSION, DURATION, TRANSITION, TAIL, START, END, INITIAL, FINAL, SCORES };
enum { LENGTHS = SCORES, LABELS, ALLOWED, BOUNDARIES, INPUTS };

static bool is_by_position(int input)
{
    return input == EMISSION || input == START || input == END || input >= LABELS;
}

/* Packed rows without lengths are one sequence, which semicrf.h takes as a batch of one. */
static segue_shape shape_for_call(const nn_node *node, int input)
{
    segue_shape shape = node->inputs[input]->shape;
    if (!is_by_position(input) || node->inputs[LENGTHS] || node->inputs[EMISSION]->shape.rank == 3)
        return shape;
    return shape.rank == 1 ? SEGUE_SHAPE(1, shape.size[0])
                           : SEGUE_SHAPE(1, shape.size[0], shape.size[1]);
}

static void call_loss(segue_work *work, nn_node *node, const segue_tensor *weights,
                      segue_tensor *loss, const segue_semicrf_gradients *gradients)
{
    const segue_nn_semicrf *given = node->settings;
    const segue_tensor *arrays[INPUTS] = {0};
    for (int input = 0; input < INPUTS; input++)
        if (node->inputs[input])
            arrays[input] = nn_tensor(work, segue_nn_read(work, node->inputs[input]),
                                      node->inputs[input]->dtype, shape_for_call(node, input));
    segue_semicrf model = {
        .emission = arrays[EMISSION],
        .duration = arrays[DURATION],
        .transition = arrays[TRANSITION],
        .tail = arrays[TAIL],
        .start = arrays[START],
        .end = arrays[END],
        .initial = arrays[INITIAL],
        .final = arrays[FINAL],
        .lengths = arrays[LENGTHS],
        .max_length = given->sequences.max_length,
        .centre = given->centre,
    };
    if (work->status != SEGUE_OK)
        return;
    if (given->partial) {
        segue_semicrf_constraints known = {arrays[LABELS], arrays[ALLOWED], arrays[BOUNDARIES]};
        work->status =
            segue_semicrf_partial_loss(work->context, &model, &known, weights, loss, gradients);
    } else {
        segue_semicrf_segmentation path = {arrays[LABELS], arrays[BOUNDARIES]};
        work->status = segue_semicrf_loss(work->context, &model, &path, weights, loss, gradients);
    }
}

static segue_semicrf_gradients gradients_of(segue_tensor *const shares[SCORES])
{
    return (segue_semicrf_gradients){shares[EMISSION], shares[DURATION], shares[TRANSITION],
                                     shares[TAIL],     shares[START],    shares[END],
                                     shares[INITIAL],  shares[FINAL]};
}

static segue_shape losses_shape(const segue_nn_semicrf *model)
{
    const segue_shape cells = model->emission->shape;
    const segue_value *lengths = model->sequences.lengths;
    return SEGUE_SHAPE(cells.rank == 3 ? cells.size[0] : lengths ? lengths->shape.size[0] : 1);
}

static void forward(segue_work *work, nn_node *node)
{
    call_loss(work, node, NULL,
              nn_tensor(work, segue_nn_write(work, node), SEGUE_FLOAT32, node->shape), NULL);
}

static void backward(segue_work *work, nn_node *node)
{
    segue_tensor *weights =
        nn_tensor(work, segue_nn_read_gradient(work, node), SEGUE_FLOAT32, node->shape);
    segue_tensor *shares[SCORES] = {0};
    for (int input = 0; input < SCORES; input++)
        if (nn_needs_gradient(node->inputs[input]))
            shares[input] = nn_tensor(work, segue_nn_write_gradient(work, node->inputs[input]),
                                      SEGUE_FLOAT32, shape_for_call(node, input));
    const segue_semicrf_gradients gradients = gradients_of(shares);
    call_loss(work, node, weights, NULL, &gradients);
}

static void forward_total(segue_work *work, nn_node *node)
{
    const segue_shape shape = losses_shape(node->settings);
    const segue_span losses = segue_work_scratch(work, 4 * shape.size[0], "the losses");
    segue_tensor *shares[SCORES] = {0};
    for (int input = 0; input < SCORES && nn_needs_gradient(node); input++)
        if (nn_needs_gradient(node->inputs[input]))
            shares[input] = nn_tensor(
                work, segue_nn_save(work, node, input, 4 * nn_elements(node->inputs[input])),
                SEGUE_FLOAT32, shape_for_call(node, input));
    const segue_semicrf_gradients gradients = gradients_of(shares);
    call_loss(work, node, NULL, nn_tensor(work, losses, SEGUE_FLOAT32, shape),
              nn_needs_gradient(node) ? &gradients : NULL);
    segue_nn_fold(work, (nn_folding){FOLD_SUM,
                                     losses,
                                     {1, shape.size[0], 1},
                                     .scale = 1,
                                     .to.full = segue_nn_write(work, node)});
}

static void backward_total(segue_work *work, nn_node *node)
{
    for (int input = 0; input < SCORES; input++) {
        segue_value *scores = node->inputs[input];
        if (!nn_needs_gradient(scores))
            continue;
        nn_mapping share = {MAP_MULTIPLY, .scale = 1, .shape = scores->shape};
        share.a = (nn_operand){segue_nn_load(work, node, input), scores->shape};
        share.b = (nn_operand){segue_nn_read_gradient(work, node), node->shape};
        share.to = segue_nn_gradient_target(work, scores, NN_FULL | NN_ADDS);
        segue_nn_map(work, &share);
    }
}

/* Limits on the sizes are left to the call itself. */
static bool check_model(segue_graph *graph, const segue_nn_semicrf *model)
{
    if (!model)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "model is required");
    if (!segue_nn_check(graph, model->emission, "emission", SEGUE_FLOAT32) ||
        !segue_nn_check(graph, model->duration, "duration", SEGUE_FLOAT32) ||
        !segue_nn_check(graph, model->transition, "transition", SEGUE_FLOAT32))
        return false;
    if (model->emission->shape.rank != 2 && model->emission->shape.rank != 3)
        return segue_nn_refuse_shape(graph, "emission", model->emission->shape,
                                     "[B, T, C] or [N, C]");
    if (!model->partial && model->allowed)
        return segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "allowed is given, but partial is false");
    return model->partial || (segue_nn_check(graph, model->labels, "labels", SEGUE_INT32) &&
                              segue_nn_check(graph, model->boundaries, "boundaries", SEGUE_INT32));
}

segue_value *segue_nn_semicrf_loss(segue_graph *graph, const segue_nn_semicrf *model)
{
    static const nn_operation each = {forward, backward}, total = {forward_total, backward_total};
    if (!segue_nn_begin(graph, __func__) || !check_model(graph, model))
        return NULL;
    const segue_shape cells = model->emission->shape, rows = nn_rows_shape(cells);
    segue_value *lengths = model->sequences.lengths;
    const int64_t labels = model->emission->width, durations = model->duration->shape.size[0];
    const struct {
        segue_value *value;
        const char *name;
        segue_shape shape;
    } inputs[INPUTS] = {
        {model->emission, "emission", cells},
        {model->duration, "duration", SEGUE_SHAPE(durations, labels)},
        {model->transition, "transition",
         model->transition->shape.rank == 3 ? SEGUE_SHAPE(durations, labels, labels)
                                            : SEGUE_SHAPE(labels, labels)},
        {model->tail, "tail", SEGUE_SHAPE(labels)},
        {model->start, "start", cells},
        {model->end, "end", cells},
        {model->initial, "initial", SEGUE_SHAPE(labels)},
        {model->final, "final", SEGUE_SHAPE(labels)},
        {lengths, "sequences.lengths", losses_shape(model)},
        {model->labels, "labels", rows},
        {model->allowed, "allowed", cells},
        {model->boundaries, "boundaries", rows},
    };
    nn_definition definition = {model->total ? &total : &each, .dtype = SEGUE_FLOAT32,
                                .shape = model->total ? (segue_shape){0} : losses_shape(model),
                                NN_SETTINGS(*model)};
    for (int input = 0; input < INPUTS; input++) {
        if (!segue_nn_check_optional(graph, inputs[input].value, inputs[input].name,
                                     input < SCORES ? SEGUE_FLOAT32 : SEGUE_INT32,
                                     inputs[input].shape))
            return NULL;
        definition.inputs[input] = inputs[input].value;
    }
    return segue_nn_add_node(graph, &definition);
}
