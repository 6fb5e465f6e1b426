#include "devices.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_share(const char *name)
{
    const char *share = getenv("SEGUE_TEST_SHARE");
    return share && strcmp(share, name) == 0;
}

void on_each_device_name(void (*body)(const char *device, void *user), void *user)
{
    const char *chosen = getenv("SEGUE_TEST_DEVICES");
    chosen = chosen ? chosen : "opencl,vulkan";
    char list[256];
    snprintf(list, sizeof list, "%s", chosen);

    char *rest;
    const char *device = strtok_r(list, ",", &rest);
    cr_assert_not_null(device, "SEGUE_TEST_DEVICES names no device");
    if (is_share("rest") && strchr(chosen, ','))
        device = strtok_r(NULL, ",", &rest);
    for (; device; device = is_share("first") ? NULL : strtok_r(NULL, ",", &rest))
        body(device, user);
}

typedef struct device_test {
    void (*body)(segue_context *context);
    segue_limits limits;
} device_test;

static uint32_t lower(uint32_t own, uint32_t asked)
{
    return own && (!asked || own < asked) ? own : asked;
}

static segue_limits in_setting(segue_limits limits)
{
    const char *name = getenv("SEGUE_TEST_LIMITS");
    if (!name || !*name)
        return limits;
    bool is_floor = strcmp(name, "floor") == 0;
    cr_assert(is_floor || strcmp(name, "no-subgroups") == 0,
              "SEGUE_TEST_LIMITS is '%s'; expected floor or no-subgroups", name);
    segue_limits asked =
        is_floor ? (segue_limits){FLOOR_LIMITS} : (segue_limits){.subgroup_size = 1};
    limits.threads = lower(limits.threads, asked.threads);
    limits.shared_bytes = lower(limits.shared_bytes, asked.shared_bytes);
    limits.subgroup_size = lower(limits.subgroup_size, asked.subgroup_size);
    limits.vector_width = lower(limits.vector_width, asked.vector_width);
    return limits;
}

static void run_in_context(const char *device, void *user)
{
    const device_test *test = user;
    segue_context_params params = {.device = device,
                                   .cache_folder = getenv("SEGUE_TEST_CACHE"),
                                   .limits = in_setting(test->limits)};
    segue_context *context;
    segue_error error = {{0}};
    segue_status status = segue_context_create(&params, &context, &error);
    cr_assert_eq(status, SEGUE_OK, "%s: %s", device, error.message);
    test->body(context);
    segue_context_destroy(context);
}

void on_each_device(void (*body)(segue_context *context), segue_limits limits)
{
    on_each_device_name(run_in_context, &(device_test){body, limits});
}

enum { NAME_BYTES = 256 };

static void keep_first(const char *device, void *name)
{
    if (!*(char *)name)
        snprintf(name, NAME_BYTES, "%s", device);
}

static void keep_last(const char *device, void *name)
{
    snprintf(name, NAME_BYTES, "%s", device);
}

const char *first_device_name(void)
{
    static char name[NAME_BYTES];
    on_each_device_name(keep_first, name);
    return name;
}

void on_first_device(void (*body)(segue_context *context), segue_limits limits)
{
    run_in_context(first_device_name(), &(device_test){body, limits});
}

void on_last_device(void (*body)(segue_context *context), segue_limits limits)
{
    char name[NAME_BYTES] = "";
    on_each_device_name(keep_last, name);
    run_in_context(name, &(device_test){body, limits});
}

const char *device_id(const segue_context *context)
{
    return segue_context_device(context)->id;
}

segue_context *open_sibling(const segue_context *context, segue_context_params params)
{
    params.device = device_id(context);
    params.limits = in_setting(params.limits);
    segue_context *sibling;
    segue_error error = {{0}};
    segue_status status = segue_context_create(&params, &sibling, &error);
    cr_assert_eq(status, SEGUE_OK, "%s", error.message);
    return sibling;
}

void require_ok(const segue_context *context, segue_status status)
{
    if (status != SEGUE_OK)
        cr_assert_fail("%s: %s: %s", device_id(context), segue_status_name(status),
                       segue_context_error(context));
}

void expect_failure(const segue_context *context, segue_status status, segue_status expected,
                    const char *cause)
{
    const char *message = status == SEGUE_OK ? "" : segue_context_error(context);
    cr_expect(status == expected && strstr(message, cause),
              "%s: expected %s about \"%s\", got %s: %s", device_id(context),
              segue_status_name(expected), cause, segue_status_name(status), message);
}
