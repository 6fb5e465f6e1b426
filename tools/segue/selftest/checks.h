/* The checks of `selftest`. Each compares a device's results with answers found on the host. */
#ifndef SEGUE_TOOL_SELFTEST_CHECKS_H
#define SEGUE_TOOL_SELFTEST_CHECKS_H

#include <segue/tensor.h>

/* One number of a result, beside its answer. */
struct comparison {
    const char *array;
    int64_t index;
    double found, expected, tolerance;
    double error; /* as a multiple of the tolerance; infinite for NaN */
};

/* One run of a check. Its tensors are left for the context to free. */
struct trial {
    segue_context *context;
    uint64_t seed;
    const void *subject; /* the check's */
    struct comparison worst;
    int32_t chunks; /* that were scanned in parallel in time */
    bool skipped;   /* as the device has no tensor cores */
};

struct check {
    const char *group, *name;
    void (*run)(struct trial *trial); /* may end the process, as the tool's calls do */
    const void *subject;
};

struct check_list {
    const char *only; /* keeps just the checks with this in "GROUP NAME" */
    struct check *items;
    int64_t count, capacity;
};

void add_check(struct check_list *list, struct check check);

void add_semicrf_checks(struct check_list *list);
void add_duration_checks(struct check_list *list);
void add_pal_checks(struct check_list *list);
void add_pal_layer_checks(struct check_list *list);
void add_operation_checks(struct check_list *list);
void add_draw_checks(struct check_list *list);
void add_optimizer_checks(struct check_list *list);
void add_exit_checks(struct check_list *list);

void compare_number(struct trial *trial, const char *array, int64_t index, double found,
                    double expected, double tolerance);

/* How often something came up in some draws, beside its probability. */
void compare_frequency(struct trial *trial, const char *array, int64_t index, int64_t count,
                       int64_t draws, double probability);

/* Waits, and returns the elements of a tensor of any type, to be freed. */
double *download_numbers(const struct trial *trial, const segue_tensor *tensor);

/* Compares each element, within absolute + relative * |expected|. */
void compare_tensor(struct trial *trial, const char *array, const segue_tensor *tensor,
                    const double *expected, double absolute, double relative);

/* Normal numbers. `copy` gets them too, in an array to be freed. */
segue_tensor *draw_tensor(struct trial *trial, segue_shape shape, double deviation, double **copy);

/* The slope of `function` in `input`, which it must read, by central differences. */
double slope_in(double *input, double (*function)(const void *user), const void *user);

#endif
