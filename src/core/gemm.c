#include "src/core/gemm.h"

#include "src/core/context.h"
#include "src/core/sizes.h"

#include <math.h>

/* Libraries index with 32-bit signed integers. */
static const uint64_t MAX_BYTES = (uint64_t)INT32_MAX * sizeof(float);

/* Of a slow GPU. */
static const double FLOPS_PER_UNIT = 2e10;

/* Libraries pad to tiles, so a product is cut between them. */
enum { TILE_ROWS = 128 };

segue_status segue_gemm_open(segue_context *context, segue_gemm_choice choice)
{
    const segue_gemm_library *library = context->device->backend->gemm;
    if (choice == SEGUE_GEMM_CLBLAST) {
        if (!library)
            return segue_error_set(&context->error, SEGUE_NO_DEVICE,
                                   "gemm is SEGUE_GEMM_CLBLAST, which needs an OpenCL device and a "
                                   "build with CLBlast; the device is %s",
                                   context->info.id);
        SEGUE_TRY(library->open(context->device));
        context->gemm = library;
    } else if (choice == SEGUE_GEMM_AUTO && library && library->is_preferred(context->device)) {
        if (library->open(context->device) == SEGUE_OK)
            context->gemm = library;
        else
            segue_context_log(context, "going on without CLBlast: %s", context->error.message);
        context->error = (segue_error){{0}};
    } else if (choice != SEGUE_GEMM_AUTO && choice != SEGUE_GEMM_OWN) {
        return segue_error_set(&context->error, SEGUE_BAD_ARGUMENT,
                               "gemm is %d; expected a segue_gemm_choice", (int)choice);
    }
    return SEGUE_OK;
}

static double seconds_per_row(const segue_work *work, const segue_plain_product *product)
{
    return 2.0 * (double)round_up(product->columns, TILE_ROWS) * (double)most(product->depth, 64) /
           (FLOPS_PER_UNIT * work->device->limits.compute_units);
}

/* The command for the rows from `first` on. */
static segue_gemm part_at(const segue_work *work, const segue_plain_product *product,
                          uint64_t first)
{
    uint64_t rows = (uint64_t)(work->launch_seconds / seconds_per_row(work, product));
    return (segue_gemm){
        .rows =
            (uint32_t)least(most(round_down(rows, TILE_ROWS), TILE_ROWS), product->rows - first),
        .columns = product->columns,
        .depth = product->depth,
        .left_pitch = product->left_transposed ? product->rows : product->depth,
        .left_transposed = product->left_transposed,
        .right_transposed = product->right_transposed,
    };
}

/* The first part is the largest. */
static uint64_t scratch_bytes(segue_work *work, const segue_plain_product *product)
{
    segue_context *context = work->context;
    uint64_t bytes = 0;
    if (work->status == SEGUE_OK)
        work->status =
            context->gemm->scratch_bytes(context->device, part_at(work, product, 0), &bytes);
    return bytes;
}

/* A block that shares its buffer lies near the start of it, which the margin allows for. */
static bool is_in_reach(segue_span span)
{
    return span.offset + span.bytes <= MAX_BYTES / 2;
}

/* A library's product is cut only between rows, and one workgroup goes through all its depth. */
static bool can_be_kept_short(const segue_work *work, const segue_plain_product *product)
{
    double tile_seconds = 2.0 * TILE_ROWS * TILE_ROWS * product->depth / FLOPS_PER_UNIT;
    return fmax(TILE_ROWS * seconds_per_row(work, product), tile_seconds) <=
           4 * work->launch_seconds;
}

bool segue_work_has_gemm(segue_work *work, const segue_plain_product *product)
{
    return work->context->gemm && product->rows && product->columns && product->depth &&
           is_in_reach(product->left) && is_in_reach(product->right) &&
           is_in_reach(product->result) && can_be_kept_short(work, product) &&
           scratch_bytes(work, product) <= least(MAX_BYTES, work->device->limits.buffer_bytes);
}

static segue_range from_element(segue_work *work, segue_span span, uint64_t element)
{
    return segue_work_use_span(work, segue_span_slice(span, element * sizeof(float), span.bytes));
}

void segue_work_gemm(segue_work *work, const segue_plain_product *product)
{
    segue_span scratch = segue_work_scratch(work, scratch_bytes(work, product), "a matrix product");
    if (segue_work_is_measured(work))
        return;
    segue_work_check_writable(work, product->result);
    segue_command command = {.kind = SEGUE_COMMAND_GEMM};
    for (uint64_t first = 0; first < product->rows && work->status == SEGUE_OK;
         first += command.gemm.rows) {
        command.gemm = part_at(work, product, first);
        command.ranges[0] = from_element(work, product->result, first * product->columns);
        command.ranges[1] = segue_work_use_span(work, scratch);
        command.ranges[2] = from_element(work, product->left,
                                         product->left_transposed ? first : first * product->depth);
        command.ranges[3] = segue_work_use_span(work, product->right);
        segue_work_add_command(work, &command,
                               (double)round_up(command.gemm.rows, TILE_ROWS) *
                                   seconds_per_row(work, product));
    }
}
