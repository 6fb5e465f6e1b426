#include "application.h"

#include <stdlib.h>

static vulkan_application *own(application *app)
{
    return (vulkan_application *)app;
}

static segue_status wrap(application *app, size_t offset, segue_dtype dtype, segue_shape shape,
                         segue_tensor **tensor)
{
    return segue_vulkan_wrap(app->context, own(app)->buffer, offset, dtype, shape, tensor);
}

static void write_words(application *app, const int32_t *words)
{
    memcpy(own(app)->mapped, words, 4 * WORDS);
}

static void read_words(application *app, int32_t *words)
{
    memcpy(words, own(app)->mapped, 4 * WORDS);
}

static void fill(application *app, size_t first, size_t count, int32_t word)
{
    VkCommandBuffer commands;
    VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = own(app)->pool,
                                        .commandBufferCount = 1};
    VULKAN(vkAllocateCommandBuffers(own(app)->lent.device, &info, &commands));
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    VULKAN(vkBeginCommandBuffer(commands, &begin));
    vkCmdFillBuffer(commands, own(app)->buffer, 4 * first, 4 * count, (uint32_t)word);
    VULKAN(vkEndCommandBuffer(commands));
    VkSubmitInfo submission = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                               .commandBufferCount = 1,
                               .pCommandBuffers = &commands};
    VULKAN(vkQueueSubmit(own(app)->lent.queue, 1, &submission, VK_NULL_HANDLE));
}

static void finish(application *app)
{
    VULKAN(vkQueueWaitIdle(own(app)->lent.queue));
}

static segue_status hold(application *app)
{
    return segue_vulkan_wait(app->context, own(app)->gate, ++own(app)->holds);
}

#define FIND(name) ((PFN_##name)vkGetDeviceProcAddr(own(app)->lent.device, #name))

static void release(application *app)
{
    VkSemaphoreSignalInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO,
                                  .semaphore = own(app)->gate,
                                  .value = own(app)->holds};
    VULKAN(FIND(vkSignalSemaphoreKHR)(own(app)->lent.device, &info));
}

static segue_status signal_timeline(application *app)
{
    return segue_vulkan_signal(app->context, own(app)->signals, ++own(app)->signal_count);
}

static bool is_signalled(application *app, double seconds)
{
    VkSemaphoreWaitInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                .semaphoreCount = 1,
                                .pSemaphores = &own(app)->signals,
                                .pValues = &own(app)->signal_count};
    return FIND(vkWaitSemaphoresKHR)(own(app)->lent.device, &info, (uint64_t)(1e9 * seconds)) ==
           VK_SUCCESS;
}

static void close_application(application *app)
{
    segue_context_destroy(app->context);
    finish(app);
    VkDevice device = own(app)->lent.device;
    vkDestroySemaphore(device, own(app)->gate, NULL);
    vkDestroySemaphore(device, own(app)->signals, NULL);
    vkDestroyBuffer(device, own(app)->buffer, NULL);
    vkFreeMemory(device, own(app)->memory, NULL);
    vkDestroyCommandPool(device, own(app)->pool, NULL);
    vkDestroyDevice(device, NULL);
    vkDestroyInstance(own(app)->lent.gpu.instance, NULL);
    free(app);
}

static segue_vulkan_gpu find_gpu(const char *name)
{
    segue_vulkan_gpu gpu = {.get_proc_address = vkGetInstanceProcAddr};
    VkApplicationInfo about = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                               .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &about};
    VULKAN(vkCreateInstance(&info, NULL, &gpu.instance));
    VkPhysicalDevice found[16];
    uint32_t count = 16;
    VULKAN(vkEnumeratePhysicalDevices(gpu.instance, &count, found));
    for (uint32_t index = 0; index < count; index++) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(found[index], &properties);
        if (strcmp(properties.deviceName, name) == 0)
            gpu.physical_device = found[index];
    }
    return gpu;
}

static void create_device(vulkan_application *app)
{
    static const float priority = 1;
    segue_vulkan_device *lent = &app->lent;
    cr_assert_eq(segue_vulkan_advise(&lent->gpu, NULL, &app->advice, NULL), SEGUE_OK);
    lent->queue_family = app->advice.queue_family;
    app->queue_info = (VkDeviceQueueCreateInfo){.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                                .queueFamilyIndex = lent->queue_family,
                                                .queueCount = 1,
                                                .pQueuePriorities = &priority};
    app->device_info = (VkDeviceCreateInfo){.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                            .pNext = app->advice.features,
                                            .queueCreateInfoCount = 1,
                                            .pQueueCreateInfos = &app->queue_info,
                                            .enabledExtensionCount = app->advice.extension_count,
                                            .ppEnabledExtensionNames = app->advice.extensions};
    lent->create_info = &app->device_info;
    VULKAN(vkCreateDevice(lent->gpu.physical_device, lent->create_info, NULL, &lent->device));
    vkGetDeviceQueue(lent->device, lent->queue_family, 0, &lent->queue);

    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .queueFamilyIndex = lent->queue_family};
    VULKAN(vkCreateCommandPool(lent->device, &pool, NULL, &app->pool));
    VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                      .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
    VULKAN(vkCreateSemaphore(lent->device, &info, NULL, &app->gate));
    VULKAN(vkCreateSemaphore(lent->device, &info, NULL, &app->signals));
}

uint32_t find_memory_type(const vulkan_application *app, VkBuffer buffer,
                          VkMemoryPropertyFlags flags)
{
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(app->lent.device, buffer, &needs);
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(app->lent.gpu.physical_device, &memory);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) ||
           (memory.memoryTypes[type].propertyFlags & flags) != flags)
        type++;
    return type;
}

static void create_buffer(vulkan_application *app)
{
    VkDevice device = app->lent.device;
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .size = 4 * WORDS,
                               .usage = SEGUE_VULKAN_BUFFER_USAGE};
    VULKAN(vkCreateBuffer(device, &info, NULL, &app->buffer));
    VkMemoryAllocateInfo allocation = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .allocationSize = info.size,
        .memoryTypeIndex = find_memory_type(app, app->buffer,
                                            VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                                VK_MEMORY_PROPERTY_HOST_COHERENT_BIT),
    };
    VULKAN(vkAllocateMemory(device, &allocation, NULL, &app->memory));
    VULKAN(vkBindBufferMemory(device, app->buffer, app->memory, 0));
    VULKAN(vkMapMemory(device, app->memory, 0, VK_WHOLE_SIZE, 0, &app->mapped));
}

vulkan_application *open_vulkan_application(const segue_context *like)
{
    vulkan_application *app = malloc(sizeof *app);
    *app = (vulkan_application){
        .base = {NULL, wrap, write_words, read_words, fill, finish, hold, release, signal_timeline,
                 is_signalled, close_application},
        .lent.gpu = find_gpu(segue_context_device(like)->name),
    };
    create_device(app);
    create_buffer(app);
    segue_error error = {{0}};
    segue_status status = segue_vulkan_context_create(&app->lent, NULL, &app->base.context, &error);
    cr_assert_eq(status, SEGUE_OK, "%s", error.message);
    write_indices(&app->base);
    return app;
}
