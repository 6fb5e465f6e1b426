#include "src/nn/pretrained/patches.h"

#include "nn_patches.kernel.h"
#include "src/core/sizes.h"
#include "src/nn/node.h"

#include <inttypes.h>

enum { THREADS = 128 };

typedef struct patch_sides {
    uint32_t height, width;
} patch_sides;

static uint64_t bytes_each(segue_shape batch)
{
    batch.size[0] = 1;
    return (uint64_t)segue_shape_elements(batch) * sizeof(float);
}

static void move(segue_work *work, const nn_node *node, segue_span pixels, segue_span patches,
                 bool in_reverse)
{
    const patch_sides *patch = node->settings;
    segue_shape shape = node->inputs[0]->shape;
    uint64_t image_bytes = bytes_each(shape), cut_bytes = bytes_each(node->shape);
    uint64_t images = (uint64_t)shape.size[0];
    uint64_t step = between(work->device->limits.binding_bytes / image_bytes, 1, MAX_GROUPS);
    for (uint64_t first = 0; first < images; first += step) {
        uint64_t count = least(step, images - first);
        segue_span whole = segue_span_slice(pixels, first * image_bytes, count * image_bytes);
        segue_span cut = segue_span_slice(patches, first * cut_bytes, count * cut_bytes);
        segue_grid grid = {
            .threads = THREADS,
            .groups = {(uint32_t)divide_up(node->width, THREADS), (uint32_t)node->shape.size[1],
                       (uint32_t)count},
            .bytes = 2 * cut.bytes,
        };
        launch_nn_patches(work, grid,
                          &(nn_patches_launch){
                              .source = in_reverse ? cut : whole,
                              .target = in_reverse ? whole : cut,
                              .channels = (uint32_t)shape.size[1],
                              .height = (uint32_t)shape.size[2],
                              .width = (uint32_t)shape.size[3],
                              .patch_height = patch->height,
                              .patch_width = patch->width,
                              .in_reverse = in_reverse,
                          });
    }
}

static void forward(segue_work *work, nn_node *node)
{
    segue_span pixels = segue_nn_read(work, node->inputs[0]);
    move(work, node, pixels, segue_nn_write(work, node), false);
}

static void backward(segue_work *work, nn_node *node)
{
    segue_span patches = segue_nn_read_gradient(work, node);
    segue_span pixels = segue_nn_write_gradient(work, node->inputs[0]);
    if (bytes_each(node->shape) < bytes_each(node->inputs[0]->shape))
        segue_work_fill(work, pixels, 0);
    move(work, node, pixels, patches, true);
}

segue_value *segue_nn_patches(segue_graph *graph, segue_value *pixels, const int64_t patch[2])
{
    static const nn_operation OPERATION = {forward, backward};
    const int64_t *size = pixels->shape.size;
    uint64_t binding_bytes = segue_nn_device(graph)->limits.binding_bytes;
    if (bytes_each(pixels->shape) > binding_bytes)
        return segue_nn_fail(graph, SEGUE_PAST_LIMIT,
                             "an image has %" PRIu64 " bytes; the device's limit is %" PRIu64,
                             bytes_each(pixels->shape), binding_bytes);
    patch_sides sides = {(uint32_t)patch[0], (uint32_t)patch[1]};
    return segue_nn_add_node(
        graph, &(nn_definition){
                   .operation = &OPERATION,
                   .inputs = {pixels},
                   .shape = SEGUE_SHAPE(size[0], size[2] / patch[0] * (size[3] / patch[1]),
                                        size[1] * patch[0] * patch[1]),
                   NN_SETTINGS(sides),
               });
}
