/* Buffers, each with an allocation of its own. The pool above keeps their number small. */
#include "backends/vulkan/internal.h"

#include <stdlib.h>

/* Vulkan lists a type before any that has more flags, so the first match is the plainest: for
 * device memory, not the small window that the host can also see. */
int segue_vulkan_memory_type(const VkPhysicalDeviceMemoryProperties *memory, uint32_t allowed,
                             VkMemoryPropertyFlags flags)
{
    for (uint32_t type = 0; type < memory->memoryTypeCount; type++)
        if ((allowed >> type & 1) && (memory->memoryTypes[type].propertyFlags & flags) == flags)
            return (int)type;
    return -1;
}

/* Vulkan guarantees every buffer a device-local type and a coherent host-visible one. */
static uint32_t choose_memory_type(const vulkan_device *device, uint32_t allowed, bool staging)
{
    const VkPhysicalDeviceMemoryProperties *memory = &device->traits.memory;
    if (!staging)
        return (uint32_t)segue_vulkan_memory_type(memory, allowed,
                                                  VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    /* The host reads uncached memory very slowly. */
    const VkMemoryPropertyFlags coherent =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    int cached =
        segue_vulkan_memory_type(memory, allowed, coherent | VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
    return (uint32_t)(cached >= 0 ? cached : segue_vulkan_memory_type(memory, allowed, coherent));
}

static segue_status allocate(vulkan_device *device, vulkan_buffer *buffer, uint64_t bytes)
{
    bool staging = buffer->kind == VULKAN_STAGING, exported = buffer->kind == VULKAN_EXPORTED;
    VkExternalMemoryBufferCreateInfo external = {
        .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
        .handleTypes = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT,
    };
    VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .pNext = exported ? &external : NULL,
        .size = bytes,
        .usage = staging ? VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT
                         : SEGUE_VULKAN_BUFFER_USAGE,
    };
    /* A call that fails leaves its output undefined, so handles are kept only after it. */
    VkBuffer handle;
    SEGUE_TRY(VULKAN_CALL(device, vkCreateBuffer, device->handle, &info, NULL, &handle));
    buffer->handle = handle;

    VkMemoryRequirements needs;
    device->vk.vkGetBufferMemoryRequirements(device->handle, handle, &needs);
    VkMemoryDedicatedAllocateInfo dedication = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
        .buffer = handle,
    };
    VkExportMemoryAllocateInfo exporting = {
        .sType = VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO,
        .pNext = device->traits.dedicates_exports ? &dedication : NULL,
        .handleTypes = external.handleTypes,
    };
    VkMemoryAllocateInfo allocation = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .pNext = exported ? &exporting : NULL,
        .allocationSize = needs.size,
        .memoryTypeIndex = choose_memory_type(device, needs.memoryTypeBits, staging),
    };
    VkDeviceMemory memory;
    SEGUE_TRY(VULKAN_CALL(device, vkAllocateMemory, device->handle, &allocation, NULL, &memory));
    buffer->memory = memory;

    SEGUE_TRY(VULKAN_CALL(device, vkBindBufferMemory, device->handle, handle, memory, 0));
    if (!staging)
        return SEGUE_OK;
    return VULKAN_CALL(device, vkMapMemory, device->handle, memory, 0, VK_WHOLE_SIZE, 0,
                       &buffer->base.host);
}

segue_status segue_vulkan_buffer_allocate(vulkan_device *device, uint64_t bytes,
                                          vulkan_buffer_kind kind, segue_buffer **created)
{
    vulkan_buffer *buffer = malloc(sizeof *buffer);
    if (!buffer)
        return segue_error_no_host_memory(device->base.error);
    *buffer = (vulkan_buffer){.kind = kind};
    segue_status status = allocate(device, buffer, bytes);
    if (status == SEGUE_OK)
        *created = &buffer->base;
    else
        segue_vulkan_buffer_destroy(&device->base, &buffer->base);
    return status;
}

segue_status segue_vulkan_buffer_create(segue_device *base, uint64_t bytes, bool staging,
                                        segue_buffer **created)
{
    return segue_vulkan_buffer_allocate((vulkan_device *)base, bytes,
                                        staging ? VULKAN_STAGING : VULKAN_PLAIN, created);
}

segue_status segue_vulkan_buffer_borrow(vulkan_device *device, VkBuffer handle,
                                        segue_buffer **created)
{
    vulkan_buffer *buffer = malloc(sizeof *buffer);
    if (!buffer)
        return segue_error_no_host_memory(device->base.error);
    *buffer = (vulkan_buffer){
        .base.lent_handle = (uint64_t)handle, .kind = VULKAN_LENT, .handle = handle};
    *created = &buffer->base;
    return SEGUE_OK;
}

uint64_t segue_vulkan_buffer_extent(const vulkan_device *device, VkBuffer handle)
{
    VkMemoryRequirements needs;
    device->vk.vkGetBufferMemoryRequirements(device->handle, handle, &needs);
    return needs.size;
}

void segue_vulkan_buffer_destroy(segue_device *base, segue_buffer *buffer)
{
    vulkan_device *device = (vulkan_device *)base;
    vulkan_buffer *own = (vulkan_buffer *)buffer;
    if (own->kind != VULKAN_LENT) {
        device->vk.vkDestroyBuffer(device->handle, own->handle, NULL);
        device->vk.vkFreeMemory(device->handle, own->memory, NULL);
    }
    free(own);
}
