/* The library's readers. A refusal must have a message, and what is accepted must be usable and
 * must load again once it is saved. */
#include "fuzz.h"
#include "src/core/sizes.h"
#include "src/io/safetensors.h"

#include <math.h>
#include <segue/segue.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define RESAVED "resaved.safetensors"

static segue_context *open_context(void)
{
    segue_context *context;
    EXPECT(!segue_context_create(NULL, &context, NULL));
    return context;
}

static bool is_accepted(segue_status status, const char *message)
{
    bool is_refusal =
        status == SEGUE_BAD_FILE || status == SEGUE_BAD_VALUE || status == SEGUE_PAST_LIMIT;
    if (status != SEGUE_OK && (!is_refusal || !*message)) {
        fprintf(stderr, "The refusal is %s: '%s'\n", segue_status_name(status), message);
        abort();
    }
    return status == SEGUE_OK;
}

#define ACCEPTS(call) is_accepted(call, segue_context_error(context))

static void read_npy(fuzz_input input)
{
    static const segue_dtype TYPES[] = {SEGUE_FLOAT32, SEGUE_FLOAT64, SEGUE_INT32};
    segue_npy array;
    segue_error error = {0};
    if (!is_accepted(segue_npy_parse(input.data, input.bytes, &array, &error), error.message))
        return;
    int64_t count = segue_shape_elements(array.shape);
    for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
        int64_t first = count * (int64_t)i / 4;
        void *values = malloc((size_t)(count - first) * segue_dtype_bytes(TYPES[i]));
        is_accepted(segue_npy_convert(&array, first, count - first, TYPES[i], values, &error),
                    error.message);
        free(values);
    }
}

/* Values for a policy to meet, from usual to hostile. */
static const float VALUES[] = {0.9F, 0.1F, 0.5F, 0, 1, -3, 40, NAN, INFINITY, -INFINITY, 0.7F};

static void serve_cascade(const segue_cascade *policy)
{
    int32_t nodes = segue_cascade_describe(policy)->graph.nodes;
    for (int32_t request = 0; request < 32; request++) {
        segue_cascade_run run = {0};
        for (int32_t node; (node = segue_cascade_next(policy, &run)) != SEGUE_CASCADE_STOP;) {
            EXPECT(node >= 0 && node < nodes && run.steps < nodes);
            segue_cascade_observe(policy, &run, (request + node * (request / 8)) % 8 - 1,
                                  VALUES[(size_t)(request + node) % COUNT_OF(VALUES)]);
        }
        EXPECT(run.steps > 0 && run.node >= 0 && run.node < nodes);
    }
}

static void read_cascade(fuzz_input input)
{
    segue_cascade *policy;
    segue_note *notes;
    segue_error error = {0};
    if (!is_accepted(segue_cascade_load(input.path, &policy, &notes, &error), error.message))
        return;
    serve_cascade(policy);
    EXPECT(!segue_cascade_save(policy, RESAVED, notes, NULL));
    segue_notes_destroy(notes);
    segue_cascade_destroy(policy);
    EXPECT(!segue_cascade_load(RESAVED, &policy, NULL, NULL));
    segue_cascade_destroy(policy);
}

static void serve_exits(const segue_exit_policy *policy)
{
    size_t classes = (size_t)segue_exit_policy_describe(policy).classes;
    float *logits = calloc(classes, sizeof *logits);
    for (size_t sample = 0; sample < COUNT_OF(VALUES) && sample * classes < 1000; sample++) {
        logits[sample * 7 % classes] = VALUES[sample];
        segue_exit_state state = {0};
        while (!segue_exit_decide(policy, &state, logits))
            continue;
        EXPECT(state.answer >= 0 && (size_t)state.answer < classes);
    }
    free(logits);
}

static void read_exit_policy(fuzz_input input)
{
    segue_exit_policy *policy;
    segue_note *notes;
    segue_error error = {0};
    if (!is_accepted(segue_exit_policy_load(input.path, &policy, &notes, &error), error.message))
        return;
    serve_exits(policy);
    EXPECT(!segue_exit_policy_save(policy, RESAVED, notes, NULL));
    segue_notes_destroy(notes);
    segue_exit_policy_destroy(policy);
    EXPECT(!segue_exit_policy_load(RESAVED, &policy, NULL, NULL));
    segue_exit_policy_destroy(policy);
}

static void read_hysteresis(fuzz_input input)
{
    segue_hysteresis model;
    segue_note *notes;
    segue_error error = {0};
    if (!is_accepted(segue_hysteresis_load(input.path, &model, &notes, &error), error.message))
        return;
    segue_context *context = open_context();
    double output[3];
    segue_record record = {(const double[]){0, 1, -1}, NULL, 3, SEGUE_START_DEMAGNETISED};
    ACCEPTS(segue_hysteresis_predict(context, &model, &record, 1, output));
    EXPECT(!segue_hysteresis_save(&model, RESAVED, notes, NULL));
    segue_context_destroy(context);
    segue_notes_destroy(notes);
    segue_hysteresis_free(&model);
}

