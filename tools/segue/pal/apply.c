/* segue pal apply */
#include "arrays.h"
#include "command.h"
#include "device.h"
#include "inputs.h"
#include "json_output.h"
#include "outputs.h"
#include "pal.h"
#include "temporaries.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

const char *const PAL_MODE_NAMES[PAL_MODES] = {
    [SEGUE_PAL_DENSITY] = "density", [SEGUE_PAL_RELAY] = "relay"};

/* Closes the input. */
static segue_tensor *upload(segue_context *context, struct input input, segue_dtype dtype,
                            segue_shape shape)
{
    segue_tensor *tensor = new_tensor(context, dtype, shape, NULL);
    void *values = input_values(&input, dtype);
    input_check_unchanged(&input);
    check(context, segue_tensor_write(tensor, values, segue_tensor_bytes(tensor)));
    free(values);
    input_close(&input);
    return tensor;
}

/* Without lengths, [T,H] is one sequence. */
static segue_shape batch_shape(const struct input *signal, bool has_lengths)
{
    segue_shape shape = signal->array.shape;
    if (shape.rank != 2 && shape.rank != 3)
        input_reject_shape(signal, "[B, T, H], [T, H] or, with --lengths, [N, H]");
    return shape.rank == 2 && !has_lengths ? SEGUE_SHAPE(1, shape.size[0], shape.size[1]) : shape;
}

/* The library checks the shapes of a call that it only measures. */
void check_pal_shapes(segue_context *context, segue_pal pal, segue_shape signal, segue_shape edges,
                      segue_shape measure, const segue_shape *lengths)
{
    const segue_host_store none = {0};
    pal.signal = new_hosted_tensor(context, SEGUE_FLOAT32, signal, none);
    pal.edges = new_hosted_tensor(context, SEGUE_FLOAT32, edges, none);
    pal.measure = new_hosted_tensor(context, SEGUE_FLOAT32, measure, none);
    pal.lengths = lengths ? new_hosted_tensor(context, SEGUE_INT32, *lengths, none) : NULL;
    segue_tensor *output = new_hosted_tensor(context, SEGUE_FLOAT32, signal, none);
    uint64_t bytes;
    check(context, segue_measure_begin(context));
    check(context, segue_pal_apply(context, &pal, output));
    check(context, segue_measure_end(context, &bytes));
}

int run_pal_apply(const struct invocation *call)
{
    double begin_ms = now_ms();
    const char *paths[3] = {0}, *lengths_path = NULL, *mode = NULL, *out = NULL, *device;
    bool json;
    const struct command_option options[] = {
        {"signal", "FILE", "[B, T, H], or [T, H] for one sequence", true, .text = &paths[0]},
        {"edges", "FILE", "[H, L+1], ascending", true, .text = &paths[1]},
        {"measure", "FILE", "[H, L, L]; only the lower triangle is read", true, .text = &paths[2]},
        {"mode", "NAME", "relay or density", true, .text = &mode},
        {"out", "FILE", "the heads' outputs, in the signal's shape", true, .text = &out},
        {"lengths", "FILE", "[B]; with it, a signal of [N, H] is packed", .text = &lengths_path},
        device_option(&device),
        json_option(&json),
    };
    parse_arguments(call, options, COUNT_OF(options));
    segue_pal pal = {.mode = find_choice("mode", mode, PAL_MODE_NAMES, PAL_MODES)};
    temporaries_watch();

    struct input signal = input_open(paths[0]), edges = input_open(paths[1]);
    struct input measure = input_open(paths[2]), lengths = {0};
    if (lengths_path)
        lengths = input_open(lengths_path);
    segue_shape shape = batch_shape(&signal, lengths_path != NULL);
    segue_context *context = open_device(device);
    check_pal_shapes(context, pal, shape, edges.array.shape, measure.array.shape,
                     lengths_path ? &lengths.array.shape : NULL);
    struct outputs outputs = {0};
    const struct output *file = outputs_add_only(&outputs, out, SEGUE_FLOAT32, signal.array.shape);
    pal.signal = upload(context, signal, SEGUE_FLOAT32, shape);
    pal.edges = upload(context, edges, SEGUE_FLOAT32, edges.array.shape);
    pal.measure = upload(context, measure, SEGUE_FLOAT32, measure.array.shape);
    if (lengths_path)
        pal.lengths = upload(context, lengths, SEGUE_INT32, lengths.array.shape);
    segue_tensor *output = new_tensor(context, SEGUE_FLOAT32, shape, NULL);
    check(context, segue_pal_apply(context, &pal, output));
    float *values = download(context, output);
    int64_t samples = segue_shape_elements(shape);
    output_write(file, 0, samples, values);
    free(values);
    outputs_publish(&outputs);

    const char *id = segue_context_device(context)->id;
    if (json)
        print_json(json_pack("{ss ss sI sI sf}", "device", id, "mode", mode, "samples",
                             (json_int_t)samples, "peak_device_bytes",
                             (json_int_t)segue_context_usage(context).peak_bytes_reserved, "ms",
                             now_ms() - begin_ms));
    else
        printf("wrote to %s: %" PRId64 " outputs, in %s mode on %s\n", out, samples, mode, id);
    segue_context_destroy(context);
    return EXIT_SUCCESS;
}
