/* The results of a benchmark, and the file in which they are saved. docs/bench.md has the format.
 */
#ifndef SEGUE_TOOL_BENCH_RUN_H
#define SEGUE_TOOL_BENCH_RUN_H

#include <jansson.h>
#include <segue/context.h>
#include <stdio.h>

enum { MAX_RUN_DEVICES = 64 };

struct run {
    json_t *devices;      /* as device_members gives them, in the order of their first rows */
    json_t *rows;         /* as --json prints them */
    json_t *skipped;      /* the `case`, `device` and `reason` of what was not timed */
    char *version, *date; /* the date may be empty */
};

/* Stands for the device of the work that needs none. */
extern const segue_device_info HOST_DEVICE;

/* The members by which a row names its device. */
json_t *device_members(const segue_device_info *device);

/* "" if there is no such string. */
const char *text_member(const json_t *object, const char *key);

/* The place of the device with that id, or -1. */
int run_find_device(const struct run *run, const char *id);

/* Such as "vulkan:0, NVIDIA H100 (580.1)"; to be freed. */
char *run_describe_device(const struct run *run, size_t device);

struct run run_begin(void);
void run_destroy(struct run *run);

/* Takes over the row. */
void run_add_row(struct run *run, json_t *row);
void run_add_skipped(struct run *run, const char *title, const char *device, const char *reason);

void run_write(const struct run *run, FILE *file);

/* Reads what run_write or --json wrote. Unless `part` is NULL, it keeps only that part's rows. */
struct run run_read(const char *path, const char *part);

#endif
