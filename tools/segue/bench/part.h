/* What the `bench PART` commands share: their options, the method of timing, and the report. */
#ifndef SEGUE_TOOL_BENCH_PART_H
#define SEGUE_TOOL_BENCH_PART_H

#include "results.h"
#include "shapes.h"

struct bench {
    const char *part, *device;
    uint64_t seed, budget_ms;
    char *options; /* those given that change the work, or NULL */
    struct results results;
    segue_context *context;
};

/* Parses the shared options and the command's own. */
void bench_parse(struct bench *bench, const struct invocation *call,
                 const struct command_option *own, size_t own_count);

/* Marks the rows, so that they are not compared with those of a run without the option. The
 * command's own flags need no call. */
void bench_note_option(struct bench *bench, const char *option);
void bench_note_number(struct bench *bench, const char *option, uint64_t value, uint64_t usual);

/* Fills in `device`. */
void bench_open(struct bench *bench, segue_context_params params);

/* The same for work that needs no device. */
void bench_open_host(struct bench *bench);

bool bench_is_on_cpu(const struct bench *bench);

/* Times each shape that suits the open device, and frees the list. */
void bench_each_shape(const struct bench *bench, struct shape_list shapes,
                      void (*time_shape)(void *user, const struct sample_shape *shape), void *user);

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
    double spread; /* between the quartiles, as a share of the median */
};

/* After a first call that took `first_ms`, warms up, then repeats the call for about the budget,
 * and at least three times. */
struct timing bench_repeat(const struct bench *bench, struct timed_call call, double first_ms);

/* Makes that first call too. */
struct timing bench_time(const struct bench *bench, struct timed_call call);

/* Adds a row to the report, and takes over `more`, an object of further members. `name` may be
 * NULL. */
void bench_add_row(struct bench *bench, const char *op, const char *name, segue_shape sizes,
                   struct timing timing, json_t *more);

/* A further member that the table shows. */
struct column {
    const char *key, *title;
    double unit; /* by which a number is divided, or 0 to show it as it is */
};

/* Delivers the results and closes the device. `axes` is the shapes' title, such as "B,T,K,C". */
void bench_finish(struct bench *bench, const char *axes, const struct column *columns,
                  size_t count);

#endif
