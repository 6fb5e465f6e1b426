/* One test body for every device in SEGUE_TEST_DEVICES, a comma list. A missing device fails.
 * SEGUE_TEST_SHARE, if it is "first" or "rest", takes only that part of a list of several.
 * SEGUE_TEST_CACHE, if it is set, is the contexts' cache_folder.
 * SEGUE_TEST_LIMITS, if it is "floor" or "no-subgroups", lowers every device so. */
#ifndef TESTS_DEVICES_H
#define TESTS_DEVICES_H

#include <criterion/criterion.h>
#include <segue/segue.h>

/* The least that the library asks of a device. */
#define FLOOR_LIMITS .threads = 128, .shared_bytes = 16384, .subgroup_size = 1, .vector_width = 1

/* Enough for SMALL_TABLES and AWKWARD_TABLES, and little enough that tensors span many. */
#define SMALL_BINDINGS .binding_bytes = 65536

/* Windows of a few hundred rows of SMALL_TABLES. */
#define TINY_BINDINGS .binding_bytes = 8192

/* As many as a large GPU has, so that long sequences are cut into as many chunks. */
#define MANY_UNITS .compute_units = 132

void on_each_device_name(void (*body)(const char *device, void *user), void *user);
const char *first_device_name(void);
void on_each_device(void (*body)(segue_context *context), segue_limits limits);
void on_first_device(void (*body)(segue_context *context), segue_limits limits);
void on_last_device(void (*body)(segue_context *context), segue_limits limits);

/* The body gets `context`; the arguments after the name are fields of segue_limits. */
#define TEST_ON(devices, suite, name, ...)                                                         \
    static void suite##_##name##_on(segue_context *context);                                       \
    Test(suite, name)                                                                              \
    {                                                                                              \
        devices(suite##_##name##_on, (segue_limits){__VA_ARGS__});                                 \
    }                                                                                              \
    static void suite##_##name##_on(segue_context *context)

#define LIMITED_DEVICE_TEST(suite, name, ...) TEST_ON(on_each_device, suite, name, __VA_ARGS__)
#define DEVICE_TEST(suite, name) LIMITED_DEVICE_TEST(suite, name, 0)

/* For a slow test of statistics, rounding, learning or the host's planning, whose kernels other
 * tests check on each device. By default the first is the faster; the last has the tighter limits,
 * and builds kernels for the floor sooner. */
#define FIRST_DEVICE_TEST(suite, name) TEST_ON(on_first_device, suite, name, 0)
#define LAST_DEVICE_TEST(suite, name) TEST_ON(on_last_device, suite, name, 0)

const char *device_id(const segue_context *context);

/* Another context on the same device. */
segue_context *open_sibling(const segue_context *context, segue_context_params params);

/* Ends the test with the context's message unless the status is SEGUE_OK. */
void require_ok(const segue_context *context, segue_status status);

/* The status is `expected`, and the context's message contains `cause`. */
void expect_failure(const segue_context *context, segue_status status, segue_status expected,
                    const char *cause);

/* Ends a test that does not apply. Criterion's own count cannot be told from that of no test. */
#define SKIP(...)                                                                                  \
    do {                                                                                           \
        cr_log_warn("skipped: " __VA_ARGS__);                                                      \
        cr_skip_test();                                                                            \
    } while (0)

/* These two need a variable named `context`. */
#define OK(call) require_ok(context, call)
#define FAILS(call, status, cause) expect_failure(context, call, status, cause)

#endif
