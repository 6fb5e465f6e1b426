/* segue bench: a few cases of every part, on every device. */
#include "arrays.h"
#include "child.h"
#include "device.h"
#include "report.h"
#include "results.h"
#include "text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum need { ANY_DEVICE, TENSOR_CORES, NO_DEVICE };

struct bench_case {
    const char *part, *arguments;
    enum need need;
    /* 0 for a case that all devices share. A larger one is for GPUs on which none of the part's
     * shared cases took longer than this, so that a call of it should take under a second. */
    double after_ms;
};

#define PAL_SIGNAL " --mode density --signal noise"

static const struct bench_case CASES[] = {
    {"semicrf", "--shape text", ANY_DEVICE, 0},
    {"semicrf", "--shape batch", ANY_DEVICE, 20},
    {"semicrf", "--shape genome", ANY_DEVICE, 5},
    {"stream", "--shape live --shape block", ANY_DEVICE, 0},
    {"durations", "--shape small --family negative-binomial", ANY_DEVICE, 0},
    {"segmenter", "--shape small", ANY_DEVICE, 0},
    {"segmenter", "--shape large", ANY_DEVICE, 15},
    {"gemm", "--shape 512,512,512 --precision fp32", ANY_DEVICE, 0},
    {"gemm", "--shape 4096,4096,4096 --precision fp32", ANY_DEVICE, 2},
    {"gemm", "--shape 4096,4096,4096 --precision mixed", TENSOR_CORES, 2},
    {"attention", "--shape 1,256,8,64 --precision fp32", ANY_DEVICE, 0},
    {"attention", "--shape 1,4096,8,64 --precision mixed", TENSOR_CORES, 4},
    {"transformer", "--shape tiny --precision fp32", ANY_DEVICE, 0},
    {"transformer", "--shape small --precision fp32", ANY_DEVICE, 10},
    {"transformer", "--shape bert-32 --precision mixed", TENSOR_CORES, 3},
    {"pal", "--shape small" PAL_SIGNAL, ANY_DEVICE, 0},
    {"pal", "--layer --shape small --precision fp32", ANY_DEVICE, 0},
    {"pal", "--shape layer" PAL_SIGNAL, ANY_DEVICE, 50},
    {"hysteresis", "--shape small", ANY_DEVICE, 0},
    {"insertion", "--shape tiny --precision fp32", ANY_DEVICE, 0},
    {"insertion", "--shape smi-64 --shape smi-256", TENSOR_CORES, 20},
    {"exit", "--shape 4,64,128,8 --precision fp32", ANY_DEVICE, 0},
    {"exit", "--shape small --precision mixed", TENSOR_CORES, 10},
    {"exit-policy", "--shape intents --rule confidence", ANY_DEVICE, 0},
    {"cascade", "--shape small", NO_DEVICE, 0},
};

struct suite {
    struct results results;
    uint64_t budget_ms, seed;
    double timeout_seconds;
    segue_device_info devices[MAX_RUN_DEVICES - 1]; /* the host is one more */
    size_t device_count;
};

static size_t list_parts(const char **names)
{
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        if (i == 0 || strcmp(CASES[i].part, CASES[i - 1].part) != 0)
            names[count++] = CASES[i].part;
    return count;
}

/* To be freed. */
static char *describe_parts(const char *const *names, size_t count)
{
    char *help =
        format_text("only that part; may be repeated. 'segue bench NAME' has more options. One of");
    for (size_t i = 0; i < count; i++) {
        char *before = help;
        help = format_text("%s%s %s", before, i ? "," : "", names[i]);
        free(before);
    }
    return help;
}

static void find_devices(struct suite *suite, const char *name)
{
    if (strcmp(name, "all") != 0) {
        segue_context *context = open_device(name);
        suite->devices[suite->device_count++] = *segue_context_device(context);
        segue_context_destroy(context);
        return;
    }
    size_t room = COUNT_OF(suite->devices), found;
    segue_error error;
    if (segue_list_devices(suite->devices, room, &found, &error) != SEGUE_OK)
        fail("%s", error.message);
    if (found == 0)
        note("no device found, so only the host's parts are timed");
    suite->device_count = found < room ? found : room;
}

