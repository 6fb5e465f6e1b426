/* What the `bench` commands share: their options, the method of timing, and the report. */
#ifndef SEGUE_TOOL_BENCH_H
#define SEGUE_TOOL_BENCH_H

#include "command.h"
#include "report.h"

#include <segue/tensor.h>

struct bench {
    const char *device;
    uint64_t seed, budget_ms;
    bool json;
    segue_context *context;
    json_t *rows;
};

/* Parses the shared options and the command's own. */
void bench_parse(struct bench *bench, const struct invocation *call,
                 const struct command_option *own, size_t own_count);

/* Fills in `device`. */
void bench_open(struct bench *bench, segue_context_params params);

/* The same for work that needs no device. */
void bench_open_host(struct bench *bench);

bool bench_is_on_cpu(const struct bench *bench);

/* Reads `count` positive sizes with commas between them, and nothing else. */
bool scan_sizes(const char *text, int count, segue_shape *sizes);
json_t *sizes_as_json(segue_shape sizes);

/* The devices on which a shape runs unasked. */
enum audience { ON_CPU = 1, ON_GPU = 2, ON_BOTH = ON_CPU | ON_GPU };

struct sample_shape {
    const char *name; /* may be NULL */
    segue_shape sizes;
    enum audience audience;
};

struct shape_list {
    struct sample_shape *items;
    size_t count;
};

/* The shapes that --shape gives, by their sizes or a sample's name; or the samples if none. */
struct shape_list parse_shapes(struct text_list texts, const char *axes,
                               const struct sample_shape *samples, size_t sample_count);

/* Times each shape that suits the open device, and frees the list. */
void bench_each_shape(const struct bench *bench, struct shape_list shapes,
                      void (*time_shape)(void *user, const struct sample_shape *shape), void *user);

/* The set of the choices that an option names, a bit for each; or `by_default` if it names none. */
unsigned choose_some(const char *option, struct text_list given, const char *const *names,
                     size_t count, unsigned by_default);

/* Something to time: `queue` adds the work to the context's queue. */
struct timed_call {
    segue_status (*queue)(void *user);
    void *user;
};

/* Milliseconds from the call to the end of the wait. */
double bench_time_once(const struct bench *bench, struct timed_call call);

struct timing {
    double median_ms, first_ms;
    int repeats;
};

/* After a first call that took `first_ms`, warms up, then repeats the call for about the budget,
 * and at least three times. */
struct timing bench_repeat(const struct bench *bench, struct timed_call call, double first_ms);

/* Adds a row to the report, and takes over `more`, an object of further members. `name` may be
 * NULL. */
void bench_add_row(struct bench *bench, const char *op, const char *name, segue_shape sizes,
                   struct timing timing, json_t *more);

/* A further member that the table shows. */
struct column {
    const char *key, *title;
    double unit; /* by which a number is divided, or 0 to show it as it is */
};

/* Prints the report and closes the device. `axes` is the shapes' title, such as "B,T,K,C". */
void bench_finish(struct bench *bench, const char *axes, const struct column *columns,
                  size_t count);

#endif
