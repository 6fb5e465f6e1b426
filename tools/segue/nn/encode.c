/* segue encode: one graph, for a piece of the batch, that runs once for each piece. */
#include "arrays.h"
#include "command.h"
#include "device.h"
#include "encoder_inputs.h"
#include "json_output.h"
#include "outputs.h"
#include "progress.h"
#include "report.h"
#include "temporaries.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In a piece: enough to fill the device, and few enough that progress can be seen. */
enum { GPU_ROWS = 16384, CPU_ROWS = 1024 };

struct settings {
    const char *folder, *out, *device, *progress;
    struct encoder_paths paths;
    segue_precision precision;
    uint64_t piece;
    bool json;
};

/* An input of the graph, and how one sequence's part of it is read. */
struct feed {
    segue_tensor *tensor;
    void (*read)(struct encoder_inputs *inputs, int64_t sequence, void *values);
};

struct encoder {
    segue_context *context;
    segue_graph *graph;
    struct encoder_inputs inputs;
    int64_t piece; /* its sequences */
    struct feed feeds[3];
    int feed_count;
    segue_tensor *hidden;
};

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcmp(dot, extension) == 0;
}

static struct settings parse_settings(const struct invocation *call)
{
    struct settings settings = {0};
    struct encoder_paths *paths = &settings.paths;
    const char *precision;
    const struct command_option options[] = {
        {"out", "FILE", "the last hidden states, [B, T, width]", .required = true,
         .text = &settings.out},
        {"tokens", "FILE", "token ids, [B, T] or [T]", .text = &paths->tokens},
        {"pixels", "FILE", "for ViT: normalised images, [B, channels, height, width]",
         .text = &paths->pixels},
        {"lengths", "FILE", "[B]; the rest of each sequence is padding", .text = &paths->lengths},
        {"mask", "FILE", "or an attention mask, [B, T]: ones, then zeros", .text = &paths->mask},
        {"token-types", "IDS", "for BERT: a file like the tokens' (default: zeros)",
         .text = &paths->token_types},
        precision_option(&precision),
        {"batch", "N", "sequences to encode at once (default: by the device)",
         .number = &settings.piece},
        progress_option(&settings.progress),
        device_option(&settings.device),
        json_option(&settings.json),
    };
    settings.folder = parse_arguments(call, options, COUNT_OF(options));
    if (!paths->tokens == !paths->pixels)
        fail_usage("give either --tokens or --pixels; see 'segue encode --help'");
    if (paths->lengths && paths->mask)
        fail_usage("give either --lengths or --mask");
    if (paths->pixels && (paths->lengths || paths->mask || paths->token_types))
        fail_usage("--lengths, --mask and --token-types go with --tokens");
    if (has_extension(settings.out, ".safetensors") || has_extension(settings.out, ".json"))
        fail_usage("--out is '%s', a name for a model's file; it gets a .npy file", settings.out);
    settings.precision = parse_precision(precision);
    return settings;
}

/* Pieces are of equal size, so that the last wastes little. */
static int64_t choose_piece(const struct encoder *encoder, uint64_t wanted)
{
    enum { VALUES_AT_ONCE = 8 }; /* the most that a run holds of the largest, with room to spare */
    const segue_device_info *device = segue_context_device(encoder->context);
    const segue_pretrained *model = encoder->inputs.model;
    double rows = (double)encoder->inputs.longest, batch = (double)encoder->inputs.batch;
    double elements = fmax(rows * fmax(3 * (double)model->width, (double)model->hidden),
                           (double)(model->channels * model->image[0] * model->image[1]));
    uint64_t free_bytes =
        device->limits.memory_bytes - segue_context_usage(encoder->context).bytes_reserved;
    double bytes = fmin((double)device->limits.binding_bytes, (double)free_bytes / VALUES_AT_ONCE);
    double usual = (device->kind == SEGUE_DEVICE_CPU ? CPU_ROWS : GPU_ROWS) / rows;
    double most = fmin(wanted ? (double)wanted : usual, bytes / sizeof(float) / elements);
    return (int64_t)ceil(batch / ceil(batch / fmax(floor(most), 1)));
}

static void read_length(struct encoder_inputs *inputs, int64_t sequence, void *length)
{
    *(int32_t *)length = inputs->lengths[sequence];
}

static segue_value *add_feed(struct encoder *encoder, segue_dtype dtype, segue_shape shape,
                             void (*read)(struct encoder_inputs *, int64_t, void *))
{
    segue_tensor *tensor = new_tensor(encoder->context, dtype, shape, NULL);
    encoder->feeds[encoder->feed_count++] = (struct feed){tensor, read};
    return segue_graph_input(encoder->graph, tensor);
}

static void build_graph(struct encoder *encoder)
{
    const segue_pretrained *model = encoder->inputs.model;
    segue_shape rows = SEGUE_SHAPE(encoder->piece, encoder->inputs.longest);
    segue_pretrained_inputs values = {0};
    if (model->channels)
        values.pixels =
            add_feed(encoder, SEGUE_FLOAT32,
                     SEGUE_SHAPE(encoder->piece, model->channels, model->image[0], model->image[1]),
                     encoder_read_pixels);
    else
        values.tokens = add_feed(encoder, SEGUE_INT32, rows, encoder_read_tokens);
    if (encoder->inputs.types.path)
        values.token_types = add_feed(encoder, SEGUE_INT32, rows, encoder_read_types);
    if (encoder->inputs.lengths)
        values.sequences.lengths =
            add_feed(encoder, SEGUE_INT32, SEGUE_SHAPE(encoder->piece), read_length);
    segue_value *hidden = segue_pretrained_forward(encoder->graph, model, &values);
    check(encoder->context, segue_graph_status(encoder->graph));
    encoder->hidden = new_tensor(encoder->context, SEGUE_FLOAT32, segue_value_shape(hidden), NULL);
    check(encoder->context, segue_graph_output(encoder->graph, hidden, encoder->hidden));
}

