#include "application.h"

#include <pthread.h>

TestSuite(vulkan, .timeout = 120);

static segue_context *lend(const segue_vulkan_device *device)
{
    segue_context *context;
    segue_error error = {{0}};
    segue_status status = segue_vulkan_context_create(device, NULL, &context, &error);
    cr_assert_eq(status, SEGUE_OK, "%s", error.message);
    return context;
}

/* Lends a new device, made with just these. */
static void with_device(const vulkan_application *app, const void *features,
                        void (*body)(segue_context *context, const segue_limits *best))
{
    VkDeviceCreateInfo info = app->device_info;
    info.pNext = features;
    info.enabledExtensionCount = 0;
    segue_vulkan_device lent = app->lent;
    lent.gpu.get_proc_address = NULL;
    lent.create_info = features ? &info : NULL;
    VULKAN(vkCreateDevice(lent.gpu.physical_device, &info, NULL, &lent.device));
    vkGetDeviceQueue(lent.device, lent.queue_family, 0, &lent.queue);
    segue_context *context = lend(&lent);
    segue_tensor *tensor = ramp(context, 100, 0);
    OK(add_two(tensor));
    expect_words(tensor, 2, 1);
    body(context, &segue_context_device(app->base.context)->limits);
    segue_context_destroy(context);
    vkDestroyDevice(lent.device, NULL);
}

static void expect_nothing_optional(segue_context *context, const segue_limits *best)
{
    const segue_limits *limits = &segue_context_device(context)->limits;
    cr_expect(limits->subgroup_size == 1 && limits->tensor_rows == 1 && best->subgroup_size > 1);
    FAILS(segue_vulkan_signal(context, NULL, 1), SEGUE_BAD_ARGUMENT, "timelineSemaphore");
    segue_exported_memory memory;
    segue_tensor *tensor;
    FAILS(segue_interop_export_tensor(context, SEGUE_INT32, SEGUE_SHAPE(1), &memory, &tensor),
          SEGUE_NO_DEVICE, "VK_KHR_external_memory_fd");
    FAILS(segue_interop_export_semaphore(context, &memory.fd), SEGUE_NO_DEVICE,
          "VK_KHR_external_semaphore_fd");
}

API_TEST(vulkan, uses_nothing_that_was_not_enabled)
{
    (void)context;
    with_device(app, NULL, expect_nothing_optional);
}

static void expect_subgroups_and_timelines(segue_context *context, const segue_limits *best)
{
    const segue_limits *limits = &segue_context_device(context)->limits;
    cr_expect(limits->subgroup_size == best->subgroup_size && limits->tensor_rows == 1);
    FAILS(segue_vulkan_signal(context, NULL, 1), SEGUE_BAD_ARGUMENT, "timeline is NULL");
}

API_TEST(vulkan, finds_features_in_the_structs_of_core_versions)
{
    (void)context;
    VkPhysicalDeviceVulkan13Features newer = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
        .subgroupSizeControl = VK_TRUE,
        .computeFullSubgroups = VK_TRUE,
    };
    VkPhysicalDeviceVulkan12Features features = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
        .pNext = &newer,
        .timelineSemaphore = VK_TRUE,
    };
    with_device(app, &features, expect_subgroups_and_timelines);
}

DEVICE_TEST(vulkan, the_advice_gives_all_that_a_device_of_its_own_has)
{
    if (is_opencl(context))
        return;
    vulkan_application *app = open_vulkan_application(context);
    const segue_device_info *own = segue_context_device(context);
    const segue_device_info *lent = segue_context_device(app->base.context);
    cr_expect_eq(lent->limits.subgroup_size, own->limits.subgroup_size);
    cr_expect_eq(lent->limits.tensor_rows, own->limits.tensor_rows);
    cr_expect_str_eq(lent->uuid, own->uuid);

    segue_vulkan_advice advice;
    VkBaseOutStructure next = {0};
    OK(segue_vulkan_advise(&app->lent.gpu, &next, &advice, NULL));
    cr_expect_eq(advice.timelines.pNext, &next);
    app->base.close(&app->base);
}

