#include "src/nn/weights_file.h"

#include "src/core/error.h"
#include "src/nn/weights.h"

#include <math.h>
#include <segue/weights_file.h>
#include <stdlib.h>
#include <string.h>

static const segue_file_format FORMAT = {"weights", 1};

segue_status segue_weights_check_fit(const segue_weights *weights, const char *name,
                                     segue_shape shape)
{
    segue_shape held;
    if (!segue_weights_find(weights, name, &held) || segue_shapes_equal(held, shape))
        return SEGUE_OK;
    return segue_error_set(segue_context_message(weights->context), SEGUE_BAD_ARGUMENT,
                           "parameter %s has shape %s in the file, but %s in the weights", name,
                           segue_shape_format(shape).text, segue_shape_format(held).text);
}

static segue_status read_parameter(void *user, size_t index, void *values, size_t bytes,
                                   segue_error *error)
{
    (void)error; /* it is the context's */
    return segue_weights_read(user, segue_weights_name(user, index), values, bytes);
}

segue_status segue_weights_save_as(segue_weights *weights, const char *path,
                                   segue_file_format format, const segue_note *notes,
                                   const segue_note *own_notes)
{
    segue_error *error = segue_context_message(weights->context);
    if (!path)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "path is NULL");
    segue_to_store *tensors = calloc(weights->count + 1, sizeof *tensors);
    if (!tensors)
        return segue_error_no_host_memory(error);
    for (size_t i = 0; i < weights->count; i++)
        tensors[i] = (segue_to_store){weights->parameters[i].name, SEGUE_FLOAT32,
                                      weights->parameters[i].shape};
    segue_safetensors_contents contents = {
        .format = format,
        .notes = notes,
        .own_notes = own_notes,
        .tensors = tensors,
        .count = weights->count,
        .fill = read_parameter,
        .user = weights,
    };
    segue_status status = segue_safetensors_write(path, &contents, error);
    free(tensors);
    return status;
}

segue_status segue_weights_save(segue_weights *weights, const char *path, const segue_note *notes)
{
    return weights ? segue_weights_save_as(weights, path, FORMAT, notes, NULL) : SEGUE_BAD_ARGUMENT;
}

static segue_status check_file(const segue_weights *weights, const segue_safetensors *file,
                               const char *path, segue_error *error)
{
    for (size_t i = 0; i < segue_safetensors_count(file); i++) {
        const segue_stored *tensor = segue_safetensors_at(file, i);
        if (strcmp(tensor->type, "F32") != 0)
            return segue_error_set(error, SEGUE_BAD_FILE, "%s: tensor %s has type %s; expected F32",
                                   path, tensor->name, tensor->type);
        SEGUE_TRY(segue_weights_check_fit(weights, tensor->name, tensor->shape));
    }
    return SEGUE_OK;
}

static segue_status write_parameter(segue_weights *weights, const segue_stored *tensor,
                                    segue_error *error)
{
    float *aligned = malloc(tensor->bytes + sizeof *aligned);
    if (!aligned)
        return segue_error_no_host_memory(error);
    memcpy(aligned, tensor->data, tensor->bytes);
    segue_status status = segue_weights_write(weights, tensor->name, tensor->shape, aligned);
    free(aligned);
    return status;
}

segue_status segue_weights_read_file(const segue_safetensors *file, const char *path, void *weights,
                                     segue_error *error)
{
    SEGUE_TRY(check_file(weights, file, path, error));
    for (size_t i = 0; i < segue_safetensors_count(file); i++)
        SEGUE_TRY(write_parameter(weights, segue_safetensors_at(file, i), error));
    return SEGUE_OK;
}

segue_status segue_weights_refuse_nan(const segue_safetensors *file, const char *path,
                                      segue_error *error)
{
    const segue_stored *tensor;
    for (size_t index = 0; (tensor = segue_safetensors_at(file, index)); index++) {
        bool has_nan = false;
        for (size_t at = 0; at < tensor->bytes; at += sizeof(float)) {
            float value;
            memcpy(&value, tensor->data + at, sizeof value);
            has_nan |= isnan(value) != 0;
        }
        if (has_nan)
            return segue_error_set(error, SEGUE_BAD_FILE, "%s is damaged: tensor %s holds NaN",
                                   path, tensor->name);
    }
    return SEGUE_OK;
}

segue_status segue_weights_load(segue_weights *weights, const char *path, segue_note **notes)
{
    if (notes)
        *notes = NULL;
    if (!weights)
        return SEGUE_BAD_ARGUMENT;
    return segue_safetensors_load(path, FORMAT, segue_weights_read_file, weights, notes,
                                  segue_context_message(weights->context));
}