/* Why the case is not worth trying, to be freed; or NULL. */
static char *find_obstacle(const struct bench_case *chosen, const segue_device_info *device,
                           double slowest_ms)
{
    if (chosen->after_ms > 0 && device->kind == SEGUE_DEVICE_CPU)
        return format_text("a CPU device runs only the small cases");
    if (chosen->need == TENSOR_CORES && device->limits.tensor_rows <= 1)
        return format_text("the device has no tensor cores");
    if (chosen->after_ms > 0 && slowest_ms > chosen->after_ms)
        return format_text("a smaller case %s", isinf(slowest_ms) ? "failed" : "was slow");
    return NULL;
}

static json_t *time_case(const struct suite *suite, const char *title, const char *id,
                         char **reason)
{
    note("timing %s on %s", title, id);
    char *line = format_text("bench %s --device %s --budget %" PRIu64 " --seed %" PRIu64 " --json",
                             title, id, suite->budget_ms, suite->seed);
    json_t *rows = run_child(line, suite->timeout_seconds, reason);
    free(line);
    return rows;
}

/* `slowest_ms` is that of the part's shared cases on the device, or infinite if one failed. */
static void run_case(struct suite *suite, const struct bench_case *chosen,
                     const segue_device_info *device, double *slowest_ms)
{
    struct run *run = &suite->results.run;
    char *title = format_text("%s %s", chosen->part, chosen->arguments);
    char *reason = find_obstacle(chosen, device, *slowest_ms);
    json_t *rows = reason ? NULL : time_case(suite, title, device->id, &reason), *row;
    double case_ms = rows ? 0 : INFINITY;
    size_t index;
    json_array_foreach (rows, index, row) {
        case_ms = fmax(case_ms, row_ms(row));
        run_add_row(run, json_incref(row));
    }
    if (chosen->after_ms == 0)
        *slowest_ms = fmax(*slowest_ms, case_ms);
    if (!rows) {
        note("not timed: %s on %s: %s", title, device->id, reason);
        run_add_skipped(run, title, device->id, reason);
    }
    json_decref(rows);
    free(reason);
    free(title);
}

static void run_part(struct suite *suite, const char *part)
{
    double slowest_ms[MAX_RUN_DEVICES] = {0};
    for (const struct bench_case *each = CASES; each < CASES + COUNT_OF(CASES); each++) {
        if (strcmp(each->part, part) != 0)
            continue;
        if (each->need == NO_DEVICE)
            run_case(suite, each, &HOST_DEVICE, slowest_ms);
        else
            for (size_t device = 0; device < suite->device_count; device++)
                run_case(suite, each, &suite->devices[device], &slowest_ms[device]);
    }
}

int run_bench(const struct invocation *call)
{
    struct suite suite = {.budget_ms = 100};
    struct text_list parts = {0};
    const char *preset = getenv("SEGUE_DEVICE"), *device = preset && *preset ? preset : "all";
    const char *timeout = NULL, *shown = NULL;
    const char *names[COUNT_OF(CASES)];
    size_t part_count = list_parts(names);
    char *part_help = describe_parts(names, part_count);
    const struct command_option options[] = {
        {"part", "NAME", part_help, .list = &parts},
        {"device", "NAME", "all, " DEVICE_NAMES " (default: $SEGUE_DEVICE, else all)",
         .text = &device},
        {"budget", "MS", "how long to repeat each operation (default: 100)",
         .number = &suite.budget_ms},
        {"timeout", "SECONDS", "give up on a case after that long (default: 300)",
         .text = &timeout},
        {"show", "FILE", "report a saved run instead of timing", .text = &shown},
        RESULTS_OPTIONS(suite.results),
        seed_option(&suite.seed),
    };
    parse_arguments(call, options, COUNT_OF(options));
    free(part_help);
    suite.timeout_seconds = parse_positive("timeout", timeout, 300);
    unsigned chosen = choose_some("part", parts, names, part_count, ~0U);
    if (shown && parts.count > 1)
        fail_usage("--show takes one --part at most");
    const char *only_part = parts.count == 1 ? parts.items[0] : NULL;
    if (shown)
        suite.results.run = run_read(shown, only_part);
    results_begin(&suite.results, only_part);
    if (!shown) {
        find_devices(&suite, device);
        for (size_t part = 0; part < part_count; part++)
            if (chosen >> part & 1)
                run_part(&suite, names[part]);
    }
    if (json_array_size(suite.results.run.rows) == 0)
        fail("nothing could be timed");
    results_publish(&suite.results);
    results_print(&suite.results);
    results_end(&suite.results);
    free(parts.items);
    return EXIT_SUCCESS;
}
