/* What the files of the Vulkan backend share. */
#ifndef SEGUE_BACKENDS_VULKAN_INTERNAL_H
#define SEGUE_BACKENDS_VULKAN_INTERNAL_H

#include "backends/backend.h"
#include "src/core/error.h"
#include "src/core/sizes.h"

#define VK_NO_PROTOTYPES
#include <segue/vulkan.h>

enum { VULKAN_MAX_FAMILIES = 16 }; /* of queues; any more are not seen */

/* Each instance and each device has its own table, so contexts share nothing. */
// clang-format off
#define VULKAN_INSTANCE_FUNCTIONS(X)                                                               \
    X(vkCreateDevice) X(vkDestroyDevice) X(vkDestroyInstance)                                      \
    X(vkEnumerateDeviceExtensionProperties) X(vkEnumeratePhysicalDevices) X(vkGetDeviceProcAddr)   \
    X(vkGetDeviceQueue) X(vkGetPhysicalDeviceFeatures2) X(vkGetPhysicalDeviceMemoryProperties)     \
    X(vkGetPhysicalDeviceProperties) X(vkGetPhysicalDeviceProperties2)                             \
    X(vkGetPhysicalDeviceQueueFamilyProperties) X(vkGetPhysicalDeviceExternalBufferProperties)     \
    X(vkGetPhysicalDeviceExternalSemaphoreProperties)

#define VULKAN_DEVICE_FUNCTIONS(X)                                                                 \
    X(vkAllocateCommandBuffers) X(vkAllocateDescriptorSets) X(vkAllocateMemory)                    \
    X(vkBeginCommandBuffer) X(vkBindBufferMemory) X(vkCmdBindDescriptorSets) X(vkCmdBindPipeline)  \
    X(vkCmdCopyBuffer) X(vkCmdDispatch) X(vkCmdExecuteCommands) X(vkCmdFillBuffer)                 \
    X(vkCmdPipelineBarrier) X(vkCmdPushConstants) X(vkCmdPushDescriptorSetKHR) X(vkCreateBuffer)   \
    X(vkCreateCommandPool) X(vkCreateComputePipelines) X(vkCreateDescriptorPool)                   \
    X(vkCreateDescriptorSetLayout) X(vkCreateFence) X(vkCreatePipelineCache)                       \
    X(vkCreatePipelineLayout) X(vkCreateShaderModule) X(vkDestroyBuffer) X(vkDestroyCommandPool)   \
    X(vkDestroyDescriptorPool) X(vkDestroyDescriptorSetLayout) X(vkDestroyFence)                   \
    X(vkDestroyPipeline) X(vkDestroyPipelineCache) X(vkDestroyPipelineLayout)                      \
    X(vkDestroyShaderModule) X(vkEndCommandBuffer) X(vkFreeCommandBuffers) X(vkFreeMemory)         \
    X(vkGetBufferMemoryRequirements) X(vkGetFenceStatus) X(vkGetPipelineCacheData) X(vkMapMemory)  \
    X(vkQueueSubmit) X(vkResetDescriptorPool) X(vkResetFences) X(vkUpdateDescriptorSets)           \
    X(vkWaitForFences) X(vkCreateSemaphore) X(vkDestroySemaphore) X(vkGetMemoryFdKHR)              \
    X(vkGetSemaphoreFdKHR)
// clang-format on

#define DECLARE(name) PFN_##name name;
typedef struct vulkan_instance_functions {
    VULKAN_INSTANCE_FUNCTIONS(DECLARE)
    PFN_vkVoidFunction list_matrices; /* older headers lack its type; it may be NULL */
} vulkan_instance_functions;

typedef struct vulkan_device_functions {
    VULKAN_DEVICE_FUNCTIONS(DECLARE)
} vulkan_device_functions;
#undef DECLARE

/* What the backend needs to know of a physical device, beyond its segue_device_info. */
typedef struct vulkan_traits {
    VkPhysicalDevice physical;
    uint32_t queue_family;
    uint32_t alignment; /* of a bound range */
    bool push_descriptors;
    bool chooses_subgroup_size; /* it has several, so each pipeline must ask for one */
    bool timelines;
    bool exports_timelines, exports_memory;
    bool dedicates_exports; /* such memory must be allocated for one buffer */
    uint64_t loop_budget;
    uint8_t cache_uuid[VK_UUID_SIZE];
    VkPhysicalDeviceMemoryProperties memory;
} vulkan_traits;

