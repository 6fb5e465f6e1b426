/* segue devices */
#include "devices.h"

#include "arrays.h"
#include "command.h"
#include "json_output.h"
#include "report.h"
#include "text.h"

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
        {"registers", limits->registers},
    };
    char *name = printable_text(device->name), *driver = printable_text(device->driver);
    json_t *entry =
        json_pack("{ss ss ss ss sb sb}", "id", device->id, "name", name, "driver", driver, "kind",
                  KIND_NAMES[device->kind], "auto", automatic, "selected", selected);
    free(name);
    free(driver);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        json_object_set_new(entry, numbers[i].key, json_integer((json_int_t)numbers[i].value));
    return entry;
}

json_t *list_devices(const char *name)
{
    segue_device_info *devices = allocate(MAX_DEVICES, sizeof *devices);
    size_t count;
    segue_error error;
    if (segue_list_devices(devices, MAX_DEVICES, &count, &error) != SEGUE_OK)
        fail("%s", error.message);
    if (count == 0)
        fail("no device found; install a Vulkan or OpenCL driver (lavapipe and PoCL need no GPU)");

    json_t *list = json_array();
    bool found = false;
    for (size_t i = 0; i < count && i < MAX_DEVICES; i++) {
        bool selected = !found && answers_to(&devices[i], name);
        json_array_append_new(list, describe(&devices[i], i == 0, selected));
        found |= selected;
    }
    free(devices);
    return list;
}

static void print_row(json_t *entry)
{
    const char *id, *kind, *name, *driver;
    int automatic, selected;
    json_int_t bytes;
    if (json_unpack(entry, "{ss ss ss ss sb sb sI}", "id", &id, "kind", &kind, "name", &name,
                    "driver", &driver, "auto", &automatic, "selected", &selected, "memory_bytes",
                    &bytes) == 0)
        printf("%c %-10s%-11s%6.1f GiB  %s (%s)%s\n", selected ? '*' : ' ', id, kind,
               (double)bytes / 0x1p30, name, driver, automatic ? "  [auto]" : "");
}

int run_devices(const struct invocation *call)
{
    const char *name;
    bool json;
    const struct command_option options[] = {device_option(&name), json_option(&json)};
    parse_arguments(call, options, COUNT_OF(options));

    json_t *list = list_devices(name);
    bool found = false;
    for (size_t i = 0; i < json_array_size(list); i++)
        found |= json_is_true(json_object_get(json_array_get(list, i), "selected"));
    /* Not a failure: this list is how one finds the right name. */
    if (!found)
        note("no device answers to '%s'", name);
    if (json) {
        print_json(list);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < json_array_size(list); i++)
        print_row(json_array_get(list, i));
    json_decref(list);
    return EXIT_SUCCESS;
}
