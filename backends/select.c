#include "backends/select.h"

#include "src/core/error.h"
#include "src/core/os.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { API_COUNT = 2 };

static const struct {
    const char *name;
    const segue_backend *backend; /* NULL if it was left out of the build */
} apis[API_COUNT] = {
#ifdef SEGUE_WITH_OPENCL
    {"opencl", &segue_opencl_backend},
#else
    {"opencl", NULL},
#endif
#ifdef SEGUE_WITH_VULKAN
    {"vulkan", &segue_vulkan_backend},
#else
    {"vulkan", NULL},
#endif
};

typedef struct candidate {
    segue_driver *driver;
    uint32_t index;
} candidate;

/* The APIs loaded so far, and their devices with the best first. */
typedef struct survey {
    segue_driver *drivers[API_COUNT];
    segue_error absences[API_COUNT]; /* why an API has no device */
    candidate candidates[API_COUNT * SEGUE_MAX_DEVICES];
    size_t count;
} survey;

static const segue_device_info *info_of(candidate device)
{
    return &device.driver->devices[device.index];
}

void segue_device_set_uuid(segue_device_info *info, const uint8_t *uuid)
{
    char *end = info->uuid;
    for (size_t byte = 0; byte < 16; byte++) {
        bool begins_group = byte == 4 || byte == 6 || byte == 8 || byte == 10;
        end += snprintf(end, 4, "%s%02x", begins_group ? "-" : "", uuid[byte]);
    }
}

uint32_t segue_device_registers(segue_device_kind kind, uint32_t vendor)
{
    enum { AMD = 0x1002, INTEL = 0x8086 };
    if (kind != SEGUE_DEVICE_CPU && vendor == INTEL)
        return 128;
    /* AMD's have 256, but their compilers need more of them than NVIDIA's for the same kernel. */
    return vendor == AMD ? 160 : 255;
}

/* Vulkan replays work more cheaply on a GPU; OpenCL's compilers do far better on a CPU. */
static int rank(candidate device)
{
    segue_device_kind kind = info_of(device)->kind;
    const char *preferred = kind == SEGUE_DEVICE_CPU ? "opencl" : "vulkan";
    return 2 * (int)kind + (strcmp(device.driver->backend->name, preferred) != 0);
}

static void survey_api(survey *found, size_t api)
{
    segue_error *absence = &found->absences[api];
    if (!apis[api].backend) {
        segue_error_set(absence, SEGUE_NO_DEVICE, "left out of this build");
        return;
    }
    segue_os_lock_drivers();
    segue_status status = apis[api].backend->driver_open(&found->drivers[api], absence);
    segue_os_unlock_drivers();
    if (status != SEGUE_OK)
        return;
    segue_driver *driver = found->drivers[api];
    if (driver->device_count == 0)
        segue_error_set(absence, SEGUE_NO_DEVICE, "no driver offers a usable device");
    for (uint32_t index = 0; index < driver->device_count; index++) {
        segue_device_info *info = &driver->devices[index];
        snprintf(info->id, sizeof info->id, "%s:%u", apis[api].name, (uint8_t)index);
        candidate device = {driver, index};
        size_t place = found->count++;
        for (; place > 0 && rank(device) < rank(found->candidates[place - 1]); place--)
            found->candidates[place] = found->candidates[place - 1];
        found->candidates[place] = device;
    }
}

static void close_drivers(survey *found, const segue_driver *kept)
{
    for (size_t api = 0; api < API_COUNT; api++)
        if (found->drivers[api] && found->drivers[api] != kept)
            apis[api].backend->driver_close(found->drivers[api]);
}

segue_status segue_list_devices(segue_device_info *devices, size_t capacity, size_t *count,
                                segue_error *error)
{
    if (!count || (capacity > 0 && !devices))
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "%s is NULL",
                               count ? "devices" : "count");
    survey found = {0};
    for (size_t api = 0; api < API_COUNT; api++)
        survey_api(&found, api);
    for (size_t index = 0; index < found.count && index < capacity; index++)
        devices[index] = *info_of(found.candidates[index]);
    *count = found.count;
    close_drivers(&found, NULL);
    return SEGUE_OK;
}

/* Whether `request` is "auto", or `name` followed by nothing or by a colon and more. */
static bool selects(const char *request, const char *name)
{
    size_t length = strlen(request);
    return strcmp(request, "auto") == 0 ||
           (strncmp(request, name, length) == 0 && (name[length] == '\0' || name[length] == ':'));
}

/* A UUID follows the name of an API, and only that API has been surveyed. */
static bool matches(const char *request, const segue_device_info *info)
{
    const char *colon = strchr(request, ':');
    return selects(request, info->id) ||
           (colon && info->uuid[0] && strcasecmp(colon + 1, info->uuid) == 0);
}

static bool may_be_in_api(const char *request, size_t api)
{
    return selects(request, apis[api].name) || selects(apis[api].name, request);
}

static segue_status report_no_match(survey *found, const char *request, segue_error *error)
{
    segue_error_set(error, SEGUE_NO_DEVICE,
                    "no device matches \"%.48s\" (auto, opencl, vulkan, opencl:N or vulkan:N)",
                    request);
    for (size_t api = 0; api < API_COUNT; api++) {
        if (!may_be_in_api(request, api))
            survey_api(found, api);
        if (found->absences[api].message[0])
            segue_error_append(error, "; %s: %s", apis[api].name, found->absences[api].message);
    }
    for (size_t index = 0; index < found->count; index++) {
        const segue_device_info *info = info_of(found->candidates[index]);
        segue_error_append(error, "%s %s (%.60s)", index ? "," : "; there is", info->id,
                           info->name);
    }
    return SEGUE_NO_DEVICE;
}

segue_status segue_select_device(const void *name, segue_error *error, segue_driver **driver,
                                 segue_device **device)
{
    const char *request = name ? name : "auto";
    /* Loading an API can take a second, so one that cannot match is left alone, and so is OpenCL
     * once Vulkan, which is tried first, has a device that none could outrank. */
    survey found = {0};
    for (size_t api = API_COUNT; api-- > 0;)
        if (may_be_in_api(request, api) && !(found.count > 0 && rank(found.candidates[0]) == 0))
            survey_api(&found, api);

    size_t match = 0;
    while (match < found.count && !matches(request, info_of(found.candidates[match])))
        match++;

    segue_status status;
    *driver = NULL;
    if (match == found.count) {
        status = report_no_match(&found, request, error);
    } else {
        candidate best = found.candidates[match];
        status = best.driver->backend->device_open(best.driver, best.index, error, device);
        if (status == SEGUE_OK)
            *driver = best.driver;
        else
            segue_error_append(error, ", opening %s (%s)", info_of(best)->id, info_of(best)->name);
    }
    close_drivers(&found, *driver);
    return status;
}
