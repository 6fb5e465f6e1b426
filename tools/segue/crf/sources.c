#include "sources.h"

#include "arrays.h"
#include "device.h"

#include <stdlib.h>
#include <string.h>

struct source {
    struct input input;
    segue_dtype dtype;
    /* Which rows are not padding; NULL if every element is to be converted. */
    const struct sequence *sequences;
    int64_t batch, row_elements;
    struct source *next;
};

static int64_t first_sequence_past(const struct source *source, int64_t row)
{
    int64_t low = 0, high = source->batch;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (source->sequences[middle].first_row + source->sequences[middle].length <= row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void convert_unpadded(const struct source *source, int64_t first, int64_t count, char *to)
{
    int64_t width = source->row_elements, last = first + count;
    size_t element_bytes = segue_dtype_bytes(source->dtype);
    memset(to, 0, (size_t)count * element_bytes);
    for (int64_t b = first_sequence_past(source, first / width); b < source->batch; b++) {
        struct sequence sequence = source->sequences[b];
        int64_t begin = sequence.first_row * width, end = begin + sequence.length * width;
        if (begin >= last)
            break;
        begin = begin > first ? begin : first;
        end = end < last ? end : last;
        input_convert(&source->input, begin, end - begin, source->dtype,
                      to + (size_t)(begin - first) * element_bytes);
    }
}

static segue_status read_range(void *user, int64_t first, int64_t count, void *to,
                               segue_error *error)
{
    (void)error;
    struct source *source = user;
    if (source->sequences)
        convert_unpadded(source, first, count, to);
    else
        input_convert(&source->input, first, count, source->dtype, to);
    input_check_unchanged(&source->input);
    mapping_touch(&source->input.file, (size_t)count * source->input.array.element_bytes);
    return SEGUE_OK;
}

static segue_status write_scratch(void *user, int64_t first, int64_t count, const void *from,
                                  segue_error *error)
{
    (void)error;
    struct mapping *file = &((struct source *)user)->input.file;
    size_t bytes = (size_t)count * sizeof(int32_t);
    memcpy((int32_t *)file->data + first, from, bytes);
    mapping_touch(file, bytes);
    return SEGUE_OK;
}

static segue_tensor *host(struct problem *problem, struct source source, bool writable)
{
    source.next = problem->sources;
    problem->sources = allocate(1, sizeof source);
    *problem->sources = source;
    return new_hosted_tensor(
        problem->context, source.dtype, source.input.array.shape,
        (segue_host_store){read_range, writable ? write_scratch : NULL, problem->sources});
}

/* An array of the wrong shape is never read by rows, and the library will refuse it. */
static struct source by_position(const struct problem *problem, struct input input,
                                 segue_dtype dtype)
{
    struct source source = {.input = input, .dtype = dtype, .batch = problem->batch};
    int64_t rows = segue_shape_elements(problem->rows);
    source.row_elements = rows ? segue_shape_elements(input.array.shape) / rows : 0;
    if (source.row_elements && !segue_npy_is_native(&input.array, dtype))
        source.sequences = problem->sequences;
    return source;
}

segue_tensor *host_input(struct problem *problem, struct input input, segue_dtype dtype)
{
    return host(problem, (struct source){.input = input, .dtype = dtype}, false);
}

segue_tensor *host_by_position(struct problem *problem, struct input input, segue_dtype dtype)
{
    return host(problem, by_position(problem, input, dtype), false);
}

segue_tensor *host_scratch(struct problem *problem, segue_shape shape, int32_t **values)
{
    struct mapping file = map_scratch((size_t)segue_shape_elements(shape) * sizeof **values);
    segue_npy array = {
        .shape = shape, .kind = SEGUE_NPY_SIGNED, .element_bytes = 4, .data = file.data};
    *values = file.data;
    return host(problem,
                (struct source){.input = {.array = array, .file = file}, .dtype = SEGUE_INT32},
                true);
}

segue_tensor *upload_by_position(const struct problem *problem, struct input input)
{
    struct source source = by_position(problem, input, SEGUE_FLOAT32);
    int64_t count = segue_shape_elements(input.array.shape);
    float *values = allocate(count, sizeof *values);
    read_range(&source, 0, count, values, NULL);
    segue_tensor *tensor = new_tensor(problem->context, SEGUE_FLOAT32, input.array.shape, values);
    free(values);
    input_close(&source.input);
    return tensor;
}

void sources_close(struct source *sources)
{
    while (sources) {
        struct source *first = sources;
        sources = first->next;
        input_close(&first->input);
        free(first);
    }
}
