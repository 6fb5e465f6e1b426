/* Checkpoints, as docs/training.md lays them out. Saving and loading walk one description. */
#include "src/core/error.h"
#include "src/io/safetensors.h"
#include "src/nn/graph.h"
#include "src/nn/training/trainer.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

_Static_assert(STATE_WORDS == TRAIN_SKIPPED && TRAIN_WORDS == 15, "version 1 holds these words");

static const segue_file_format FORMAT = {"checkpoint", 1};

/* Seed, precision, inputs and the end of the list. */
enum { MAX_OWN_NOTES = NN_SETTING_COUNT + 4, MAX_ENTRIES_OF_PARAMETER = 5 };

typedef enum entry_kind {
    ARRAY,
    HASH,     /* of a parameter that is not trained, which must already be the same */
    CHECKSUM, /* of all that comes before it; the last */
} entry_kind;

typedef struct source {
    entry_kind kind;
    segue_span span;
} source;

typedef struct checkpoint {
    segue_work work;
    segue_trainer *trainer;
    const char *path;
    segue_note notes[MAX_OWN_NOTES];
    segue_to_store *tensors;
    source *entries;
    size_t count;
    uint64_t checksum;
} checkpoint;

/* It lasts until the work ends. */
__attribute__((format(printf, 2, 3))) static const char *text_of(segue_work *work,
                                                                 const char *format, ...)
{
    va_list values;
    va_start(values, format);
    size_t bytes = (size_t)vsnprintf(NULL, 0, format, values) + 1;
    va_end(values);
    char *text = segue_work_host_scratch(work, bytes);
    if (!text)
        return "";
    va_start(values, format);
    vsnprintf(text, bytes, format, values);
    va_end(values);
    return text;
}

/* As "[8, 16] [8]; [4, 32] [4]" for two graphs. */
static const char *describe_inputs(segue_work *work, const segue_trainer *trainer)
{
    const char *text = "";
    for (size_t index = 0; index < trainer->graph_count; index++) {
        const segue_graph *graph = trainer->graphs[index].graph;
        const char *shapes = "";
        for (size_t at = 0; at < graph->node_count; at++) {
            const nn_node *node = graph->nodes[at];
            if (!node->operation && nn_source_of(node)->tensor)
                shapes = text_of(work, "%s%s%s", shapes, *shapes ? " " : "",
                                 segue_shape_format(node->shape).text);
        }
        text = text_of(work, "%s%s%s", text, index ? "; " : "", shapes);
    }
    return text;
}

/* With a decimal point, whatever the locale. */
static const char *describe_number(segue_work *work, double number)
{
    char text[64];
    snprintf(text, sizeof text, "%.10g", number);
    size_t whole = strspn(text, "0123456789");
    if (!text[whole] || text[whole] == 'e')
        return text_of(work, "%s", text);
    return text_of(work, "%.*s.%s", (int)whole, text, strpbrk(text + whole, "0123456789"));
}

static void describe_settings(checkpoint *point)
{
    segue_work *work = &point->work;
    const nn_optimizer *optimizer = &point->trainer->optimizer;
    const segue_graph_params *params = &optimizer->graph_params;
    segue_note *note = point->notes;
    for (nn_setting setting = 0; setting < NN_SETTING_COUNT; setting++)
        *note++ =
            (segue_note){text_of(work, SAFETENSORS_OWN_NOTES "%s", segue_setting_name(setting)),
                         describe_number(work, optimizer->settings.of[setting])};
    *note++ = (segue_note){SAFETENSORS_OWN_NOTES "seed", text_of(work, "%" PRIu64, params->seed)};
    *note++ = (segue_note){SAFETENSORS_OWN_NOTES "precision",
                           params->precision == SEGUE_MIXED ? "mixed" : "fp32"};
    *note = (segue_note){SAFETENSORS_OWN_NOTES "inputs", describe_inputs(work, point->trainer)};
}