typedef struct vulkan_driver {
    segue_driver base;
    void *library;
    VkInstance instance; /* set if it is ours to destroy */
    vulkan_instance_functions vk;
    vulkan_traits traits[SEGUE_MAX_DEVICES];
} vulkan_driver;

/* A command buffer with the descriptors of its launches. */
typedef struct vulkan_encoder {
    VkCommandBuffer commands;
    VkDescriptorPool descriptors; /* only without push descriptors */
    bool writes_to_host;
    /* Exported buffers that it has taken from the other API, and has yet to give back. */
    uint32_t taken_count;
    VkBuffer taken[4 * SEGUE_MAX_BUFFERS];
} vulkan_encoder;

typedef struct vulkan_submission {
    vulkan_encoder encoder;
    VkFence fence;
} vulkan_submission;

/* When a timeline semaphore reaches a value. The zero value is none. */
typedef struct vulkan_moment {
    VkSemaphore timeline;
    uint64_t value;
} vulkan_moment;

typedef struct vulkan_device {
    segue_device base;
    vulkan_device_functions vk;
    vulkan_traits traits;
    VkDevice handle;
    PFN_vkDestroyDevice destroy_handle; /* set if the handle is ours to destroy */
    VkQueue queue;
    void (*lock_queue)(void *user), (*unlock_queue)(void *user); /* both or neither */
    void *lock_user;
    VkCommandPool command_pool;
    VkDescriptorSetLayout set_layout; /* one layout serves every kernel */
    VkPipelineLayout layout;
    vulkan_submission submissions[SEGUE_MAX_SUBMISSIONS]; /* number n at n modulo their count */
    uint64_t submitted, waited;
    bool encoding;                        /* submission number `submitted` has been begun */
    vulkan_moment next_wait, next_signal; /* of that submission */
    VkSemaphore exported_timeline;        /* once it has been asked for */
} vulkan_device;

typedef enum vulkan_buffer_kind {
    VULKAN_PLAIN,
    VULKAN_STAGING,
    VULKAN_EXPORTED,
    VULKAN_LENT,
} vulkan_buffer_kind;

typedef struct vulkan_buffer {
    segue_buffer base;
    vulkan_buffer_kind kind;
    VkBuffer handle;
    VkDeviceMemory memory;
} vulkan_buffer;

typedef struct vulkan_pipeline {
    segue_pipeline base;
    VkPipeline handle;
    VkPipelineCache cache; /* holds this pipeline alone, so that it can be saved alone */
} vulkan_pipeline;

typedef struct vulkan_push_constants {
    uint8_t offsets[SEGUE_MAX_BUFFERS];
    uint32_t arguments[SEGUE_MAX_ARGUMENTS];
} vulkan_push_constants;

/* Turns the result of the named call into a status and a message. */
segue_status segue_vulkan_check(segue_error *error, const char *call, VkResult result);

