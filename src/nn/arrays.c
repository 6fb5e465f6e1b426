#include "src/nn/arrays.h"

#include "src/core/error.h"
#include "src/nn/convert.h"

#include <math.h>
#include <stdlib.h>

/* An array in one form. */
typedef struct nn_copy {
    /* What the rehearsal finds. */
    bool is_read;
    size_t last_step;
    segue_span home; /* where it is to be written, if not to working memory */

    bool is_present; /* in the rehearsal: it would be, if it were read */
    segue_span span;
    struct nn_copy *next_expiring;
} nn_copy;

struct nn_array {
    nn_array *next;
    uint64_t rows, width;
    nn_copy copies[2]; /* float32, then float16 */
    bool is_given;
    size_t shadowed; /* the parameter whose shadow is its float16 copy, or NN_NOWHERE */
};

/* NULL once the work has failed. */
static nn_array *next_array(segue_work *work, nn_run *run, uint64_t rows, uint64_t width)
{
    if (work->status != SEGUE_OK)
        return NULL;
    if (run->is_rehearsal) {
        *run->next_array = malloc(sizeof(nn_array));
        if (!*run->next_array) {
            work->status = segue_error_no_host_memory(segue_context_message(work->context));
            return NULL;
        }
        **run->next_array = (nn_array){.rows = rows, .width = width, .shadowed = NN_NOWHERE};
    }
    nn_array *array = *run->next_array;
    run->next_array = &array->next;
    array->copies[0].is_present = array->copies[1].is_present = false;
    return array;
}

void segue_nn_free_arrays(nn_run *run)
{
    while (run->arrays) {
        nn_array *array = run->arrays;
        run->arrays = array->next;
        free(array);
    }
}

/* Gives the copy memory, which the caller is about to write. */
static segue_span allot(segue_work *work, nn_run *run, nn_array *array, bool half)
{
    nn_copy *copy = &array->copies[half];
    uint64_t bytes = array->rows * nn_row_bytes(array->width, half);
    copy->is_present = true;
    if (run->is_rehearsal) {
        copy->last_step = run->step;
        return copy->span = (segue_span){.bytes = bytes};
    }
    if (copy->home.bytes)
        return copy->span = copy->home;
    copy->next_expiring = run->expiring[copy->last_step];
    run->expiring[copy->last_step] = copy;
    return copy->span = segue_work_hold(work, bytes, "a value of the graph");
}

void segue_nn_release_expired(nn_run *run)
{
    for (nn_copy *copy = run->expiring[run->step]; copy; copy = copy->next_expiring)
        segue_release_held(run->graph->context, copy->span);
    run->expiring[run->step] = NULL;
}

static nn_target make_target(segue_work *work, nn_run *run, nn_array *array, unsigned abilities)
{
    nn_target target = {0};
    if (!array)
        return target;
    if (!segue_nn_is_mixed(run->graph))
        abilities = NN_FULL;
    if ((abilities & NN_HALF) &&
        (run->is_rehearsal || array->copies[1].is_read || !(abilities & NN_FULL)))
        target.half = allot(work, run, array, true);
    if ((abilities & NN_FULL) &&
        (run->is_rehearsal || array->copies[0].is_read || !target.half.bytes))
        target.full = allot(work, run, array, false);
    return target;
}

segue_span segue_nn_parameter_span(segue_work *work, const nn_run *run, size_t parameter,
                                   nn_plane plane)
{
    segue_weights *weights = run->graph->params.weights;
    segue_span span = {.bytes =
                           weights->parameters[parameter].bytes / (plane == NN_SHADOW ? 2 : 1)};
    if (!run->is_measured && work->status == SEGUE_OK)
        work->status = segue_weights_span(weights, parameter, plane, &span);
    return span;
}

static segue_span use(nn_run *run, nn_copy *copy)
{
    if (run->is_rehearsal) {
        copy->is_read = true;
        copy->last_step = run->step;
    }
    return copy->span;
}

static segue_span read_array(segue_work *work, nn_run *run, nn_array *array, bool half)
{
    if (!array || work->status != SEGUE_OK)
        return (segue_span){0};
    if (half && array->shadowed != NN_NOWHERE)
        return segue_nn_parameter_span(work, run, array->shadowed, NN_SHADOW);
    if (!array->copies[half].is_present) {
        nn_conversion conversion = {array->rows, array->width, use(run, &array->copies[!half]),
                                    .from_is_half = !half};
        *(half ? &conversion.to.half : &conversion.to.full) = allot(work, run, array, half);
        segue_nn_convert(work, &conversion);
    }
    return use(run, &array->copies[half]);
}

/* After a reshape, the rows of the float16 copy may be padded for another width. */
static segue_span read_shaped(segue_work *work, nn_array *array, const segue_value *like, bool half)
{
    nn_run *run = like->graph->run;
    if (!array || !half || array->width == like->width || (array->width | like->width) % 8 == 0)
        return read_array(work, run, array, half);
    nn_conversion conversion = {like->rows, like->width,
                                .from = read_array(work, run, array, false)};
    conversion.to.half =
        segue_work_scratch(work, like->rows * nn_row_bytes(like->width, true), "a reshaped value");
    segue_nn_convert(work, &conversion);
    return conversion.to.half;
}