static void add_entry(checkpoint *point, segue_to_store tensor, entry_kind kind, segue_span span)
{
    point->tensors[point->count] = tensor;
    point->entries[point->count++] = (source){kind, span};
}

static segue_span part_of(const segue_tensor *plane, const nn_parameter *parameter)
{
    return segue_span_slice(segue_tensor_span(plane), parameter->offset, parameter->bytes);
}

static void add_array(checkpoint *point, const char *role, const nn_parameter *parameter,
                      const segue_tensor *plane)
{
    const char *name = text_of(&point->work, "%s/%s", role, parameter->name);
    add_entry(point, (segue_to_store){name, SEGUE_FLOAT32, parameter->shape}, ARRAY,
              part_of(plane, parameter));
}

static void describe_parameter(checkpoint *point, size_t index)
{
    const nn_optimizer *optimizer = &point->trainer->optimizer;
    const nn_parameter *parameter = &optimizer->weights->parameters[index];
    size_t chunk = parameter->chunk;
    if (chunk == NN_NOWHERE)
        return;
    const segue_tensor *values = optimizer->weights->chunks[chunk].planes[NN_VALUES];
    if (!optimizer->is_trained[index]) {
        const char *name = text_of(&point->work, "fixed/%s", parameter->name);
        add_entry(point, (segue_to_store){name, SEGUE_INT32, SEGUE_SHAPE(2)}, HASH,
                  part_of(values, parameter));
        return;
    }
    add_array(point, "weights", parameter, values);
    add_array(point, "mean", parameter, optimizer->moments[chunk].means);
    add_array(point, "square", parameter, optimizer->moments[chunk].squares);
    if (optimizer->average)
        add_array(point, "average", parameter, optimizer->average->chunks[chunk].planes[NN_VALUES]);
    const char *name = text_of(&point->work, "masses/%s", parameter->name);
    add_entry(point, (segue_to_store){name, SEGUE_FLOAT32, SEGUE_SHAPE(MASS_WORDS)}, ARRAY,
              segue_span_slice(segue_tensor_span(optimizer->state), 4 * MASSES_AT(index),
                               4 * MASS_WORDS));
}

static checkpoint describe(segue_trainer *trainer, const char *path)
{
    const nn_optimizer *optimizer = &trainer->optimizer;
    checkpoint point = {segue_work_begin(trainer->context), trainer, .path = path};
    if (!path)
        segue_work_fail(&point.work, SEGUE_BAD_ARGUMENT, "path is NULL");
    size_t capacity = MAX_ENTRIES_OF_PARAMETER * optimizer->parameter_count + 2;
    point.tensors = segue_work_host_scratch(&point.work, capacity * sizeof *point.tensors);
    point.entries = segue_work_host_scratch(&point.work, capacity * sizeof *point.entries);
    if (point.work.status != SEGUE_OK)
        return point;
    describe_settings(&point);
    for (size_t index = 0; index < optimizer->parameter_count; index++)
        describe_parameter(&point, index);
    add_entry(&point, (segue_to_store){"state", SEGUE_INT32, SEGUE_SHAPE(TRAIN_WORDS)}, ARRAY,
              segue_span_slice(segue_tensor_span(optimizer->state), 0, 4 * TRAIN_WORDS));
    add_entry(&point, (segue_to_store){"checksum", SEGUE_INT32, SEGUE_SHAPE(2)}, CHECKSUM,
              (segue_span){0});
    return point;
}

/* The attribute keeps analysers off xxHash's path for NULL. */
__attribute__((nonnull)) static uint64_t hash_bytes(const void *data, size_t bytes, uint64_t seed)
{
    return XXH64(data, bytes, seed);
}

/* In a work of its own, which frees the copy. */
static uint64_t hash_span(segue_work *outer, segue_span span)
{
    segue_work work = segue_work_begin(outer->context);
    void *values = segue_work_host_scratch(&work, span.bytes);
    uint64_t hash = 0;
    if (values) {
        segue_work_read(&work, values, span);
        hash = hash_bytes(values, span.bytes, 0);
    }
    outer->status = segue_work_end(&work);
    return hash;
}