/* Sequences past the batch's end are zeros. */
static void upload(struct encoder *encoder, struct feed feed, int64_t first, int64_t count)
{
    size_t bytes = segue_tensor_bytes(feed.tensor), each = bytes / (size_t)encoder->piece;
    char *values = allocate(encoder->piece, each);
    for (int64_t i = 0; i < count; i++)
        feed.read(&encoder->inputs, first + i, values + (size_t)i * each);
    check(encoder->context, segue_tensor_write(feed.tensor, values, bytes));
    free(values);
}

/* Padding is not written, and so stays zeros. */
static void write_sequence(const struct encoder *encoder, const struct output *output,
                           int64_t sequence, const float *hidden)
{
    const struct encoder_inputs *inputs = &encoder->inputs;
    int64_t width = inputs->model->width, count = encoder_length(inputs, sequence) * width;
    int finite = 1;
    for (int64_t i = 0; i < count; i++)
        finite &= isfinite(hidden[i]) != 0;
    if (!finite)
        fail("the hidden states of sequence %" PRId64 " overflow%s", sequence,
             segue_graph_precision(encoder->graph) == SEGUE_MIXED ? "; try --precision fp32" : "");
    output_write(output, sequence * inputs->length * width, count, hidden);
}

static void encode_pieces(struct encoder *encoder, const struct output *output,
                          struct progress *progress)
{
    int64_t batch = encoder->inputs.batch;
    int64_t each = encoder->inputs.longest * encoder->inputs.model->width;
    float *hidden = allocate(encoder->piece * each, sizeof *hidden);
    for (int64_t first = 0; first < batch; first += encoder->piece) {
        int64_t count = batch - first < encoder->piece ? batch - first : encoder->piece;
        for (int i = 0; i < encoder->feed_count; i++)
            upload(encoder, encoder->feeds[i], first, count);
        check(encoder->context, segue_graph_run(encoder->graph));
        check(encoder->context,
              segue_tensor_read(encoder->hidden, hidden, segue_tensor_bytes(encoder->hidden)));
        for (int64_t i = 0; i < count; i++)
            write_sequence(encoder, output, first + i, hidden + i * each);
        progress_report(progress, "sequences", (uint64_t)(first + count), (uint64_t)batch);
    }
    free(hidden);
}

static void print_summary(const struct encoder *encoder, const struct settings *settings,
                          double begin_ms)
{
    const struct encoder_inputs *inputs = &encoder->inputs;
    const char *device = segue_context_device(encoder->context)->id;
    const char *precision = precision_name(segue_graph_precision(encoder->graph));
    if (!settings->json) {
        printf("wrote to %s: [%" PRId64 ", %" PRId64 ", %" PRId64 "], from %s in %s on %s\n",
               settings->out, inputs->batch, inputs->length, inputs->model->width,
               inputs->model->architecture, precision, device);
        return;
    }
    print_json(json_pack(
        "{ss ss ss s[III] sI sI sf}", "device", device, "architecture", inputs->model->architecture,
        "precision", precision, "shape", (json_int_t)inputs->batch, (json_int_t)inputs->length,
        (json_int_t)inputs->model->width, "batch", (json_int_t)encoder->piece, "peak_device_bytes",
        (json_int_t)segue_context_usage(encoder->context).peak_bytes_reserved, "ms",
        now_ms() - begin_ms));
}

int run_encode(const struct invocation *call)
{
    double begin_ms = now_ms();
    struct settings settings = parse_settings(call);
    struct progress progress = progress_begin(settings.progress);
    progress.task = call->argv[0];
    temporaries_watch();

    segue_pretrained model;
    segue_error error;
    if (segue_pretrained_describe(settings.folder, &model, &error) != SEGUE_OK)
        fail("%s", error.message);
    struct encoder encoder = {.inputs = encoder_inputs_open(&settings.paths, &model)};
    struct outputs outputs = {0};
    const struct output *output =
        outputs_add_only(&outputs, settings.out, SEGUE_FLOAT32,
                         SEGUE_SHAPE(encoder.inputs.batch, encoder.inputs.length, model.width));

    segue_context *context = encoder.context = open_device(settings.device);
    segue_graph_params params = {.precision = settings.precision};
    check(context, segue_weights_create(context, 0, &params.weights));
    check(context, segue_pretrained_load(params.weights, settings.folder, NULL, &model));
    check(context, segue_graph_create(context, &params, &encoder.graph));
    if (segue_graph_precision(encoder.graph) != settings.precision)
        note("%s has no tensor cores, so the precision is fp32", segue_context_device(context)->id);
    if (encoder.inputs.batch && encoder.inputs.longest) {
        encoder.piece = choose_piece(&encoder, settings.piece);
        build_graph(&encoder);
        encode_pieces(&encoder, output, &progress);
    }
    encoder_inputs_close(&encoder.inputs);
    outputs_publish(&outputs);
    clear_status();
    print_summary(&encoder, &settings, begin_ms);
    segue_graph_destroy(encoder.graph);
    segue_weights_destroy(params.weights);
    segue_context_destroy(context);
    return EXIT_SUCCESS;
}