#define VULKAN_CALL(device, name, ...)                                                             \
    segue_vulkan_check((device)->base.error, #name, (device)->vk.name(__VA_ARGS__))

/* False if the device is below what the library needs. */
bool segue_vulkan_describe(const vulkan_instance_functions *vk, VkPhysicalDevice physical,
                           segue_device_info *info, vulkan_traits *traits);

typedef struct vulkan_extensions {
    VkExtensionProperties *items;
    uint32_t count;
} vulkan_extensions;

bool segue_vulkan_lists(vulkan_extensions extensions, const char *name);

/* Sets the tensor cores in the limits. */
void segue_vulkan_find_matrices(const vulkan_instance_functions *vk, VkPhysicalDevice physical,
                                vulkan_extensions extensions, segue_limits *limits);

/* Sets the traits that concern exporting. */
void segue_vulkan_find_exports(const vulkan_instance_functions *vk, vulkan_extensions extensions,
                               vulkan_traits *traits);

/* Older headers lack these. The KHR extension's struct has the members of NVIDIA's. */
#define VULKAN_MATRIX_EXTENSION "VK_KHR_cooperative_matrix"
#define VULKAN_MATRIX_FEATURES ((VkStructureType)1000506000)

/* All that a device with these limits and traits should enable, chained before `next`. */
void segue_vulkan_make_advice(const segue_limits *limits, const vulkan_traits *traits, void *next,
                              segue_vulkan_advice *advice);
/* Adds an extension, and chains its struct of features unless that is NULL. */
void segue_vulkan_advise_feature(segue_vulkan_advice *advice, const char *extension, void *feature);
void segue_vulkan_advise_matrices(segue_vulkan_advice *advice);

/* Fails if what `info` enabled would make the kernels invalid. */
segue_status segue_vulkan_check_enabled(const VkDeviceCreateInfo *info, segue_error *error);
/* Does without whatever `info` did not enable. */
void segue_vulkan_keep_enabled(const VkDeviceCreateInfo *info, segue_limits *limits,
                               vulkan_traits *traits);

/* A driver whose one device is the application's GPU, and a device on the application's queue. */
segue_status segue_vulkan_driver_borrow(const segue_vulkan_gpu *gpu, segue_driver **opened,
                                        segue_error *error);
segue_status segue_vulkan_device_borrow(segue_driver *base, const segue_vulkan_device *lent,
                                        segue_error *error, segue_device **opened);

segue_status segue_vulkan_buffer_allocate(vulkan_device *device, uint64_t bytes,
                                          vulkan_buffer_kind kind, segue_buffer **created);
segue_status segue_vulkan_buffer_borrow(vulkan_device *device, VkBuffer handle,
                                        segue_buffer **created);
/* The memory that a buffer takes: its size, perhaps rounded up. Vulkan does not tell the size. */
uint64_t segue_vulkan_buffer_extent(const vulkan_device *device, VkBuffer handle);

/* The first of the `allowed` types that has all of `flags`, or -1. */
int segue_vulkan_memory_type(const VkPhysicalDeviceMemoryProperties *memory, uint32_t allowed,
                             VkMemoryPropertyFlags flags);

/* An encoder is destroyed even if creating it failed. It holds up to `capacity` commands. */
segue_status segue_vulkan_encoder_create(vulkan_device *device, VkCommandBufferLevel level,
                                         uint32_t capacity, vulkan_encoder *encoder);
void segue_vulkan_encoder_destroy(vulkan_device *device, vulkan_encoder *encoder);
/* Forgets what the encoder held. */
segue_status segue_vulkan_encoder_begin(vulkan_device *device, vulkan_encoder *encoder,
                                        VkCommandBufferUsageFlags usage);
segue_status segue_vulkan_encoder_add(vulkan_device *device, vulkan_encoder *encoder,
                                      const segue_command *command);
void segue_vulkan_encoder_add_barrier(vulkan_device *device, vulkan_encoder *encoder);
/* The same against all stages, an application's and the host included. */
void segue_vulkan_encoder_add_full_barrier(vulkan_device *device, vulkan_encoder *encoder);
void segue_vulkan_encoder_add_secondary(vulkan_device *device, vulkan_encoder *encoder,
                                        const vulkan_encoder *secondary);
segue_status segue_vulkan_encoder_end(vulkan_device *device, vulkan_encoder *encoder);

/* The entries of the backend's table. */
segue_status segue_vulkan_driver_open(segue_driver **opened, segue_error *error);
void segue_vulkan_driver_close(segue_driver *base);
segue_status segue_vulkan_device_open(segue_driver *base, uint32_t index, segue_error *error,
                                      segue_device **opened);
void segue_vulkan_device_close(segue_device *base);
segue_status segue_vulkan_buffer_create(segue_device *base, uint64_t bytes, bool staging,
                                        segue_buffer **created);
void segue_vulkan_buffer_destroy(segue_device *base, segue_buffer *buffer);
segue_status segue_vulkan_pipeline_create(segue_device *base, const segue_recipe *recipe,
                                          segue_blob saved, segue_pipeline **created);
segue_blob segue_vulkan_pipeline_save(segue_device *base, segue_pipeline *pipeline);
void segue_vulkan_pipeline_destroy(segue_device *base, segue_pipeline *pipeline);
segue_status segue_vulkan_batch_create(segue_device *base, const segue_command *commands,
                                       uint32_t count, segue_batch **created);
void segue_vulkan_batch_destroy(segue_device *base, segue_batch *batch);
segue_status segue_vulkan_enqueue(segue_device *base, const segue_command *command);
segue_status segue_vulkan_enqueue_batch(segue_device *base, segue_batch *batch, bool barrier);
segue_status segue_vulkan_submit(segue_device *base);
segue_status segue_vulkan_wait_oldest(segue_device *base);
segue_status segue_vulkan_finish(segue_device *base);
extern const segue_exporter segue_vulkan_exporter;

#endif
