/* segue devices */
#include "command.h"
#include "report.h"

#include <segue/context.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEVICES = 256 };

static const char *const KIND_NAMES[] = {
    [SEGUE_DEVICE_DISCRETE] = "discrete",
    [SEGUE_DEVICE_INTEGRATED] = "integrated",
    [SEGUE_DEVICE_OTHER] = "other",
    [SEGUE_DEVICE_CPU] = "cpu",
};

static bool answers_to(const segue_device_info *device, const char *name)
{
    size_t length = strlen(name);
    return strcmp(name, "auto") == 0 || (strncmp(device->id, name, length) == 0 &&
                                         (device->id[length] == ':' || !device->id[length]));
}

static json_t *describe(const segue_device_info *device, bool automatic, bool selected)
{
    const segue_limits *limits = &device->limits;
    const struct {
        const char *key;
        uint64_t value;
    } numbers[] = {
        {"compute_units", limits->compute_units}, {"threads", limits->threads},
        {"shared_bytes", limits->shared_bytes},   {"subgroup_size", limits->subgroup_size},
        {"vector_width", limits->vector_width},   {"binding_bytes", limits->binding_bytes},
        {"buffer_bytes", limits->buffer_bytes},   {"memory_bytes", limits->memory_bytes},
        {"tensor_rows", limits->tensor_rows},     {"tensor_columns", limits->tensor_columns},
    };
    json_t *entry = json_pack("{ss ss ss ss sb sb}", "id", device->id, "name", device->name,
                              "driver", device->driver, "kind", KIND_NAMES[device->kind], "auto",
                              automatic, "selected", selected);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        json_object_set_new(entry, numbers[i].key, json_integer((json_int_t)numbers[i].value));
    return entry;
}

static void print_row(const segue_device_info *device, bool automatic, bool selected)
{
    printf("%c %-10s%-11s%6.1f GiB  %s (%s)%s\n", selected ? '*' : ' ', device->id,
           KIND_NAMES[device->kind], (double)device->limits.memory_bytes / 0x1p30, device->name,
           device->driver, automatic ? "  [auto]" : "");
}

int run_devices(const struct invocation *call)
{
    const char *name;
    bool json;
    const struct command_option options[] = {device_option(&name), json_option(&json)};
    parse_arguments(call, options, COUNT_OF(options));

    segue_device_info *devices = allocate(MAX_DEVICES, sizeof *devices);
    size_t count;
    segue_error error;
    if (segue_list_devices(devices, MAX_DEVICES, &count, &error) != SEGUE_OK)
        fail("%s", error.message);
    if (count == 0)
        fail("no device found; install a Vulkan or OpenCL driver (lavapipe and PoCL need no GPU)");
    if (count > MAX_DEVICES)
        count = MAX_DEVICES;

    size_t selected = 0;
    while (selected < count && !answers_to(&devices[selected], name))
        selected++;
    /* Not a failure: this list is how one finds the right name. */
    if (selected == count)
        note("no device answers to '%s'", name);

    if (json) {
        json_t *list = json_array();
        for (size_t i = 0; i < count; i++)
            json_array_append_new(list, describe(&devices[i], i == 0, i == selected));
        print_json(list);
    } else {
        for (size_t i = 0; i < count; i++)
            print_row(&devices[i], i == 0, i == selected);
    }
    free(devices);
    return EXIT_SUCCESS;
}