static void read_weights(fuzz_input input)
{
    segue_context *context = open_context();
    segue_weights *weights;
    segue_note *notes;
    EXPECT(!segue_weights_create(context, 0, &weights));
    if (ACCEPTS(segue_weights_load(weights, input.path, &notes))) {
        EXPECT(!segue_weights_save(weights, RESAVED, notes));
        EXPECT(!segue_weights_load(weights, RESAVED, NULL));
        segue_notes_destroy(notes);
    }
    segue_weights_destroy(weights);
    segue_context_destroy(context);
}

/* The input is one of the files in the folder. */
static void read_pretrained(fuzz_input input)
{
    char *folder = strndup(input.path, strcspn(input.path, "/"));
    segue_context *context = open_context();
    segue_weights *weights;
    segue_pretrained model;
    EXPECT(!segue_weights_create(context, 0, &weights));
    ACCEPTS(segue_pretrained_load(weights, folder, NULL, &model));
    segue_weights_destroy(weights);
    segue_context_destroy(context);
    free(folder);
}

/* The tool's commands put these models to use. Here their refusals are checked for leaks. */
#define MODEL_READER(kind, type)                                                                   \
    static void read_##kind(fuzz_input input)                                                      \
    {                                                                                              \
        segue_context *context = open_context();                                                   \
        type *model; /* NOLINT(bugprone-macro-parentheses) */                                      \
        segue_note *notes;                                                                         \
        if (ACCEPTS(segue_##kind##_load(context, input.path, &model, &notes))) {                   \
            EXPECT(!segue_##kind##_save(model, RESAVED, notes));                                   \
            segue_notes_destroy(notes);                                                            \
            segue_##kind##_destroy(model);                                                         \
        }                                                                                          \
        segue_context_destroy(context);                                                            \
    }

MODEL_READER(insertion, segue_insertion_model)
MODEL_READER(multi_exit, segue_multi_exit)
MODEL_READER(segmenter, segue_segmenter)

static segue_tensor *zeros(segue_context *context, segue_dtype dtype, segue_shape shape)
{
    segue_tensor *tensor;
    EXPECT(!segue_tensor_create(context, dtype, shape, NULL, &tensor));
    return tensor;
}

/* The shapes and the settings are those of tests/nn/training/checkpoint_v1.safetensors. */
static segue_value *toy_loss(segue_context *context, segue_graph *graph)
{
    const segue_initial zero = {0, 0};
    segue_value *table = segue_graph_parameter(graph, "table", SEGUE_SHAPE(4, 8), zero);
    segue_value *head = segue_graph_parameter(graph, "head", SEGUE_SHAPE(8, 4), zero);
    segue_linear_params linear = {.bias =
                                      segue_graph_parameter(graph, "bias", SEGUE_SHAPE(4), zero)};
    segue_graph_parameter(graph, "idle", SEGUE_SHAPE(1, 1), zero);
    segue_value *tokens = segue_graph_input(graph, zeros(context, SEGUE_INT32, SEGUE_SHAPE(8)));
    segue_value *targets = segue_graph_input(graph, zeros(context, SEGUE_INT32, SEGUE_SHAPE(8)));
    segue_value *factor = segue_graph_input(graph, zeros(context, SEGUE_FLOAT32, SEGUE_SHAPE(1)));
    segue_value *x = segue_nn_linear(graph, segue_nn_embed(graph, table, tokens), head, &linear);
    x = segue_nn_reduce(graph, segue_nn_cross_entropy(graph, x, targets), SEGUE_MEAN,
                        SEGUE_ALL_AXES);
    return segue_nn_multiply(graph, x, factor);
}

/* The checksum chains those of the other tensors, and is the last in the file. */
static void mend_checkpoint(const char *path)
{
    segue_safetensors *file;
    if (segue_safetensors_open(path, &file, NULL) != SEGUE_OK)
        return;
    uint64_t sum = 0;
    for (size_t i = 0; i + 1 < segue_safetensors_count(file); i++)
        sum = XXH64(segue_safetensors_at(file, i)->data, segue_safetensors_at(file, i)->bytes, sum);
    segue_safetensors_close(file);
    FILE *stream = fopen(path, "r+");
    EXPECT(stream && fseek(stream, -(long)sizeof sum, SEEK_END) == 0);
    EXPECT(fwrite(&sum, sizeof sum, 1, stream) == 1 && fclose(stream) == 0);
}

static void read_checkpoint(fuzz_input input)
{
    mend_checkpoint(input.path);
    segue_context *context = open_context();
    segue_weights *weights;
    segue_trainer *trainer;
    segue_graph *graph;
    segue_trainer_params params = {.steps = 20,
                                   .learning_rate = 0.05,
                                   .average_decay = 0.8,
                                   .settings = (const segue_note[]){{"data", "toy"}, {0}}};
    EXPECT(!segue_weights_create(context, 0, &weights));
    EXPECT(!segue_weights_write(weights, "idle", SEGUE_SHAPE(1, 1), &(float){1}));
    EXPECT(!segue_trainer_create(weights, &params, &trainer));
    EXPECT(!segue_graph_create(context, &(segue_graph_params){.weights = weights, .training = true},
                               &graph));
    EXPECT(!segue_trainer_add_graph(trainer, graph, toy_loss(context, graph)));
    segue_training_progress progress;
    if (ACCEPTS(segue_trainer_load(trainer, input.path))) {
        EXPECT(!segue_trainer_progress(trainer, &progress));
        EXPECT(progress.step >= 0 && progress.step <= progress.steps);
        ACCEPTS(segue_trainer_save(trainer, RESAVED));
    }
    segue_trainer_destroy(trainer);
    segue_graph_destroy(graph);
    segue_weights_destroy(weights);
    segue_context_destroy(context);
}

/* A copy, to be freed, with the right checksum, so that the checks behind that are reached. */
static uint8_t *with_checksum(fuzz_input input)
{
    uint8_t *data = memcpy(malloc(input.bytes), input.data, input.bytes);
    if (input.bytes >= sizeof(uint64_t)) {
        size_t summed = input.bytes - sizeof(uint64_t);
        memcpy(data + summed, &(uint64_t){XXH64(data, summed, 0)}, sizeof(uint64_t));
    }
    return data;
}

static void resave_stream(segue_context *context, const segue_stream *stream)
{
    size_t bytes;
    EXPECT(!segue_stream_save(stream, NULL, 0, &bytes));
    void *saved = malloc(bytes);
    segue_stream *again;
    EXPECT(!segue_stream_save(stream, saved, bytes, &bytes));
    EXPECT(!segue_stream_restore(context, saved, bytes, &again));
    segue_stream_destroy(again);
    free(saved);
}

static void use_stream(segue_context *context, segue_stream *stream)
{
    resave_stream(context, stream);
    segue_stream_reading reading;
    EXPECT(!segue_stream_read(stream, &reading));
    float shares[2][SEGUE_SEMICRF_MAX_LABELS];
    EXPECT(!segue_stream_probabilities(stream, (size_t)reading.labels, shares[0], shares[1]));
    segue_stream_scores scores = {
        .emission = zeros(context, SEGUE_FLOAT32, SEGUE_SHAPE(3, reading.labels))};
    segue_stream_push(stream, &scores);
    EXPECT(!segue_stream_read(stream, &reading));
    segue_stream_finish(stream, NULL);
    segue_stream_segment segment;
    for (size_t count = 1; count > 0;) {
        EXPECT(!segue_stream_take(stream, &segment, 1, &count));
        EXPECT(!count || (segment.begin < segment.end && segment.end <= reading.length &&
                          segment.label < reading.labels));
    }
    resave_stream(context, stream);
}

static void read_stream(fuzz_input input)
{
    segue_context *context = open_context();
    uint8_t *data = with_checksum(input);
    segue_stream *stream;
    if (ACCEPTS(segue_stream_restore(context, data, input.bytes, &stream)))
        use_stream(context, stream);
    segue_stream_destroy(stream);
    segue_context_destroy(context);
    free(data);
}

static void read_pal_state(fuzz_input input)
{
    segue_context *context = open_context();
    uint8_t *data = with_checksum(input);
    segue_pal_state *state;
    size_t bytes;
    /* A small file may rightly ask for deep stacks. */
    segue_status status = segue_pal_state_restore(context, data, input.bytes, 0, &state);
    if (status != SEGUE_OUT_OF_MEMORY && ACCEPTS(status))
        EXPECT(!segue_pal_state_save(state, data, input.bytes, &bytes));
    segue_pal_state_destroy(state);
    segue_context_destroy(context);
    free(data);
}

fuzz_target *library_target(const char *name)
{
    static const struct {
        const char *name;
        fuzz_target *read;
    } TARGETS[] = {
        {"cascade", read_cascade},         {"checkpoint", read_checkpoint},
        {"device_name", read_device_name}, {"exit_policy", read_exit_policy},
        {"hysteresis", read_hysteresis},   {"insertion", read_insertion},
        {"multi_exit", read_multi_exit},   {"npy", read_npy},
        {"pal_state", read_pal_state},     {"pretrained", read_pretrained},
        {"segmenter", read_segmenter},     {"stream", read_stream},
        {"weights", read_weights},
    };
    for (size_t i = 0; i < COUNT_OF(TARGETS); i++)
        if (strcmp(TARGETS[i].name, name) == 0)
            return TARGETS[i].read;
    return NULL;
}
