#include "src/nn/convert.h"

#include "nn_convert.kernel.h"
#include "src/core/sizes.h"
#include "src/nn/grids.h"

enum { MAX_PART = 1 << 24 };

/* `rows` rows of `width` elements, after `skipped` rows of `skipped_width`. */
typedef struct region {
    uint64_t skipped, skipped_width, rows, width;
} region;

static segue_span cut(segue_span span, region part, bool half)
{
    return segue_span_slice(span, part.skipped * nn_row_bytes(part.skipped_width, half),
                            part.rows * nn_row_bytes(part.width, half));
}

static void convert_part(segue_work *work, const nn_conversion *whole, region part)
{
    nn_convert_launch launch = {
        .from = cut(whole->from, part, whole->from_is_half),
        .slopes = cut(whole->slopes, part, whole->slopes_are_half),
        .addend = cut(whole->to.addend, part, false),
        .to_full = cut(whole->to.full, part, false),
        .to_half = cut(whole->to.half, part, true),
        .state = whole->state,
        .rows = (uint32_t)part.rows,
        .width = (uint32_t)part.width,
        .row_quads =
            (uint32_t)divide_up(whole->to.half.bytes ? HALF_PITCH(part.width) : part.width, 4),
        .is_scaled = whole->state.bytes != 0,
        .divides = whole->divides,
    };
    launch.from_form = nn_optional_form(launch.from, part.width, whole->from_is_half);
    launch.slopes_form = nn_optional_form(launch.slopes, part.width, whole->slopes_are_half);
    launch.addend_form = nn_optional_form(launch.addend, part.width, false);
    launch.full_form = nn_optional_form(launch.to_full, part.width, false);
    launch.half_form = nn_optional_form(launch.to_half, part.width, true);
    uint64_t quads = part.rows * launch.row_quads;
    launch_nn_convert(work, segue_nn_flat_grid(work, quads, 48 * quads), &launch);
}

void segue_nn_convert(segue_work *work, const nn_conversion *conversion)
{
    uint64_t rows = conversion->rows, width = conversion->width;
    uint64_t room = round_down(least(work->device->limits.binding_bytes / 4, MAX_PART), 8);
    bool has_half =
        conversion->from_is_half || conversion->slopes_are_half || conversion->to.half.bytes;
    if (has_half && width % 8) {
        uint64_t step = most(room / HALF_PITCH(width), 1);
        for (uint64_t row = 0; row < rows; row += step)
            convert_part(work, conversion, (region){row, width, least(step, rows - row), width});
        return;
    }
    /* Without padding, the matrix is one long row. */
    for (uint64_t done = 0; done < rows * width; done += room)
        convert_part(work, conversion, (region){1, done, 1, least(room, rows * width - done)});
}
