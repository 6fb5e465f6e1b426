#include "null_device.h"

#include "backends/vulkan/internal.h"

#include <string.h>

static PFN_vkGetDeviceProcAddr find_in_driver;

static VKAPI_ATTR VkResult VKAPI_CALL create_no_fence(VkDevice device,
                                                      const VkFenceCreateInfo *info,
                                                      const VkAllocationCallbacks *allocator,
                                                      VkFence *fence)
{
    (void)device, (void)info, (void)allocator;
    *fence = VK_NULL_HANDLE;
    return VK_SUCCESS;
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL find_function(VkDevice device, const char *name)
{
    return strcmp(name, "vkCreateFence") == 0 ? (PFN_vkVoidFunction)create_no_fence
                                              : find_in_driver(device, name);
}

segue_status open_null_device(segue_error *error, segue_device **device)
{
    segue_driver *driver;
    SEGUE_TRY(segue_vulkan_driver_open(&driver, error));
    if (driver->device_count == 0)
        return segue_error_set(error, SEGUE_NO_DEVICE, "there is no Vulkan device");
    vulkan_instance_functions *vk = &((vulkan_driver *)driver)->vk;
    find_in_driver = vk->vkGetDeviceProcAddr;
    vk->vkGetDeviceProcAddr = find_function;
    return segue_vulkan_device_open(driver, 0, error, device);
}