static bool are_finite(const float *values, size_t count)
{
    bool finite = true;
    for (size_t index = 0; index < count; index++)
        finite &= isfinite(values[index]) != 0;
    return finite;
}

static segue_status fill(void *user, size_t index, void *values, size_t bytes, segue_error *error)
{
    (void)error; /* it is the context's, which the work sets */
    checkpoint *point = user;
    segue_work *work = &point->work;
    source entry = point->entries[index];
    if (entry.kind == ARRAY) {
        segue_work_read(work, values, entry.span);
    } else {
        uint64_t hash = entry.kind == HASH ? hash_span(work, entry.span) : point->checksum;
        memcpy(values, &hash, sizeof hash);
    }
    if (point->tensors[index].dtype == SEGUE_FLOAT32 && !are_finite(values, bytes / sizeof(float)))
        segue_work_fail(work, SEGUE_BAD_VALUE,
                        "training diverged before step %" PRId64 ": %s is not finite",
                        point->trainer->step, point->tensors[index].name);
    point->checksum = hash_bytes(values, bytes, point->checksum);
    return work->status;
}

typedef segue_status writer(const char *path, const segue_safetensors_contents *contents,
                            segue_error *error);

static segue_status save_with(writer *write, segue_trainer *trainer, const char *path)
{
    checkpoint point = describe(trainer, path);
    if (point.work.status == SEGUE_OK) {
        segue_safetensors_contents contents = {
            FORMAT, trainer->settings, point.notes, point.tensors, point.count, fill, &point};
        point.work.status = write(path, &contents, trainer->error);
    }
    return segue_work_end(&point.work);
}

segue_status segue_trainer_save(segue_trainer *trainer, const char *path)
{
    SEGUE_TRY(segue_trainer_progress(trainer, &(segue_training_progress){0}));
    return save_with(segue_safetensors_write, trainer, path);
}

segue_status segue_trainer_try_saving(segue_trainer *trainer, const char *path)
{
    return save_with(segue_safetensors_try, trainer, path);
}

static bool holds_hash(const segue_stored *tensor, uint64_t hash)
{
    return tensor && tensor->bytes == sizeof hash && memcmp(tensor->data, &hash, sizeof hash) == 0;
}

static void check_sum(checkpoint *point, const segue_safetensors *file)
{
    const segue_stored *checksum = segue_safetensors_find(file, "checksum");
    for (size_t index = 0; index < segue_safetensors_count(file); index++) {
        const segue_stored *tensor = segue_safetensors_at(file, index);
        if (tensor != checksum)
            point->checksum = hash_bytes(tensor->data, tensor->bytes, point->checksum);
    }
    if (!holds_hash(checksum, point->checksum))
        segue_work_fail(&point->work, SEGUE_BAD_FILE, "%s is damaged: its checksum is wrong",
                        point->path);
}

static void compare_setting(checkpoint *point, const char *name, const char *stored,
                            const char *own)
{
    if (!stored || !own || strcmp(stored, own) != 0)
        segue_work_fail(&point->work, SEGUE_BAD_FILE,
                        "%s is from other settings: %s is %s there, and %s here", point->path, name,
                        stored ? stored : "not set", own ? own : "not set");
}

static void check_settings(checkpoint *point, const segue_safetensors *file)
{
    const segue_note *settings = point->trainer->settings;
    segue_note *stored = NULL;
    if (point->work.status == SEGUE_OK)
        point->work.status = segue_safetensors_copy_notes(file, &stored, point->trainer->error);
    for (const segue_note *note = stored; note && note->key; note++)
        compare_setting(point, note->key, note->value, segue_notes_find(settings, note->key));
    segue_notes_destroy(stored);
    for (const segue_note *note = settings; note->key; note++)
        compare_setting(point, note->key, segue_safetensors_note(file, note->key), note->value);
    for (const segue_note *note = point->notes; note->key; note++)
        compare_setting(point, note->key + strlen(SAFETENSORS_OWN_NOTES),
                        segue_safetensors_note(file, note->key), note->value);
}

