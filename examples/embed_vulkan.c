/* Segue inside a Vulkan application. The application writes scores to its buffer, Segue finds the
 * best segments in place, and the application copies them on. A timeline semaphore orders the
 * three steps, and the host waits only at the very end. */
#include <math.h>
#include <segue/segue.h>
#include <segue/vulkan.h>
#include <stdio.h>
#include <stdlib.h>

enum { T = 12, K = 3, C = 2 };
enum { SCORES_WRITTEN = 1, SEGMENTS_FOUND = 2 }; /* the semaphore's values */

/* What the application's buffer holds. */
typedef struct contents {
    float emission[T][C];
    int32_t segments[T][4]; /* sequence, begin, end, label */
    int32_t segment_count;
} contents;

typedef struct buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
} buffer;

typedef struct application {
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDevice device;
    VkQueue queue;
    VkCommandPool pool;
    VkSemaphore timeline;
    buffer on_device, on_host;
    segue_context *context;
} application;

static void fail(const char *message)
{
    fprintf(stderr, "%s\n", message);
    exit(EXIT_FAILURE);
}

#define VULKAN(call) ((call) < 0 ? fail(#call " failed") : (void)0)

static void check(const segue_context *context, segue_status status)
{
    if (status != SEGUE_OK)
        fail(segue_context_error(context));
}

/* Takes a discrete GPU if there is one. */
static void choose_gpu(application *app)
{
    VkApplicationInfo about = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                               .apiVersion = VK_API_VERSION_1_1};
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &about};
    VULKAN(vkCreateInstance(&info, NULL, &app->instance));
    VkPhysicalDevice found[16];
    uint32_t count = 16;
    VULKAN(vkEnumeratePhysicalDevices(app->instance, &count, found));
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(found[i], &properties);
        if (i == 0 || properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU)
            app->physical = found[i];
    }
}

/* The device is made as Segue advises, and then lent to it. */
static void create_device(application *app)
{
    segue_vulkan_gpu gpu = {.instance = app->instance, .physical_device = app->physical};
    segue_vulkan_advice advice;
    segue_error error;
    if (segue_vulkan_advise(&gpu, NULL, &advice, &error) != SEGUE_OK)
        fail(error.message);
    if (!advice.timelines.timelineSemaphore)
        fail("this example needs timeline semaphores");

    VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueFamilyIndex = advice.queue_family,
                                     .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .pNext = advice.features,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue,
                               .enabledExtensionCount = advice.extension_count,
                               .ppEnabledExtensionNames = advice.extensions};
    VULKAN(vkCreateDevice(app->physical, &info, NULL, &app->device));
    vkGetDeviceQueue(app->device, advice.queue_family, 0, &app->queue);

    segue_vulkan_device lent = {.gpu = gpu,
                                .device = app->device,
                                .create_info = &info,
                                .queue = app->queue,
                                .queue_family = advice.queue_family};
    if (segue_vulkan_context_create(&lent, NULL, &app->context, &error) != SEGUE_OK)
        fail(error.message);

    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .queueFamilyIndex = advice.queue_family};
    VULKAN(vkCreateCommandPool(app->device, &pool, NULL, &app->pool));
    VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                      .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    VkSemaphoreCreateInfo semaphore = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                       .pNext = &type};
    VULKAN(vkCreateSemaphore(app->device, &semaphore, NULL, &app->timeline));
}

static buffer create_buffer(const application *app, VkMemoryPropertyFlags flags)
{
    buffer made;
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .size = sizeof(contents),
                               .usage = SEGUE_VULKAN_BUFFER_USAGE};
    VULKAN(vkCreateBuffer(app->device, &info, NULL, &made.handle));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(app->device, made.handle, &needs);
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(app->physical, &memory);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) ||
           (memory.memoryTypes[type].propertyFlags & flags) != flags)
        type++;
    VkMemoryAllocateInfo allocation = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                       .allocationSize = needs.size,
                                       .memoryTypeIndex = type};
    VULKAN(vkAllocateMemory(app->device, &allocation, NULL, &made.memory));
    VULKAN(vkBindBufferMemory(app->device, made.handle, made.memory, 0));
    return made;
}

static VkCommandBuffer begin_commands(const application *app)
{
    VkCommandBuffer commands;
    VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = app->pool,
                                        .commandBufferCount = 1};
    VULKAN(vkAllocateCommandBuffers(app->device, &info, &commands));
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    VULKAN(vkBeginCommandBuffer(commands, &begin));
    return commands;
}

