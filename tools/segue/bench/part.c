#include "part.h"

#include "arrays.h"
#include "device.h"
#include "text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MIN_REPEATS = 3, MAX_REPEATS = 5000 };

void bench_parse(struct bench *bench, const struct invocation *call,
                 const struct command_option *own, size_t own_count)
{
    *bench = (struct bench){.part = call->argv[0], .budget_ms = 300};
    const struct command_option shared[] = {
        {"budget", "MS", "how long to repeat each operation (default: 300)",
         .number = &bench->budget_ms},
        device_option(&bench->device),
        seed_option(&bench->seed),
        RESULTS_OPTIONS(bench->results),
    };
    parse_joined_arguments(call, own, own_count, shared, COUNT_OF(shared));
    for (size_t i = 0; i < own_count; i++)
        if (own[i].flag && *own[i].flag)
            bench_note_option(bench, own[i].name);
}

void bench_note_option(struct bench *bench, const char *option)
{
    char *before = bench->options;
    bench->options = before ? format_text("%s %s", before, option) : format_text("%s", option);
    free(before);
}

void bench_note_number(struct bench *bench, const char *option, uint64_t value, uint64_t usual)
{
    char *text = format_text("%s=%" PRIu64, option, value);
    if (value != usual)
        bench_note_option(bench, text);
    free(text);
}

void bench_open(struct bench *bench, segue_context_params params)
{
    bench_open_host(bench);
    params.device = bench->device;
    bench->context = open_device_with(params);
}

void bench_open_host(struct bench *bench)
{
    results_begin(&bench->results, bench->part);
}

static const segue_device_info *device_of(const struct bench *bench)
{
    return bench->context ? segue_context_device(bench->context) : &HOST_DEVICE;
}

bool bench_is_on_cpu(const struct bench *bench)
{
    return device_of(bench)->kind == SEGUE_DEVICE_CPU;
}

void bench_each_shape(const struct bench *bench, struct shape_list shapes,
                      void (*time_shape)(void *user, const struct sample_shape *shape), void *user)
{
    for (size_t i = 0; i < shapes.count; i++)
        if (shapes.items[i].audience & (bench_is_on_cpu(bench) ? ON_CPU : ON_GPU))
            time_shape(user, &shapes.items[i]);
    free(shapes.items);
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
    double warm_up_ms = fmax(budget_ms / 3, fmin(first_ms / 3, 2 * budget_ms));
    for (double warmed = 0; warmed < warm_up_ms;)
        warmed += bench_time_once(bench, call);

    double times[MAX_REPEATS], spent = 0;
    int count = 0;
    for (; count < MIN_REPEATS || (count < MAX_REPEATS && spent < budget_ms); count++)
        spent += times[count] = bench_time_once(bench, call);
    qsort(times, (size_t)count, sizeof *times, compare_times);
    double median = (times[(count - 1) / 2] + times[count / 2]) / 2;
    double between_quartiles = times[count - 1 - count / 4] - times[count / 4];
    return (struct timing){median, first_ms, count, median > 0 ? between_quartiles / median : 0};
}

struct timing bench_time(const struct bench *bench, struct timed_call call)
{
    return bench_repeat(bench, call, bench_time_once(bench, call));
}

void bench_add_row(struct bench *bench, const char *op, const char *name, segue_shape sizes,
                   struct timing timing, json_t *more)
{
    json_t *row =
        json_pack("{ss so sf ss ss? ss* sf si sf}", "op", op, "shape", sizes_as_json(sizes), "ms",
                  timing.median_ms, "part", bench->part, "name", name, "options", bench->options,
                  "first_ms", timing.first_ms, "repeats", timing.repeats, "spread", timing.spread);
    json_object_update_new(row, device_members(device_of(bench)));
    json_object_update_new(row, more);
    run_add_row(&bench->results.run, row);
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
    for (size_t r = 0; r < json_array_size(bench->results.run.rows); r++) {
        const json_t *row = json_array_get(bench->results.run.rows, r);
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
    results_publish(&bench->results);
    if (bench->results.json || bench->results.compare)
        results_print(&bench->results);
    else
        print_table(bench, axes, columns, count);
    results_end(&bench->results);
    free(bench->options);
    segue_context_destroy(bench->context);
}
