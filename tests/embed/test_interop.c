/* A second Vulkan device stands in for the other API. */
#include "application.h"
#include "backends/vulkan/internal.h"
#include "src/core/context.h"

#include <ctype.h>
#include <stdio.h>
#include <unistd.h>

TestSuite(interop, .timeout = 120);

typedef struct import {
    VkBuffer buffer;
    VkDeviceMemory memory;
    segue_tensor *tensor; /* in the importer's context */
} import;

static import import_words(const vulkan_application *app, segue_exported_memory exported)
{
import made;
    VkDevice device = app->lent.device;
    VkExternalMemoryBufferCreateInfo external = {
        .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
        .handleTypes = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT,
    };
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .pNext = &external,
                               .size = 4 * WORDS,
                               .usage = SEGUE_VULKAN_BUFFER_USAGE};
    VULKAN(vkCreateBuffer(device, &info, NULL, &made.buffer));
    VkMemoryDedicatedAllocateInfo dedication = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO, .buffer = made.buffer};
    VkImportMemoryFdInfoKHR fd = {.sType = VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR,
                                  .pNext = exported.dedicated ? &dedication : NULL,
                                  .handleType = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT,
                                  .fd = exported.fd};
    VkMemoryAllocateInfo allocation = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .pNext = &fd,
        .allocationSize = exported.bytes,
        .memoryTypeIndex = find_memory_type(app, made.buffer, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT),
    };
    VULKAN(vkAllocateMemory(device, &allocation, NULL, &made.memory));
    VULKAN(vkBindBufferMemory(device, made.buffer, made.memory, 0));
    require_ok(app->base.context, segue_vulkan_wrap(app->base.context, made.buffer, 0, SEGUE_INT32,
                                                    SEGUE_SHAPE(WORDS), &made.tensor));
    return made;
}

static void close_import(vulkan_application *app, import made)
{
    segue_tensor_destroy(made.tensor);
    vkDestroyBuffer(app->lent.device, made.buffer, NULL);
    vkFreeMemory(app->lent.device, made.memory, NULL);
    app->base.close(&app->base);
}

static segue_status export_words(segue_context *context, int64_t count,
                                 segue_exported_memory *memory, segue_tensor **tensor)
{
    return segue_interop_export_tensor(context, SEGUE_INT32, SEGUE_SHAPE(count), memory, tensor);
}

DEVICE_TEST(interop, an_importer_shares_the_memory)
{
    segue_exported_memory memory;
    segue_tensor *tensor;
    if (is_opencl(context)) {
        FAILS(export_words(context, WORDS, &memory, &tensor), SEGUE_NO_DEVICE, "needs a Vulkan");
        FAILS(segue_interop_export_semaphore(context, &memory.fd), SEGUE_NO_DEVICE, "a Vulkan");
        FAILS(segue_interop_wait(context, 1), SEGUE_NO_DEVICE, "needs a Vulkan");
        cr_expect(memory.fd == -1 && !tensor);
        return;
    }
    OK(export_words(context, WORDS, &memory, &tensor));
    cr_expect_eq(segue_context_usage(context).bytes_in_use, 4 * WORDS);
    vulkan_application *app = open_vulkan_application(context);
import other = import_words(app, memory);
    write_ramp(other.tensor, 10);
    require_ok(app->base.context, segue_wait(app->base.context));

    segue_recording *recording;
    OK(segue_recording_begin(context));
    OK(add_two(tensor));
    OK(segue_recording_end(context, &recording));
    OK(add_two(tensor));
    OK(segue_recording_replay(recording));
    OK(add_two(tensor));
    /* The queued work keeps the memory for now, and the import keeps it afterwards. */
    segue_recording_destroy(recording);
    segue_tensor_destroy(tensor);
    OK(segue_context_trim(context));
    cr_expect_eq(segue_context_usage(context).bytes_reserved, 0);
    expect_words(other.tensor, 16, 1);
    close_import(app, other);
}

DEVICE_TEST(interop, one_submission_takes_many_exported_tensors)
{
    if (is_opencl(context))
        return;
    segue_tensor *previous = ramp(context, 10, 0), *next;
    for (int count = 0; count < 70; count++, previous = next) {
        segue_exported_memory memory;
        OK(export_words(context, 10, &memory, &next));
        cr_assert_eq(close(memory.fd), 0);
        OK(add_one(next, previous));
        segue_tensor_destroy(previous);
    }
    expect_words(previous, 70, 1);
}

static void import_timeline(const vulkan_application *app, int fd)
{
    VkImportSemaphoreFdInfoKHR info = {
        .sType = VK_STRUCTURE_TYPE_IMPORT_SEMAPHORE_FD_INFO_KHR,
        .semaphore = app->gate,
        .handleType = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT,
        .fd = fd,
    };
    PFN_vkVoidFunction call = vkGetDeviceProcAddr(app->lent.device, "vkImportSemaphoreFdKHR");
    VULKAN(((PFN_vkImportSemaphoreFdKHR)call)(app->lent.device, &info));
}