nn_array *segue_nn_given_array(segue_work *work, const segue_value *value, const nn_source *source)
{
    nn_run *run = value->graph->run;
    nn_array *array = next_array(work, run, value->rows, value->width);
    if (!array)
        return NULL;
    array->is_given = array->copies[0].is_present = true;
    array->copies[0].span = source->tensor
                                ? segue_tensor_span(source->tensor)
                                : segue_nn_parameter_span(work, run, source->parameter, NN_VALUES);
    if (!source->tensor && value->shape.rank >= 2 && value->width % 8 == 0)
        array->shadowed = source->parameter;
    return array;
}

void segue_nn_deliver(segue_work *work, nn_run *run, nn_array *array, segue_span span)
{
    if (!array) {
        segue_work_fill(work, span, 0);
        return;
    }
    if (run->is_rehearsal && !array->is_given && !array->copies[0].home.bytes)
        array->copies[0].home = span;
    segue_span from = read_array(work, run, array, false);
    if (!segue_spans_overlap(from, span))
        segue_work_copy(work, span, from);
}

segue_span segue_nn_read_as(segue_work *work, segue_value *value, bool half)
{
    return value ? read_shaped(work, value->array, value, half) : (segue_span){0};
}

segue_span segue_nn_read(segue_work *work, segue_value *value)
{
    return segue_nn_read_as(work, value, false);
}

segue_span segue_nn_read_gradient_as(segue_work *work, nn_node *node, bool half)
{
    return read_shaped(work, node->gradient, node, half);
}

segue_span segue_nn_read_gradient(segue_work *work, nn_node *node)
{
    return segue_nn_read_gradient_as(work, node, false);
}

nn_target segue_nn_target(segue_work *work, nn_node *node, unsigned abilities)
{
    nn_run *run = node->graph->run;
    node->array = next_array(work, run, node->rows, node->width);
    return make_target(work, run, node->array, abilities);
}

segue_span segue_nn_write(segue_work *work, nn_node *node)
{
    return segue_nn_target(work, node, NN_FULL).full;
}

nn_live segue_nn_live(segue_work *work, const nn_node *node)
{
    const uint64_t extent_bytes = 2 * sizeof(uint32_t);
    segue_value *extents = node->liveness.extents;
    if (!extents || nn_is_empty(extents) || node->graph->objective)
        return (nn_live){0};
    return (nn_live){segue_span_slice(segue_nn_read(work, extents),
                                      (extents->rows - 1) * extent_bytes, extent_bytes),
                     (uint32_t)ceil((double)node->liveness.expected_share * node->rows)};
}

segue_span segue_nn_save(segue_work *work, nn_node *node, uint32_t slot, uint64_t bytes)
{
    nn_run *run = node->graph->run;
    nn_array *array = node->needs_gradient && bytes ? next_array(work, run, 1, bytes / 4) : NULL;
    node->saved[slot] = array;
    return array && (run->is_rehearsal || array->copies[0].is_read) ? allot(work, run, array, false)
                                                                    : (segue_span){0};
}

segue_span segue_nn_load(segue_work *work, nn_node *node, uint32_t slot)
{
    return read_array(work, node->graph->run, node->saved[slot], false);
}

segue_span segue_nn_lingering_scratch(segue_work *work, const nn_node *node, uint64_t bytes)
{
    nn_run *run = node->graph->run;
    nn_array *array = next_array(work, run, 1, bytes / 4);
    if (!array)
        return (segue_span){0};
    segue_span span = allot(work, run, array, false);
    array->copies[0].last_step = run->step + 1;
    return span;
}

nn_target segue_nn_gradient_target(segue_work *work, segue_value *input, unsigned abilities)
{
    if (!nn_needs_gradient(input))
        return (nn_target){0};
    nn_run *run = input->graph->run;
    nn_array *earlier = input->gradient, *array = next_array(work, run, input->rows, input->width);
    nn_target target = make_target(work, run, array, abilities);
    if (abilities & NN_ADDS) {
        target.addend = read_array(work, run, earlier, false);
        input->gradient = array;
    } else {
        run->shares[run->share_count++] = (nn_share){input, array};
    }
    return target;
}

segue_span segue_nn_write_gradient(segue_work *work, segue_value *input)
{
    return segue_nn_gradient_target(work, input, NN_FULL).full;
}

static void add_share(segue_work *work, nn_run *run, nn_share share)
{
    if (!share.value->gradient) {
        share.value->gradient = share.array;
        return;
    }
    nn_conversion sum = {share.value->rows, share.value->width,
                         .from = read_array(work, run, share.array, false)};
    sum.to = segue_nn_gradient_target(work, share.value, NN_ANY_TARGET);
    segue_nn_convert(work, &sum);
}

void segue_nn_pass_gradient(segue_work *work, nn_node *node, segue_value *input)
{
    if (nn_needs_gradient(input))
        add_share(work, node->graph->run, (nn_share){input, node->gradient});
}

void segue_nn_add_shares(segue_work *work, nn_run *run)
{
    for (size_t index = 0; index < run->share_count; index++)
        add_share(work, run, run->shares[index]);
    run->share_count = 0;
}

segue_span segue_nn_random_state(const nn_node *node)
{
    node->graph->run->has_drawn = true;
    return node->graph->state;
}