API_TEST(vulkan, work_waits_for_every_semaphore)
{
    segue_tensor *tensor = wrap_words(&app->base, 0, 10);
    OK(app->base.hold(&app->base));
    OK(segue_vulkan_wait(context, app->signals, 0));
    OK(add_two(tensor));
    OK(app->base.signal(&app->base));
    cr_expect_not(app->base.is_signalled(&app->base, 0.05));
    app->base.release(&app->base);
    cr_assert(app->base.is_signalled(&app->base, 60));
    expect_changed(&app->base, 0, 10, 2, 1);
}

typedef struct queue_lock {
    pthread_mutex_t mutex;
    int turns;
} queue_lock;

static void lock(void *user)
{
    queue_lock *shared = user;
    pthread_mutex_lock(&shared->mutex);
    shared->turns++;
}

static void unlock(void *user)
{
    pthread_mutex_unlock(&((queue_lock *)user)->mutex);
}

enum { TURNS = 100 };

static void *add_in_turns(void *tensor)
{
    for (int turn = 0; turn < TURNS; turn++)
        if (add_two(tensor) != SEGUE_OK || segue_wait(segue_tensor_context(tensor)) != SEGUE_OK)
            break;
    return NULL;
}

/* The validation layer reports any two threads that use the queue at once. */
API_TEST(vulkan, contexts_in_threads_share_a_queue_by_its_lock)
{
    queue_lock shared = {PTHREAD_MUTEX_INITIALIZER, 0};
    segue_vulkan_device lent = app->lent;
    lent.lock_queue = lock;
    lent.unlock_queue = unlock;
    lent.user = &shared;
    segue_tensor *tensors[2];
    pthread_t threads[2];
    for (size_t index = 0; index < 2; index++) {
        context = lend(&lent);
        OK(segue_vulkan_wrap(context, app->buffer, 1024 * index, SEGUE_INT32, SEGUE_SHAPE(256),
                             &tensors[index]));
        cr_assert_eq(pthread_create(&threads[index], NULL, add_in_turns, tensors[index]), 0);
    }
    for (size_t index = 0; index < 2; index++) {
        pthread_join(threads[index], NULL);
        segue_context_destroy(segue_tensor_context(tensors[index]));
    }
    cr_expect_eq(shared.turns, 2 * TURNS);
    expect_changed(&app->base, 0, 512, 2 * TURNS, 1);
}

API_TEST(vulkan, refuses_bad_arguments)
{
    segue_tensor *tensor;
    FAILS(segue_vulkan_wrap(context, NULL, 0, SEGUE_INT32, SEGUE_SHAPE(1), &tensor),
          SEGUE_BAD_ARGUMENT, "buffer is NULL");
    FAILS(segue_vulkan_wait(context, NULL, 1), SEGUE_BAD_ARGUMENT, "timeline is NULL");
    OK(segue_vulkan_wait(context, app->gate, 0));
    FAILS(segue_vulkan_signal(context, app->gate, 0), SEGUE_BAD_ARGUMENT, "expected more than 0");

    segue_error error;
    segue_vulkan_advice advice;
    REFUSES(segue_vulkan_advise(NULL, NULL, &advice, &error), "gpu is NULL");
    REFUSES(segue_vulkan_advise(&app->lent.gpu, NULL, NULL, &error), "advice is NULL");
    REFUSES(segue_vulkan_context_create(NULL, NULL, &context, &error), "device is NULL");
    VkDeviceCreateInfo no_queues = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO};
    VkDeviceCreateInfo no_scope = app->device_info;
    no_scope.pNext = &(VkPhysicalDeviceVulkan12Features){
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
        .vulkanMemoryModel = VK_TRUE,
    };
#define WITH(member, value, cause)                                                                 \
    do {                                                                                           \
        segue_vulkan_device lent = app->lent;                                                      \
        lent.member = value;                                                                       \
        REFUSES(segue_vulkan_context_create(&lent, NULL, &context, &error), cause);                \
    } while (0)
    WITH(gpu.instance, NULL, "gpu.instance is NULL");
    WITH(gpu.physical_device, NULL, "gpu.physical_device is NULL");
    WITH(device, NULL, "device.device is NULL");
    WITH(queue, NULL, "device.queue is NULL");
    WITH(queue_family, 99, "queue_family is 99");
    WITH(create_info, &no_queues, "create_info has no queue");
    WITH(create_info, &no_scope, "need vulkanMemoryModelDeviceScope");
    WITH(lock_queue, lock, "only one of");
    cr_expect_null(context);
}
