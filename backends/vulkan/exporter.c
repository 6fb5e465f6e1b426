/* Memory and a timeline semaphore for other APIs, as opaque file descriptors. */
#include "backends/vulkan/internal.h"

void segue_vulkan_find_exports(const vulkan_instance_functions *vk, vulkan_extensions extensions,
                               vulkan_traits *traits)
{
    if (segue_vulkan_lists(extensions, VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME)) {
        VkPhysicalDeviceExternalBufferInfo buffer = {
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO,
            .usage = SEGUE_VULKAN_BUFFER_USAGE,
            .handleType = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT,
        };
        VkExternalBufferProperties found = {.sType = VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES};
        vk->vkGetPhysicalDeviceExternalBufferProperties(traits->physical, &buffer, &found);
        VkExternalMemoryFeatureFlags flags = found.externalMemoryProperties.externalMemoryFeatures;
        traits->exports_memory = flags & VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT;
        traits->dedicates_exports = flags & VK_EXTERNAL_MEMORY_FEATURE_DEDICATED_ONLY_BIT;
    }
    if (traits->timelines &&
        segue_vulkan_lists(extensions, VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME)) {
        VkSemaphoreTypeCreateInfoKHR type = {
            .sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO_KHR,
            .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE_KHR,
        };
        VkPhysicalDeviceExternalSemaphoreInfo semaphore = {
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_SEMAPHORE_INFO,
            .pNext = &type,
            .handleType = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT,
        };
        VkExternalSemaphoreProperties found = {
            .sType = VK_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_PROPERTIES,
        };
        vk->vkGetPhysicalDeviceExternalSemaphoreProperties(traits->physical, &semaphore, &found);
        traits->exports_timelines =
            found.externalSemaphoreFeatures & VK_EXTERNAL_SEMAPHORE_FEATURE_EXPORTABLE_BIT;
    }
}

static segue_status refuse(const segue_device *device, const char *what, const char *extension)
{
    return segue_error_set(device->error, SEGUE_NO_DEVICE,
                           "%s cannot export %s as an opaque file descriptor: its driver does not "
                           "offer that, or %s is not enabled",
                           device->info.name, what, extension);
}

static segue_status export_buffer(segue_device *base, uint64_t bytes, segue_exported_memory *memory,
                                  segue_buffer **created)
{
    vulkan_device *device = (vulkan_device *)base;
    if (!device->traits.exports_memory)
        return refuse(base, "memory", VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME);
    SEGUE_TRY(segue_vulkan_buffer_allocate(device, bytes, VULKAN_EXPORTED, created));
    const vulkan_buffer *buffer = (vulkan_buffer *)*created;
    VkMemoryGetFdInfoKHR info = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR,
        .memory = buffer->memory,
        .handleType = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT,
    };
    int fd;
    segue_status status = VULKAN_CALL(device, vkGetMemoryFdKHR, device->handle, &info, &fd);
    if (status == SEGUE_OK)
        *memory = (segue_exported_memory){fd, segue_vulkan_buffer_extent(device, buffer->handle),
                                          device->traits.dedicates_exports};
    else
        segue_vulkan_buffer_destroy(base, *created);
    return status;
}

static segue_status create_timeline(vulkan_device *device)
{
    VkExportSemaphoreCreateInfo exported = {
        .sType = VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO,
        .handleTypes = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT,
    };
    VkSemaphoreTypeCreateInfoKHR type = {
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO_KHR,
        .pNext = &exported,
        .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE_KHR,
    };
    VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
    VkSemaphore timeline;
    SEGUE_TRY(VULKAN_CALL(device, vkCreateSemaphore, device->handle, &info, NULL, &timeline));
    device->exported_timeline = timeline;
    return SEGUE_OK;
}

static segue_status export_timeline(segue_device *base, int *fd)
{
    vulkan_device *device = (vulkan_device *)base;
    if (!device->traits.exports_timelines)
        return refuse(base, "a timeline semaphore", VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME);
    if (!device->exported_timeline)
        SEGUE_TRY(create_timeline(device));
    VkSemaphoreGetFdInfoKHR info = {
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR,
        .semaphore = device->exported_timeline,
        .handleType = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT,
    };
    return VULKAN_CALL(device, vkGetSemaphoreFdKHR, device->handle, &info, fd);
}

static void set_wait(segue_device *base, uint64_t value)
{
    vulkan_device *device = (vulkan_device *)base;
    device->next_wait = (vulkan_moment){device->exported_timeline, value};
}

static void set_signal(segue_device *base, uint64_t value)
{
    vulkan_device *device = (vulkan_device *)base;
    device->next_signal = (vulkan_moment){device->exported_timeline, value};
}

const segue_exporter segue_vulkan_exporter = {
    .export_buffer = export_buffer,
    .export_timeline = export_timeline,
    .set_wait = set_wait,
    .set_signal = set_signal,
};
