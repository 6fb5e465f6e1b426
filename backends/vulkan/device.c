/* Making a VkDevice, and setting up on one. */
#include "backends/vulkan/internal.h"

#include <stdio.h>
#include <stdlib.h>

static segue_status create_handle(const vulkan_driver *driver, uint32_t index, segue_error *error,
                                  VkDevice *handle)
{
    const vulkan_traits *traits = &driver->traits[index];
    const float priority = 1;
    VkDeviceQueueCreateInfo queue = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
        .queueFamilyIndex = traits->queue_family,
        .queueCount = 1,
        .pQueuePriorities = &priority,
    };
    segue_vulkan_advice advice;
    segue_vulkan_make_advice(&driver->base.devices[index].limits, traits, NULL, &advice);
    VkDeviceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .pNext = advice.features,
        .queueCreateInfoCount = 1,
        .pQueueCreateInfos = &queue,
        .enabledExtensionCount = advice.extension_count,
        .ppEnabledExtensionNames = advice.extensions,
    };
    return segue_vulkan_check(error, "vkCreateDevice",
                              driver->vk.vkCreateDevice(traits->physical, &info, NULL, handle));
}

static segue_status create_layouts(vulkan_device *device)
{
    VkDescriptorSetLayoutBinding bindings[SEGUE_MAX_BUFFERS];
    for (uint32_t index = 0; index < SEGUE_MAX_BUFFERS; index++)
        bindings[index] = (VkDescriptorSetLayoutBinding){
            .binding = index,
            .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
            .descriptorCount = 1,
            .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
        };
    VkDescriptorSetLayoutCreateInfo set = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = SEGUE_MAX_BUFFERS,
        .pBindings = bindings,
    };
    if (device->traits.push_descriptors)
        set.flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR;
    SEGUE_TRY(VULKAN_CALL(device, vkCreateDescriptorSetLayout, device->handle, &set, NULL,
                          &device->set_layout));

    VkPushConstantRange constants = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(vulkan_push_constants)};
    VkPipelineLayoutCreateInfo layout = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
        .setLayoutCount = 1,
        .pSetLayouts = &device->set_layout,
        .pushConstantRangeCount = 1,
        .pPushConstantRanges = &constants,
    };
    return VULKAN_CALL(device, vkCreatePipelineLayout, device->handle, &layout, NULL,
                       &device->layout);
}

static segue_status create_submissions(vulkan_device *device)
{
    VkCommandPoolCreateInfo pool = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
        .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
        .queueFamilyIndex = device->traits.queue_family,
    };
    SEGUE_TRY(VULKAN_CALL(device, vkCreateCommandPool, device->handle, &pool, NULL,
                          &device->command_pool));
    for (size_t index = 0; index < SEGUE_MAX_SUBMISSIONS; index++) {
        vulkan_submission *submission = &device->submissions[index];
        VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
        SEGUE_TRY(
            VULKAN_CALL(device, vkCreateFence, device->handle, &fence, NULL, &submission->fence));
        SEGUE_TRY(segue_vulkan_encoder_create(device, VK_COMMAND_BUFFER_LEVEL_PRIMARY,
                                              SEGUE_MAX_COMMANDS, &submission->encoder));
    }
    return SEGUE_OK;
}

/* Works on any device that has enabled what the traits name, and does not take ownership of it. */
static segue_status set_up(const vulkan_driver *driver, uint32_t index, VkDevice handle,
                           VkQueue queue, segue_error *error, segue_device **opened)
{
    vulkan_device *device = malloc(sizeof *device);
    if (!device)
        return segue_error_no_host_memory(error);
    *device = (vulkan_device){
        .base = {.backend = &segue_vulkan_backend,
                 .error = error,
                 .info = driver->base.devices[index],
                 .loop_budget = driver->traits[index].loop_budget},
        .traits = driver->traits[index],
        .handle = handle,
        .queue = queue,
    };
    for (size_t byte = 0; byte < VK_UUID_SIZE; byte++)
        snprintf(&device->base.compiler[2 * byte], 3, "%02x", device->traits.cache_uuid[byte]);
#define LOAD(name) device->vk.name = (PFN_##name)driver->vk.vkGetDeviceProcAddr(handle, #name);
    VULKAN_DEVICE_FUNCTIONS(LOAD)
#undef LOAD

    segue_status status = create_layouts(device);
    if (status == SEGUE_OK)
        status = create_submissions(device);
    if (status == SEGUE_OK)
        *opened = &device->base;
    else
        segue_vulkan_device_close(&device->base);
    return status;
}

