#include "paths.h"

#include "crf_unpack_paths.kernel.h"
#include "src/semicrf/pieces.h"

#include <inttypes.h>

uint32_t segue_crf_check_paths(crf_problem *problem, const segue_semicrf_paths *paths,
                               const char *name, int64_t limit)
{
    segue_work *work = &problem->work;
    segue_require(work, paths, name);
    if (!paths)
        return 0;
    if (paths->count < 1)
        segue_work_fail(work, SEGUE_BAD_ARGUMENT, "count is %" PRId64 "; expected 1 or more",
                        paths->count);
    uint32_t count = segue_check_size(work, paths->count, "count", limit);

    bool single = paths->scores && segue_tensor_dtype(paths->scores) == SEGUE_FLOAT32;
    segue_crf_check(problem, paths->scores, "scores", SEGUE_OUTPUT,
                    single ? SEGUE_FLOAT32 : SEGUE_FLOAT64, SEGUE_SHAPE(count, problem->sequences));
    segue_shape shape = problem->packed ? SEGUE_SHAPE(count, problem->rows)
                                        : SEGUE_SHAPE(count, problem->sequences, problem->stride);
    unsigned use = SEGUE_OUTPUT | SEGUE_MAY_BE_HOSTED;
    segue_crf_check(problem, paths->labels, "labels", use, SEGUE_INT32, shape);
    segue_crf_check(problem, paths->boundaries, "boundaries", use, SEGUE_INT32, shape);
    return crf_ok(problem) ? count : 0;
}

static uint64_t rows_in(crf_window window)
{
    return window.last - window.first;
}

/* Unpacks `count` paths, from the `first` of `rows` on, to `stride` words apart. */
static void unpack(crf_problem *problem, crf_path_rows rows, uint64_t first, uint64_t count,
                   segue_span to, uint32_t stride, bool labels)
{
    uint64_t each = rows_in(rows.window), words = count * each;
    launch_crf_unpack_paths(
        &problem->work,
        segue_crf_strided_grid(problem, divide_up(words, 16), 16 * 2 * sizeof(uint32_t)),
        &(crf_unpack_paths_launch){
            .trails = segue_span_slice(rows.words, 4 * first * each, 4 * words),
            .unpacked = segue_span_slice(to, 0, 4 * ((count - 1) * stride + each)),
            .word_count = words,
            .window_rows = each,
            .stride = stride,
            .wants_labels = labels,
        });
}

static uint64_t first_element(const crf_problem *problem, crf_path_rows rows, uint64_t path)
{
    return (rows.first + path) * problem->rows + rows.window.first;
}

static void write_to_device(crf_problem *problem, crf_path_rows rows, segue_span output,
                            bool labels)
{
    uint64_t bound_words = problem->work.device->limits.binding_bytes / 4;
    uint64_t step = (bound_words - rows_in(rows.window)) / problem->rows + 1;
    for (uint64_t path = 0; path < rows.count; path += step)
        unpack(problem, rows, path, least(step, rows.count - path),
               segue_span_slice(output, 4 * first_element(problem, rows, path), output.bytes),
               problem->rows, labels);
}

static void write_to_host(crf_problem *problem, crf_path_rows rows, segue_tensor *output,
                          segue_span staging, bool labels)
{
    uint64_t each = rows_in(rows.window);
    unpack(problem, rows, 0, rows.count, staging, each, labels);
    uint64_t step = each == problem->rows ? rows.count : 1; /* paths that are contiguous */
    for (uint64_t path = 0; path < rows.count; path += step)
        segue_work_download(&problem->work, output, labels ? "labels" : "boundaries",
                            (int64_t)first_element(problem, rows, path),
                            segue_span_slice(staging, 4 * path * each, 4 * step * each));
}

void segue_crf_write_paths(crf_problem *problem, const segue_semicrf_paths *paths,
                           crf_path_rows rows, segue_span staging)
{
    segue_tensor *outputs[] = {paths->labels, paths->boundaries};
    for (size_t i = 0; i < COUNT_OF(outputs); ++i) {
        if (segue_tensor_is_hosted(outputs[i]))
            write_to_host(problem, rows, outputs[i], staging, i == 0);
        else if (outputs[i])
            write_to_device(problem, rows, segue_tensor_span(outputs[i]), i == 0);
    }
}
