#include "bench.h"

#include "device.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MIN_REPEATS = 3, MAX_REPEATS = 5000 };

void bench_parse(struct bench *bench, const struct invocation *call,
                 const struct command_option *own, size_t own_count)
{
    *bench = (struct bench){.budget_ms = 300};
    const struct command_option shared[] = {
        {"budget", "MS", "how long to repeat each operation (default: 300)",
         .number = &bench->budget_ms},
        device_option(&bench->device),
        seed_option(&bench->seed),
        json_option(&bench->json),
    };
    parse_joined_arguments(call, own, own_count, shared, COUNT_OF(shared));
}

void bench_open(struct bench *bench, segue_context_params params)
{
    params.device = bench->device;
    bench->context = open_device_with(params);
    bench->rows = json_array();
}

void bench_open_host(struct bench *bench)
{
    bench->rows = json_array();
}

static const segue_device_info *device_of(const struct bench *bench)
{
    static const segue_device_info HOST = {
        .id = "host", .name = "one core", .kind = SEGUE_DEVICE_CPU};
    return bench->context ? segue_context_device(bench->context) : &HOST;
}

bool bench_is_on_cpu(const struct bench *bench)
{
    return device_of(bench)->kind == SEGUE_DEVICE_CPU;
}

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

void bench_each_shape(const struct bench *bench, struct shape_list shapes,
                      void (*time_shape)(void *user, const struct sample_shape *shape), void *user)
{
    for (size_t i = 0; i < shapes.count; i++)
        if (shapes.items[i].audience & (bench_is_on_cpu(bench) ? ON_CPU : ON_GPU))
            time_shape(user, &shapes.items[i]);
    free(shapes.items);
}

unsigned choose_some(const char *option, struct text_list given, const char *const *names,
                     size_t count, unsigned by_default)
{
    unsigned chosen = 0;
    for (size_t i = 0; i < given.count; i++)
        chosen |= 1U << find_choice(option, given.items[i], names, count);
    return chosen ? chosen : by_default;
}

double bench_time_once(const struct bench *bench, struct timed_call call)
{
    double begin = now_ms();
    check(bench->context, call.queue(call.user));
    if (bench->context)
        check(bench->context, segue_wait(bench->context));
    return now_ms() - begin;
}

static int compare_times(const void *first, const void *second)
{
    double one = *(const double *)first, other = *(const double *)second;
    return (one > other) - (one < other);
}

struct timing bench_repeat(const struct bench *bench, struct timed_call call, double first_ms)
{
    /* A GPU slows its clock while kernels are being built, and takes a while to speed up again. */
    double budget_ms = (double)bench->budget_ms;
    double warm_up_ms = budget_ms > 0 ? fmax(budget_ms / 3, fmin(first_ms / 3, 600)) : 0;
    for (double warmed = 0; warmed < warm_up_ms;)
        warmed += bench_time_once(bench, call);

    double times[MAX_REPEATS], spent = 0;
    int count = 0;
    for (; count < MIN_REPEATS || (count < MAX_REPEATS && spent < budget_ms); count++)
        spent += times[count] = bench_time_once(bench, call);
    qsort(times, (size_t)count, sizeof *times, compare_times);
    return (struct timing){(times[(count - 1) / 2] + times[count / 2]) / 2, first_ms, count};
}

void bench_add_row(struct bench *bench, const char *op, const char *name, segue_shape sizes,
                   struct timing timing, json_t *more)
{
    const segue_device_info *device = device_of(bench);
    json_t *row =
        json_pack("{ss so ss sf ss? ss sf si}", "op", op, "shape", sizes_as_json(sizes), "device",
                  device->id, "ms", timing.median_ms, "name", name, "device_name", device->name,
                  "first_ms", timing.first_ms, "repeats", timing.repeats);
    json_object_update(row, more);
    json_decref(more);
    json_array_append_new(bench->rows, row);
}

static void print_cell(const json_t *row, struct column column)
{
    const json_t *value = json_object_get(row, column.key);
    if (!value)
        printf(" %11s", "-");
    else if (json_is_string(value))
        printf(" %11s", json_string_value(value));
    else if (column.unit > 0)
        printf(" %11.3f", json_number_value(value) / column.unit);
    else
        printf(" %11.0f", json_number_value(value));
}

static void print_table(const struct bench *bench, const char *axes, const struct column *own,
                        size_t own_count)
{
    static const struct column SHARED[] = {
        {"op", "op", 0},
        {"ms", "median ms", 1},
        {"repeats", "repeats", 0},
        {"first_ms", "first ms", 0},
    };
    size_t shared_count = COUNT_OF(SHARED), count = shared_count + own_count;
    const segue_device_info *device = device_of(bench);
    printf("%s, %s\n%-8s %-19s", device->id, device->name, "shape", axes);
    for (size_t i = 0; i < count; i++)
        printf(" %11s", (i < shared_count ? SHARED[i] : own[i - shared_count]).title);
    putchar('\n');
    for (size_t r = 0; r < json_array_size(bench->rows); r++) {
        const json_t *row = json_array_get(bench->rows, r);
        const char *name = json_string_value(json_object_get(row, "name"));
        char *sizes = json_dumps(json_object_get(row, "shape"), JSON_COMPACT | JSON_EMBED);
        printf("%-8s %-19s", name ? name : "-", sizes ? sizes : "");
        free(sizes);
        for (size_t i = 0; i < count; i++)
            print_cell(row, i < shared_count ? SHARED[i] : own[i - shared_count]);
        putchar('\n');
    }
}

void bench_finish(struct bench *bench, const char *axes, const struct column *columns, size_t count)
{
    if (bench->json) {
        print_json(bench->rows);
    } else {
        print_table(bench, axes, columns, count);
        json_decref(bench->rows);
    }
    segue_context_destroy(bench->context);
}