static void refuse_model(checkpoint *point, const char *name, const char *difference)
{
    const char *slash = strchr(name, '/');
    segue_work_fail(&point->work, SEGUE_BAD_FILE, "%s is from another model: %s %s", point->path,
                    slash ? slash + 1 : name, difference);
}

static void check_entry(checkpoint *point, const segue_safetensors *file, size_t index)
{
    segue_work *work = &point->work;
    const segue_to_store *own = &point->tensors[index];
    const segue_stored *stored = segue_safetensors_find(file, own->name);
    source entry = point->entries[index];
    if (!stored)
        refuse_model(point, own->name,
                     entry.kind == HASH ? "is fixed here, but not there"
                                        : "is trained here, but not there");
    else if (!segue_shapes_equal(stored->shape, own->shape))
        refuse_model(point, own->name,
                     text_of(work, "has shape %s there, and %s here",
                             segue_shape_format(stored->shape).text,
                             segue_shape_format(own->shape).text));
    else if (strcmp(stored->type, own->dtype == SEGUE_FLOAT32 ? "F32" : "I32") != 0)
        segue_work_fail(work, SEGUE_BAD_FILE, "%s is damaged: tensor %s has type %s", point->path,
                        own->name, stored->type);
    else if (entry.kind == HASH && !holds_hash(stored, hash_span(work, entry.span)))
        refuse_model(point, own->name, "is not trained, and has other values there");
}

static void check_model(checkpoint *point, const segue_safetensors *file)
{
    for (size_t index = 0; index < point->count && point->work.status == SEGUE_OK; index++)
        check_entry(point, file, index);
    if (segue_safetensors_count(file) == point->count)
        return;
    for (size_t index = 0; index < segue_safetensors_count(file); index++) {
        const char *name = segue_safetensors_at(file, index)->name;
        size_t own = 0;
        while (own < point->count && strcmp(point->tensors[own].name, name) != 0)
            own++;
        if (own == point->count)
            refuse_model(point, name, "is there, but not here");
    }
}

static void restore(checkpoint *point, const segue_safetensors *file)
{
    segue_trainer *trainer = point->trainer;
    const nn_optimizer *optimizer = &trainer->optimizer;
    for (size_t index = 0; index < point->count; index++)
        if (point->entries[index].kind == ARRAY)
            segue_work_write(&point->work, point->entries[index].span,
                             segue_safetensors_find(file, point->tensors[index].name)->data);
    for (size_t chunk = 0; chunk < optimizer->chunk_count; chunk++) {
        segue_weights_refresh(&point->work, &optimizer->weights->chunks[chunk]);
        if (optimizer->average)
            segue_weights_refresh(&point->work, &optimizer->average->chunks[chunk]);
    }
    trainer->fault = (segue_error){""};
}

segue_status segue_trainer_load(segue_trainer *trainer, const char *path)
{
    SEGUE_TRY(segue_trainer_start(trainer));
    SEGUE_TRY(segue_wait(trainer->context));
    checkpoint point = describe(trainer, path);
    segue_safetensors *file = NULL;
    if (point.work.status == SEGUE_OK)
        point.work.status = segue_safetensors_open(path, &file, trainer->error);
    if (point.work.status == SEGUE_OK)
        point.work.status = segue_safetensors_check_format(file, FORMAT, trainer->error);
    if (point.work.status == SEGUE_OK) {
        check_sum(&point, file);
        check_settings(&point, file);
        check_model(&point, file);
    }
    if (point.work.status == SEGUE_OK)
        restore(&point, file);
    segue_safetensors_close(file);
    SEGUE_TRY(segue_work_end(&point.work));
    return segue_trainer_progress(trainer, &(segue_training_progress){0});
}
