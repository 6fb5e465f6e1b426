/* Tensors, recordings and the file formats. */
#include "steps.h"

#include <string.h>

void tour_tensors(tour *at)
{
    segue_tensor *whole = tour_output(at, SEGUE_FLOAT32, SEGUE_SHAPE(4, 3)), *row = NULL;
    DO(segue_tensor_view(whole, 3, SEGUE_SHAPE(3), &row));
    const float values[] = {1, 2, 3};
    DO(segue_tensor_write(row, values, sizeof values));
    DO(segue_submit(at->context));
    segue_tensor_destroy(row);
    segue_tensor *large = NULL;
    DO(segue_tensor_create(at->context, SEGUE_INT32, SEGUE_SHAPE(1 << 20), NULL, &large));
    segue_tensor_destroy(large);
    DO(segue_context_trim(at->context));
    DO(segue_wait(at->context));
    tour_read_outputs(at);
}

static segue_status record(tour *at, const segue_durations *durations, segue_tensor *duration,
                           segue_tensor *tail, segue_recording **recording)
{
    segue_status status = segue_recording_begin(at->context);
    if (status != SEGUE_OK)
        return status;
    segue_durations_table(at->context, durations, duration, tail);
    return segue_recording_end(at->context, recording);
}

void tour_recording(tour *at)
{
    segue_tensor *log_mean = tour_floats(at, SEGUE_SHAPE(3));
    segue_tensor *duration = tour_output(at, SEGUE_FLOAT32, SEGUE_SHAPE(4, 3));
    segue_tensor *tail = tour_output(at, SEGUE_FLOAT32, SEGUE_SHAPE(3));
    segue_recording *recording = NULL;
    DO(record(at, &(segue_durations){.log_mean = log_mean}, duration, tail, &recording));
    /* More submissions than can be in flight. */
    for (int i = 0; i < 10; i++) {
        const float means[] = {(float)i, 1, 2};
        DO(segue_tensor_write(log_mean, means, sizeof means));
        DO(segue_recording_replay(recording));
        DO(segue_submit(at->context));
    }
    segue_recording_destroy(recording);
    tour_read_outputs(at);
}

void tour_npy(tour *at)
{
    const int32_t stored[] = {1, 2, 3, 4, 5, 6};
    char file[SEGUE_NPY_HEADER_BYTES + sizeof stored];
    size_t header = segue_npy_header(SEGUE_INT32, SEGUE_SHAPE(2, 3), file);
    memcpy(file + header, stored, sizeof stored);
    segue_npy array;
    float values[COUNT_OF(stored)];
    DO(segue_npy_parse(file, header + sizeof stored, &array, &at->error));
    DO(segue_npy_convert(&array, 0, COUNT_OF(values), SEGUE_FLOAT32, values, &at->error));
    DIGEST(values);
}

void tour_weights_file(tour *at)
{
    tour_file file = tour_file_named(at, "weights.safetensors");
    segue_weights *saved = NULL, *loaded = NULL;
    segue_note *notes = NULL;
    DO(segue_weights_create(at->context, 1, &saved));
    DO(segue_weights_write(saved, "a", SEGUE_SHAPE(2, 2), (const float[]){1, 2, 3, 4}));
    DO(segue_weights_write(saved, "b", SEGUE_SHAPE(1), (const float[]){5}));
    DO(segue_weights_save(saved, file.path, (const segue_note[]){{"key", "value"}, {0}}));
    DO(segue_weights_create(at->context, 2, &loaded));
    DO(segue_weights_load(loaded, file.path, &notes));
    tour_digest_weights(at, loaded);
    const char *value = segue_notes_find(notes, "key");
    tour_digest(at, value, value ? strlen(value) : 0);
    segue_notes_destroy(notes);
    segue_weights_destroy(loaded);
    segue_weights_destroy(saved);
}