segue_status segue_vulkan_device_open(segue_driver *base, uint32_t index, segue_error *error,
                                      segue_device **opened)
{
    const vulkan_driver *driver = (vulkan_driver *)base;
    VkDevice handle;
    VkQueue queue;
    SEGUE_TRY(create_handle(driver, index, error, &handle));
    driver->vk.vkGetDeviceQueue(handle, driver->traits[index].queue_family, 0, &queue);
    segue_status status = set_up(driver, index, handle, queue, error, opened);
    if (status == SEGUE_OK)
        ((vulkan_device *)*opened)->destroy_handle = driver->vk.vkDestroyDevice;
    else
        driver->vk.vkDestroyDevice(handle, NULL);
    return status;
}

static segue_status check_family(const vulkan_driver *driver, const segue_vulkan_device *lent,
                                 segue_error *error)
{
    VkQueueFamilyProperties families[VULKAN_MAX_FAMILIES];
    uint32_t count = COUNT_OF(families), family = lent->queue_family;
    driver->vk.vkGetPhysicalDeviceQueueFamilyProperties(driver->traits->physical, &count, families);
    if (family >= count || !(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT))
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "queue_family is %u; expected one that supports compute, such as %u",
                               family, driver->traits->queue_family);
    const VkDeviceCreateInfo *info = lent->create_info;
    bool has_queues = !info;
    for (uint32_t index = 0; info && index < info->queueCreateInfoCount; index++)
        has_queues |= info->pQueueCreateInfos[index].queueFamilyIndex == family;
    if (!has_queues)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "queue_family is %u, of which create_info has no queue", family);
    return SEGUE_OK;
}

segue_status segue_vulkan_device_borrow(segue_driver *base, const segue_vulkan_device *lent,
                                        segue_error *error, segue_device **opened)
{
    vulkan_driver *driver = (vulkan_driver *)base;
    SEGUE_TRY(check_family(driver, lent, error));
    driver->traits->queue_family = lent->queue_family;
    const VkDeviceCreateInfo nothing = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO};
    const VkDeviceCreateInfo *info = lent->create_info ? lent->create_info : &nothing;
    SEGUE_TRY(segue_vulkan_check_enabled(info, error));
    segue_vulkan_keep_enabled(info, &base->devices->limits, driver->traits);
    SEGUE_TRY(set_up(driver, 0, lent->device, lent->queue, error, opened));
    vulkan_device *device = (vulkan_device *)*opened;
    device->base.is_lent = true;
    device->lock_queue = lent->lock_queue;
    device->unlock_queue = lent->unlock_queue;
    device->lock_user = lent->user;
    return SEGUE_OK;
}

void segue_vulkan_device_close(segue_device *base)
{
    vulkan_device *device = (vulkan_device *)base;
    for (size_t index = 0; index < SEGUE_MAX_SUBMISSIONS; index++) {
        segue_vulkan_encoder_destroy(device, &device->submissions[index].encoder);
        device->vk.vkDestroyFence(device->handle, device->submissions[index].fence, NULL);
    }
    device->vk.vkDestroySemaphore(device->handle, device->exported_timeline, NULL);
    device->vk.vkDestroyCommandPool(device->handle, device->command_pool, NULL);
    device->vk.vkDestroyPipelineLayout(device->handle, device->layout, NULL);
    device->vk.vkDestroyDescriptorSetLayout(device->handle, device->set_layout, NULL);
    if (device->destroy_handle)
        device->destroy_handle(device->handle, NULL);
    free(device);
}