DEVICE_TEST(interop, the_semaphore_orders_turns)
{
    if (is_opencl(context))
        return;
    FAILS(segue_interop_signal(context, 1), SEGUE_BAD_ARGUMENT, "comes before");
    int fd;
    segue_status status = segue_interop_export_semaphore(context, &fd);
    if (status != SEGUE_OK && segue_context_device(context)->kind == SEGUE_DEVICE_CPU) {
        FAILS(status, SEGUE_NO_DEVICE, "cannot export a timeline semaphore");
        return;
    }
    OK(status);
    segue_exported_memory memory;
    segue_tensor *tensor;
    OK(export_words(context, WORDS, &memory, &tensor));
    vulkan_application *app = open_vulkan_application(context);
import other = import_words(app, memory);
    import_timeline(app, fd);
    segue_context *importer = app->base.context;
    write_ramp(other.tensor, 0);
    for (uint64_t value = 0; value < 100; value += 2) {
        require_ok(importer, add_two(other.tensor));
        require_ok(importer, segue_vulkan_signal(importer, app->gate, value + 1));
        OK(segue_interop_wait(context, value + 1));
        OK(add_two(tensor));
        OK(segue_interop_signal(context, value + 2));
        require_ok(importer, segue_vulkan_wait(importer, app->gate, value + 2));
    }
    expect_words(other.tensor, 200, 1);
    close_import(app, other);
}

/* CPU drivers export no timelines, so here one of the application's is put in that place. */
API_TEST(vulkan, interop_waits_and_signals_on_the_contexts_timeline)
{
    vulkan_device *device = (vulkan_device *)context->device;
    device->exported_timeline = app->gate;
    context->timeline.is_exported = true;
    app->holds = 1;
    OK(segue_interop_wait(context, 1));
    OK(add_two(wrap_words(&app->base, 0, 10)));
    FAILS(segue_interop_signal(context, 1), SEGUE_BAD_ARGUMENT, "expected more than 1");
    OK(segue_interop_signal(context, 2));
    FAILS(segue_interop_signal(context, 2), SEGUE_BAD_ARGUMENT, "expected more than 2");
    OK(segue_vulkan_wait(context, app->gate, 2));
    OK(app->base.signal(&app->base));
    cr_expect_not(app->base.is_signalled(&app->base, 0.05));
    app->base.release(&app->base);
    cr_assert(app->base.is_signalled(&app->base, 60));
    expect_changed(&app->base, 0, 10, 2, 1);
    device->exported_timeline = VK_NULL_HANDLE;
}

LIMITED_DEVICE_TEST(interop, exports_obey_the_limits, .buffer_bytes = 4096, .memory_bytes = 6000)
{
    if (is_opencl(context))
        return;
    segue_exported_memory memory;
    segue_tensor *tensor;
    FAILS(export_words(context, 0, &memory, &tensor), SEGUE_BAD_ARGUMENT, "shape is empty");
    FAILS(export_words(context, 1, NULL, &tensor), SEGUE_BAD_ARGUMENT, "memory is NULL");
    FAILS(export_words(context, 1, &memory, NULL), SEGUE_BAD_ARGUMENT, "tensor is NULL");
    FAILS(segue_interop_export_semaphore(context, NULL), SEGUE_BAD_ARGUMENT, "fd is NULL");
    FAILS(export_words(context, 1025, &memory, &tensor), SEGUE_PAST_LIMIT, "at most 4096");
    segue_tensor_destroy(zeros(context, 1024));
    OK(export_words(context, 1024, &memory, &tensor));
    close(memory.fd);
    FAILS(export_words(context, 1024, &memory, &tensor), SEGUE_OUT_OF_MEMORY, "4096 of 6000");
}

DEVICE_TEST(interop, a_view_takes_any_type)
{
    segue_tensor *base = zeros(context, 8), *view;
    OK(segue_tensor_view_as(base, 8, SEGUE_FLOAT32, SEGUE_SHAPE(1), &view));
    OK(segue_tensor_write(view, &(float){1}, 4));
    expect_words(view_of(base, 2, 1), 0x3f800000, 0);
    const segue_shape one = SEGUE_SHAPE(1);
    OK(segue_tensor_view_as(base, 24, SEGUE_FLOAT64, one, &view));
    FAILS(segue_tensor_view_as(base, 32, SEGUE_FLOAT64, one, &view), SEGUE_BAD_ARGUMENT, "not fit");
    FAILS(segue_tensor_view_as(base, 4, SEGUE_FLOAT64, one, &view), SEGUE_BAD_ARGUMENT, "of 8");
    FAILS(segue_tensor_view_as(view_of(base, 1, 4), 0, SEGUE_FLOAT64, one, &view),
          SEGUE_BAD_ARGUMENT, "base begins at byte 4");
}

DEVICE_TEST(interop, a_uuid_names_a_device)
{
    const segue_device_info *info = segue_context_device(context);
    if (is_opencl(context) && !info->uuid[0])
        return;
    cr_assert(strlen(info->uuid) == 36 && info->uuid[8] == '-' && info->uuid[23] == '-');
    char name[64];
    snprintf(name, sizeof name, "%.6s:%s", info->id, info->uuid);
    for (char *digit = name + 7; *digit; digit++)
        *digit = (char)toupper(*digit);
    segue_context_params params = {.device = name};
    segue_context *found;
    cr_assert_eq(segue_context_create(&params, &found, NULL), SEGUE_OK);
    cr_expect_str_eq(device_id(found), info->id);
    segue_context_destroy(found);
    name[7] = name[7] == '0' ? '1' : '0';
    cr_expect_eq(segue_context_create(&params, &found, NULL), SEGUE_NO_DEVICE);
}
