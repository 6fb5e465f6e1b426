/* Running sums, of numbers and in the log domain. */
#include "../allocate.h"
#include "harness.h"

#include <math.h>
#include <segue/nn.h>

typedef struct scan {
    bool logs, reversed;
} scan;

static segue_value *build(segue_graph *graph, segue_value *const *x, const void *settings)
{
    const scan *how = settings;
    return (how->logs ? segue_nn_running_log_sum : segue_nn_running_sum)(graph, x[0],
                                                                         how->reversed);
}

static void reference(const test_data *data, double *y)
{
    const scan *how = data->settings;
    const int64_t width = data->shapes[0].size[1];
    for (int64_t row = 0; row < data->shapes[0].size[0]; row++) {
        long double total = 0;
        double largest = -INFINITY; /* with logs, the total is in units of its exponential */
        for (int64_t i = 0; i < width; i++) {
            int64_t at = row * width + (how->reversed ? width - 1 - i : i);
            double x = data->arrays[0][at];
            if (!how->logs) {
                total += x;
            } else if (x > largest) {
                total = total * exp(largest - x) + 1;
                largest = x;
            } else if (x > -INFINITY) {
                total += exp(x - largest);
            }
            y[at] = how->logs ? largest + log((double)total) : (double)total;
        }
    }
}

static void check_values(segue_context *context, scan how, segue_shape shape, const float *x)
{
    const char *const names[2][2] = {{"running_sum", "reversed running_sum"},
                                     {"running_log_sum", "reversed running_log_sum"}};
    check_case(context, &(test_case){names[how.logs][how.reversed], INPUTS({shape, .values = x}),
                                     .build = build, .reference = reference, .settings = &how,
                                     .unaligned = shape.size[0] == 5,
                                     .tolerance = shape.size[1] > 10000 ? 4e-4 : 0,
                                     .seed = (uint64_t)shape.size[1]});
}

/* With logs, rows take turns at being normal, a third -inf, -inf but for the middle, and all -inf.
 */
static void check_rows(segue_context *context, int64_t rows, int64_t width)
{
    float *x = allocate(rows * width, sizeof *x);
    uint64_t random = width;
    for (int logs = 0; logs < 2; logs++) {
        for (int64_t i = 0; i < rows * width; i++) {
            bool is_out[] = {false, random_chance(&random, 0.33), i % width != width / 2, true};
            x[i] = logs && is_out[i / width % 4] ? -INFINITY : (float)(2 * random_normal(&random));
        }
        for (int reversed = 0; reversed < 2; reversed++)
            check_values(context, (scan){logs, reversed}, SEGUE_SHAPE(rows, width), x);
    }
    free(x);
}

DEVICE_TEST(running, shapes)
{
    const int64_t shapes[][2] = {{0, 3},  {3, 0},   {4, 1},    {8, 5},   {301, 10},
                                 {5, 64}, {9, 131}, {4, 1025}, {4, 9001}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        check_rows(context, shapes[i][0], shapes[i][1]);
}

DEVICE_TEST(running, random_shapes)
{
    for (uint64_t random = 0, i = 0; i < 8; i++) {
        int64_t rows = random_between(&random, 1, 9);
        check_rows(context, rows, random_between(&random, 1, 700));
    }
}

/* One scale for a whole row would lose its smaller end. */
DEVICE_TEST(running, logs_far_apart)
{
    enum { WIDTH = 70 };
    float x[2][WIDTH];
    for (int i = 0; i < WIDTH; i++) {
        int stair = i / 2;
        x[0][i] = (float)(stair - 17) * 12 + (float)(i % 2);
        x[1][i] = -x[0][i];
    }
    for (int reversed = 0; reversed < 2; reversed++)
        check_values(context, (scan){true, reversed}, SEGUE_SHAPE(2, WIDTH), x[0]);
}

LIMITED_DEVICE_TEST(checked, running, FLOOR_LIMITS)
{
    check_rows(context, 5, 37);
    check_rows(context, 2, 1027);
}

LIMITED_DEVICE_TEST(slow_running, the_widest_rows, FLOOR_LIMITS)
{
    check_rows(context, 2, SEGUE_NN_MAX_TEAM_WIDTH);
}

DEVICE_TEST(slow_running, more_rows_than_workgroups_on_an_axis)
{
    check_rows(context, 66000, 5);
}
