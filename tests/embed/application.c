#include "application.h"

application *open_application(const segue_context *like)
{
    return is_opencl(like) ? &open_opencl_application(like)->base
                           : &open_vulkan_application(like)->base;
}

segue_tensor *wrap_words(application *app, size_t first, int64_t count)
{
    segue_tensor *tensor;
    require_ok(app->context, app->wrap(app, 4 * first, SEGUE_INT32, SEGUE_SHAPE(count), &tensor));
    return tensor;
}

void write_indices(application *app)
{
    int32_t words[WORDS];
    for (int32_t index = 0; index < WORDS; index++)
        words[index] = index;
    app->write(app, words);
}

void expect_changed(application *app, int32_t first, int32_t count, int32_t value, int32_t step)
{
    int32_t words[WORDS];
    app->read(app, words);
    for (int32_t index = 0; index < WORDS; index++) {
        bool changed = index >= first && index < first + count;
        int32_t expected = changed ? value + step * (index - first) : index;
        if (words[index] != expected)
            cr_assert_fail("%s: word %d is %d, not %d", device_id(app->context), index,
                           words[index], expected);
    }
}
