#include "shapes.h"

#include "arrays.h"
#include "report.h"

#include <string.h>

bool scan_sizes(const char *text, int count, segue_shape *sizes)
{
    sizes->rank = count;
    for (int i = 0; i < count; i++) {
        uint64_t number;
        if (!scan_number(&text, &number) || number == 0 || number > INT64_MAX ||
            *text++ != (i + 1 < count ? ',' : '\0'))
            return false;
        sizes->size[i] = (int64_t)number;
    }
    return true;
}

json_t *sizes_as_json(segue_shape sizes)
{
    json_t *list = json_array();
    for (int i = 0; i < sizes.rank; i++)
        json_array_append_new(list, json_integer(sizes.size[i]));
    return list;
}

static struct sample_shape parse_shape(const char *text, const char *axes,
                                       const struct sample_shape *samples, size_t sample_count)
{
    for (size_t i = 0; i < sample_count; i++)
        if (samples[i].name && strcmp(text, samples[i].name) == 0)
            return (struct sample_shape){samples[i].name, samples[i].sizes, ON_BOTH};
    struct sample_shape shape = {.audience = ON_BOTH};
    bool valid = scan_sizes(text, samples->sizes.rank, &shape.sizes);
    for (int axis = 0; valid && axis < shape.sizes.rank; axis++)
        valid = shape.sizes.size[axis] <= INT32_MAX;
    if (!valid)
        fail_usage("--shape is '%s'; expected %s, each from 1 to %d; see --help", text, axes,
                   INT32_MAX);
    return shape;
}

struct shape_list parse_shapes(struct text_list texts, const char *axes,
                               const struct sample_shape *samples, size_t sample_count)
{
    struct shape_list shapes = {.count = texts.count ? texts.count : sample_count};
    shapes.items = allocate((int64_t)shapes.count, sizeof *shapes.items);
    for (size_t i = 0; i < shapes.count; i++)
        shapes.items[i] =
            texts.count ? parse_shape(texts.items[i], axes, samples, sample_count) : samples[i];
    return shapes;
}
