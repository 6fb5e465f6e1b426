/* Opening the loader, making an instance and finding its devices. */
#include "backends/vulkan/internal.h"
#include "src/core/os.h"

#include <stdio.h>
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

/* NULL if it fails. */
static PFN_vkGetInstanceProcAddr open_loader(vulkan_driver *driver, segue_error *error)
{
    const char *file = segue_os_loader_name(SEGUE_VULKAN_LOADER);
    driver->library = segue_os_loader_open(SEGUE_VULKAN_LOADER);
    if (!driver->library) {
        segue_error_set(error, SEGUE_NO_DEVICE, "cannot load %s", file);
        return NULL;
    }
    PFN_vkGetInstanceProcAddr find =
        (PFN_vkGetInstanceProcAddr)segue_os_loader_find(driver->library, "vkGetInstanceProcAddr");
    if (find && find(NULL, "vkEnumerateInstanceVersion"))
        return find;
    segue_error_set(error, SEGUE_NO_DEVICE, "%s is older than Vulkan 1.1", file);
    return NULL;
}

/* False if any is missing, as those of Vulkan 1.1 may be from an older instance. */
static bool load_functions(vulkan_driver *driver, PFN_vkGetInstanceProcAddr find,
                           VkInstance instance)
{
    bool complete = true;
#define LOAD(name)                                                                                 \
    driver->vk.name = (PFN_##name)find(instance, #name);                                           \
    complete = complete && driver->vk.name;
    VULKAN_INSTANCE_FUNCTIONS(LOAD)
#undef LOAD
    driver->vk.list_matrices = find(instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
    return complete;
}

static segue_status create_instance(vulkan_driver *driver, PFN_vkGetInstanceProcAddr find,
                                    segue_error *error)
{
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
    if (load_functions(driver, find, instance))
        add_devices(driver);
    return SEGUE_OK;
}

static segue_status borrow_instance(vulkan_driver *driver, PFN_vkGetInstanceProcAddr find,
                                    const segue_vulkan_gpu *gpu, segue_error *error)
{
    segue_device_info *info = driver->base.devices;
    if (!load_functions(driver, find, gpu->instance))
        return segue_error_set(error, SEGUE_NO_DEVICE, "gpu.instance is older than Vulkan 1.1");
    if (!segue_vulkan_describe(&driver->vk, gpu->physical_device, info, driver->traits))
        return segue_error_set(error, SEGUE_NO_DEVICE,
                               "gpu.physical_device lacks Vulkan 1.1, or compute with %d buffers, "
                               "%d threads and %d bytes of shared memory",
                               SEGUE_MAX_BUFFERS, SEGUE_MIN_THREADS, SEGUE_MIN_SHARED_BYTES);
    snprintf(info->id, sizeof info->id, "%s", segue_vulkan_backend.name);
    driver->base.device_count = 1;
    return SEGUE_OK;
}

static segue_status load(vulkan_driver *driver, const segue_vulkan_gpu *gpu, segue_error *error)
{
    PFN_vkGetInstanceProcAddr find =
        gpu && gpu->get_proc_address ? gpu->get_proc_address : open_loader(driver, error);
    if (!find)
        return SEGUE_NO_DEVICE;
    return gpu ? borrow_instance(driver, find, gpu, error) : create_instance(driver, find, error);
}

/* With no `gpu`, it makes an instance of its own. */
segue_status segue_vulkan_driver_borrow(const segue_vulkan_gpu *gpu, segue_driver **opened,
                                        segue_error *error)
{
    vulkan_driver *driver = calloc(1, sizeof *driver);
    if (!driver)
        return segue_error_no_host_memory(error);
    driver->base.backend = &segue_vulkan_backend;
    segue_status status = load(driver, gpu, error);
    if (status != SEGUE_OK) {
        segue_vulkan_driver_close(&driver->base);
        return status;
    }
    *opened = &driver->base;
    return SEGUE_OK;
}

segue_status segue_vulkan_driver_open(segue_driver **opened, segue_error *error)
{
    return segue_vulkan_driver_borrow(NULL, opened, error);
}

void segue_vulkan_driver_close(segue_driver *base)
{
    vulkan_driver *driver = (vulkan_driver *)base;
    if (driver->instance)
        driver->vk.vkDestroyInstance(driver->instance, NULL);
    segue_os_loader_close(driver->library);
    free(driver);
}