/* The commands run once the semaphore is at `after`, and then raise it by one. */
static void submit(const application *app, VkCommandBuffer commands, uint64_t after)
{
    VULKAN(vkEndCommandBuffer(commands));
    VkTimelineSemaphoreSubmitInfo values = {
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .waitSemaphoreValueCount = 1,
        .pWaitSemaphoreValues = &after,
        .signalSemaphoreValueCount = 1,
        .pSignalSemaphoreValues = &(uint64_t){after + 1},
    };
    VkSubmitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
        .pNext = &values,
        .waitSemaphoreCount = 1,
        .pWaitSemaphores = &app->timeline,
        .pWaitDstStageMask = &(VkPipelineStageFlags){VK_PIPELINE_STAGE_TRANSFER_BIT},
        .commandBufferCount = 1,
        .pCommandBuffers = &commands,
        .signalSemaphoreCount = 1,
        .pSignalSemaphores = &app->timeline,
    };
    VULKAN(vkQueueSubmit(app->queue, 1, &info, VK_NULL_HANDLE));
}

/* In a real application, a shader of its own would compute these. */
static void write_scores(const application *app)
{
    const float signal[T] = {0.1f, 0, 0.9f, 0.1f, 0, 1, 0.9f, 0.2f, 1, 0.1f, 0, 0.1f};
    float emission[T][C];
    for (int t = 0; t < T; t++)
        for (int c = 0; c < C; c++)
            emission[t][c] = -((float)c - signal[t]) * ((float)c - signal[t]);
    VkCommandBuffer commands = begin_commands(app);
    vkCmdUpdateBuffer(commands, app->on_device.handle, offsetof(contents, emission),
                      sizeof emission, emission);
    submit(app, commands, SCORES_WRITTEN - 1);
}

static segue_tensor *wrap(const application *app, size_t offset, segue_dtype dtype,
                          segue_shape shape)
{
    segue_tensor *tensor;
    check(app->context,
          segue_vulkan_wrap(app->context, app->on_device.handle, offset, dtype, shape, &tensor));
    return tensor;
}

static segue_tensor *table(segue_context *context, segue_shape shape, const float *values)
{
    segue_tensor *tensor;
    check(context, segue_tensor_create(context, SEGUE_FLOAT32, shape, values, &tensor));
    return tensor;
}

/* The model is that of segment.c. */
static void find_segments(const application *app)
{
    segue_context *context = app->context;
    const float duration[K * C] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY, 0, 0};
    const float transition[C * C] = {-INFINITY, -0.5f, -0.5f, -INFINITY};
    segue_semicrf model = {
        .emission = wrap(app, offsetof(contents, emission), SEGUE_FLOAT32, SEGUE_SHAPE(1, T, C)),
        .duration = table(context, SEGUE_SHAPE(K, C), duration),
        .transition = table(context, SEGUE_SHAPE(C, C), transition),
        .tail = table(context, SEGUE_SHAPE(C), NULL),
    };
    segue_semicrf_decoding best = {
        .segments = wrap(app, offsetof(contents, segments), SEGUE_INT32, SEGUE_SHAPE(T, 4)),
        .segment_count = wrap(app, offsetof(contents, segment_count), SEGUE_INT32, SEGUE_SHAPE(1)),
    };
    check(context, segue_vulkan_wait(context, app->timeline, SCORES_WRITTEN));
    check(context, segue_semicrf_decode(context, &model, &best));
    check(context, segue_vulkan_signal(context, app->timeline, SEGMENTS_FOUND));
}

static void print_segments(const application *app)
{
    VkCommandBuffer commands = begin_commands(app);
    vkCmdCopyBuffer(commands, app->on_device.handle, app->on_host.handle, 1,
                    &(VkBufferCopy){.size = sizeof(contents)});
    VkMemoryBarrier to_host = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                               .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                         &to_host, 0, NULL, 0, NULL);
    submit(app, commands, SEGMENTS_FOUND);
    VULKAN(vkQueueWaitIdle(app->queue));
    check(app->context, segue_wait(app->context)); /* it would tell of a NaN among the scores */

    void *mapped;
    VULKAN(vkMapMemory(app->device, app->on_host.memory, 0, VK_WHOLE_SIZE, 0, &mapped));
    const contents *result = mapped;
    for (int i = 0; i < result->segment_count; i++) {
        const int32_t *row = result->segments[i];
        printf("[%d, %d) %s\n", row[1], row[2], row[3] ? "loud" : "quiet");
    }
}

static void destroy_buffer(const application *app, buffer unwanted)
{
    vkDestroyBuffer(app->device, unwanted.handle, NULL);
    vkFreeMemory(app->device, unwanted.memory, NULL);
}

int main(void)
{
    application app = {0};
    choose_gpu(&app);
    create_device(&app);
    app.on_device = create_buffer(&app, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    app.on_host = create_buffer(&app, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                          VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    write_scores(&app);
    find_segments(&app);
    print_segments(&app);

    segue_context_destroy(app.context); /* before anything that it was lent */
    destroy_buffer(&app, app.on_device);
    destroy_buffer(&app, app.on_host);
    vkDestroySemaphore(app.device, app.timeline, NULL);
    vkDestroyCommandPool(app.device, app.pool, NULL);
    vkDestroyDevice(app.device, NULL);
    vkDestroyInstance(app.instance, NULL);
    return EXIT_SUCCESS;
}
