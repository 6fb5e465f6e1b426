/* Opening the loader, making an instance and finding its devices. */
#include "backends/vulkan/internal.h"
#include "src/core/os.h"

#include <stdlib.h>

static void add_devices(vulkan_driver *driver)
{
    VkPhysicalDevice found[SEGUE_MAX_DEVICES];
    uint32_t count = SEGUE_MAX_DEVICES;
    /* The loader reports an error when none of its drivers finds a device. */
    if (driver->vk.vkEnumeratePhysicalDevices(driver->instance, &count, found) < 0)
        return;
    for (uint32_t index = 0; index < count; index++) {
        uint32_t next = driver->base.device_count;
        if (segue_vulkan_describe(&driver->vk, found[index], &driver->base.devices[next],
                                  &driver->traits[next]))
            driver->base.device_count++;
    }
}

static segue_status load(vulkan_driver *driver, segue_error *error)
{
    const char *file = segue_os_loader_name(SEGUE_VULKAN_LOADER);
    driver->library = segue_os_loader_open(SEGUE_VULKAN_LOADER);
    if (!driver->library)
        return segue_error_set(error, SEGUE_NO_DEVICE, "cannot load %s", file);
    PFN_vkGetInstanceProcAddr find =
        (PFN_vkGetInstanceProcAddr)segue_os_loader_find(driver->library, "vkGetInstanceProcAddr");
    if (!find || !find(NULL, "vkEnumerateInstanceVersion"))
        return segue_error_set(error, SEGUE_NO_DEVICE, "%s is older than Vulkan 1.1", file);

    VkApplicationInfo application = {
        .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
        .pEngineName = "Segue",
        .apiVersion = VK_API_VERSION_1_1,
    };
    VkInstanceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
        .pApplicationInfo = &application,
    };
    PFN_vkCreateInstance create = (PFN_vkCreateInstance)find(NULL, "vkCreateInstance");
    VkInstance instance;
    VkResult result = create(&info, NULL, &instance);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
        return segue_error_set(error, SEGUE_NO_DEVICE, "no driver is installed");
    SEGUE_TRY(segue_vulkan_check(error, "vkCreateInstance", result));
    driver->instance = instance;
#define LOAD(name) driver->vk.name = (PFN_##name)find(instance, #name);
    VULKAN_INSTANCE_FUNCTIONS(LOAD)
#undef LOAD
    driver->vk.list_matrices = find(instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
    add_devices(driver);
    return SEGUE_OK;
}

segue_status segue_vulkan_driver_open(segue_driver **opened, segue_error *error)
{
    vulkan_driver *driver = calloc(1, sizeof *driver);
    if (!driver)
        return segue_error_no_host_memory(error);
    driver->base.backend = &segue_vulkan_backend;
    segue_status status = load(driver, error);
    if (status != SEGUE_OK) {
        segue_vulkan_driver_close(&driver->base);
        return status;
    }
    *opened = &driver->base;
    return SEGUE_OK;
}

void segue_vulkan_driver_close(segue_driver *base)
{
    vulkan_driver *driver = (vulkan_driver *)base;
    if (driver->instance)
        driver->vk.vkDestroyInstance(driver->instance, NULL);
    segue_os_loader_close(driver->library);
    free(driver);
}
