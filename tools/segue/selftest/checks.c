#include "checks.h"

#include "arrays.h"
#include "device.h"
#include "random.h"
#include "text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void add_check(struct check_list *list, struct check check)
{
    char *title = format_text("%s %s", check.group, check.name);
    if (strstr(title, list->only)) {
        list->items = make_room(list->items, list->count + 1, &list->capacity, sizeof check);
        list->items[list->count++] = check;
    }
    free(title);
}

void compare_number(struct trial *trial, const char *array, int64_t index, double found,
                    double expected, double tolerance)
{
    double error = found == expected ? 0 : fabs(found - expected) / tolerance;
    if (isnan(error))
        error = INFINITY;
    if (!trial->worst.array || error > trial->worst.error)
        trial->worst = (struct comparison){array, index, found, expected, tolerance, error};
}

void compare_frequency(struct trial *trial, const char *array, int64_t index, int64_t count,
                       int64_t draws, double probability)
{
    /* Six deviations, and a margin for rare events, which chance passes once in 10^8 times. */
    double expected = (double)draws * probability;
    compare_number(trial, array, index, (double)count, expected,
                   6 * sqrt(expected * fabs(1 - probability)) + 6);
}

double *download_numbers(const struct trial *trial, const segue_tensor *tensor)
{
    void *data = download(trial->context, tensor);
    segue_dtype dtype = segue_tensor_dtype(tensor);
    if (dtype == SEGUE_FLOAT64)
        return data;
    int64_t count = segue_shape_elements(segue_tensor_shape(tensor));
    double *numbers = allocate(count, sizeof *numbers);
    for (int64_t i = 0; i < count; i++)
        numbers[i] = dtype == SEGUE_INT32 ? (double)((int32_t *)data)[i] : ((float *)data)[i];
    free(data);
    return numbers;
}

void compare_tensor(struct trial *trial, const char *array, const segue_tensor *tensor,
                    const double *expected, double absolute, double relative)
{
    double *found = download_numbers(trial, tensor);
    int64_t count = segue_shape_elements(segue_tensor_shape(tensor));
    for (int64_t i = 0; i < count; i++)
        compare_number(trial, array, i, found[i], expected[i],
                       absolute + relative * fabs(expected[i]));
    free(found);
}

segue_tensor *draw_tensor(struct trial *trial, segue_shape shape, double deviation, double **copy)
{
    int64_t count = segue_shape_elements(shape);
    float *values = allocate(count, sizeof *values);
    *copy = allocate(count, sizeof **copy);
    for (int64_t i = 0; i < count; i++)
        (*copy)[i] = values[i] = (float)(deviation * random_normal(&trial->seed));
    segue_tensor *tensor = new_tensor(trial->context, SEGUE_FLOAT32, shape, values);
    free(values);
    return tensor;
}

double slope_in(double *input, double (*function)(const void *user), const void *user)
{
    const double step = 1e-6, middle = *input;
    *input = middle + step;
    double above = function(user);
    *input = middle - step;
    double below = function(user);
    *input = middle;
    return (above - below) / (2 * step);
}
