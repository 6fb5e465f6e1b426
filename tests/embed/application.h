/* An application with a device, a queue and a buffer of its own, in either API. */
#ifndef TESTS_EMBED_APPLICATION_H
#define TESTS_EMBED_APPLICATION_H

#define CL_TARGET_OPENCL_VERSION 120

#include "tests/core/support.h"

#include <segue/opencl.h>
#include <segue/vulkan.h>

enum { WORDS = 1024 }; /* in the buffer */

/* The first member of each API's larger struct. */
typedef struct application {
    segue_context *context; /* on the application's queue */
    segue_status (*wrap)(struct application *app, size_t offset, segue_dtype dtype,
                         segue_shape shape, segue_tensor **tensor);
    /* These two go past that queue, and are done when they return. */
    void (*write)(struct application *app, const int32_t *words);
    void (*read)(struct application *app, int32_t *words);
    /* Adds a command to that queue, with no barrier and no wait. */
    void (*fill)(struct application *app, size_t first, size_t count, int32_t word);
    void (*finish)(struct application *app);
    /* Segue's later work waits for a gate, which `release` opens. */
    segue_status (*hold)(struct application *app);
    void (*release)(struct application *app);
    /* Segue signals; and whether the latest signal has come within about that time. */
    segue_status (*signal)(struct application *app);
    bool (*is_signalled)(struct application *app, double seconds);
    void (*close)(struct application *app);
} application;

typedef struct opencl_application {
    application base;
    cl_device_id device;
    cl_context opencl;
    cl_command_queue queue, other_queue;
    cl_mem buffer;
    cl_event gate, signalled;
} opencl_application;

typedef struct vulkan_application {
    application base;
    segue_vulkan_advice advice;
    VkDeviceQueueCreateInfo queue_info;
    VkDeviceCreateInfo device_info;
    segue_vulkan_device lent;
    VkCommandPool pool;
    VkBuffer buffer;
    VkDeviceMemory memory;
    void *mapped;
    VkSemaphore gate, signals;
    uint64_t holds, signal_count;
} vulkan_application;

/* Each is on the same hardware as `like`. */
opencl_application *open_opencl_application(const segue_context *like);
vulkan_application *open_vulkan_application(const segue_context *like);
application *open_application(const segue_context *like);

uint32_t find_memory_type(const vulkan_application *app, VkBuffer buffer,
                          VkMemoryPropertyFlags flags);

/* Wraps `count` words of the buffer, from word `first` on. */
segue_tensor *wrap_words(application *app, size_t first, int64_t count);

/* Has word i of the buffer hold i. */
void write_indices(application *app);

/* Word i holds value + step * (i - first) within the range, and i outside it. */
void expect_changed(application *app, int32_t first, int32_t count, int32_t value, int32_t step);

/* The body gets `app`, and its context as `context`. */
#define APPLICATION_TEST(suite, name)                                                              \
    static void suite##_##name##_in(application *app, segue_context *context);                     \
    DEVICE_TEST(suite, name)                                                                       \
    {                                                                                              \
        application *app = open_application(context);                                              \
        suite##_##name##_in(app, app->context);                                                    \
        app->close(app);                                                                           \
    }                                                                                              \
    static void suite##_##name##_in(application *app, segue_context *context)

/* The same for the devices of one API, opencl or vulkan. */
#define API_TEST(api, name)                                                                        \
    static void api##_##name##_in(api##_application *app, segue_context *context);                 \
    DEVICE_TEST(api, name)                                                                         \
    {                                                                                              \
        if (!strstr(device_id(context), #api))                                                     \
            return;                                                                                \
        api##_application *app = open_##api##_application(context);                                \
        api##_##name##_in(app, app->base.context);                                                 \
        app->base.close(&app->base);                                                               \
    }                                                                                              \
    static void api##_##name##_in(api##_application *app, segue_context *context)

#define VULKAN(call) cr_assert_eq(call, VK_SUCCESS)
#define OPENCL(call) cr_assert_eq(call, CL_SUCCESS)

/* For calls that describe a failure in a variable named `error`. */
#define REFUSES(call, cause)                                                                       \
    cr_expect((call) == SEGUE_BAD_ARGUMENT && strstr(error.message, cause), "%s", error.message)

#endif
