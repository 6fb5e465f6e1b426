/* Stands in for Vulkan's loader in another process. The device is lost at submission number
 * SEGUE_SHIM_LOSS, and runs out of memory at allocation number SEGUE_SHIM_SHORTAGE. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define VK_NO_PROTOTYPES
#include <vulkan/vulkan.h>

static PFN_vkGetDeviceProcAddr real_find;
static PFN_vkQueueSubmit real_submit;
static PFN_vkAllocateMemory real_allocate;

static bool has_come(const char *variable, long *calls)
{
    const char *number = getenv(variable);
    return number && ++*calls >= strtol(number, NULL, 10);
}

static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *info, VkFence fence)
{
    static long calls;
    return has_come("SEGUE_SHIM_LOSS", &calls) ? VK_ERROR_DEVICE_LOST
                                               : real_submit(queue, count, info, fence);
}

static VkResult allocate(VkDevice device, const VkMemoryAllocateInfo *info,
                         const VkAllocationCallbacks *callbacks, VkDeviceMemory *memory)
{
    static long calls;
    return has_come("SEGUE_SHIM_SHORTAGE", &calls) ? VK_ERROR_OUT_OF_DEVICE_MEMORY
                                                   : real_allocate(device, info, callbacks, memory);
}

static PFN_vkVoidFunction find(VkDevice device, const char *name)
{
    real_submit = (PFN_vkQueueSubmit)real_find(device, "vkQueueSubmit");
    real_allocate = (PFN_vkAllocateMemory)real_find(device, "vkAllocateMemory");
    return strcmp(name, "vkQueueSubmit") == 0      ? (PFN_vkVoidFunction)submit
           : strcmp(name, "vkAllocateMemory") == 0 ? (PFN_vkVoidFunction)allocate
                                                   : real_find(device, name);
}

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name);

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name)
{
    PFN_vkGetInstanceProcAddr real;
    /* The real loader, by the name that it has for linking. */
    void *loader = dlopen("libvulkan.so", RTLD_NOW);
    if (!loader) { /* dlsym would find this function, which would call itself for ever */
        fprintf(stderr, "%s\n", dlerror());
        abort();
    }
    *(void **)&real = dlsym(loader, "vkGetInstanceProcAddr");
    if (strcmp(name, "vkGetDeviceProcAddr") != 0)
        return real(instance, name);
    real_find = (PFN_vkGetDeviceProcAddr)real(instance, name);
    return (PFN_vkVoidFunction)find;
}
