/* Running on an application's own Vulkan device, queue and buffers.
 *
 * Segue's work joins the queue at segue_submit, segue_vulkan_signal or a wait, or sooner if there
 * is much of it. Each of its submissions begins and ends with a full barrier, so on one queue the
 * order of submission is enough. Timeline semaphores order it against other queues. */
#ifndef SEGUE_VULKAN_H
#define SEGUE_VULKAN_H

#include <segue/tensor.h>
#include <vulkan/vulkan_core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct segue_vulkan_gpu {
    PFN_vkGetInstanceProcAddr get_proc_address; /* NULL: the system loader's */
    VkInstance instance;                        /* made with an apiVersion of 1.1 or more */
    VkPhysicalDevice physical_device;
} segue_vulkan_gpu;

/* What to give vkCreateDevice for Segue to run at its best. None of it is required. */
typedef struct segue_vulkan_advice {
    /* One without graphics if there is one, which is faster on NVIDIA's GPUs. */
    uint32_t queue_family;
    uint32_t extension_count;
    const char *extensions[16];
    /* For VkDeviceCreateInfo.pNext. It points into this struct, which must therefore not move.
     * Vulkan forbids most of these beside VkPhysicalDeviceVulkan12Features or Vulkan13Features: set
     * the members of the same names there instead, and chain only `matrices`, with a new pNext. */
    void *features;
    /* Those that the device lacks stay zero. */
    VkPhysicalDeviceTimelineSemaphoreFeaturesKHR timelines;
    VkPhysicalDeviceSubgroupSizeControlFeaturesEXT subgroups;
    VkPhysicalDeviceShaderFloat16Int8FeaturesKHR halves;
    VkPhysicalDeviceVulkanMemoryModelFeaturesKHR memory_model;
    /* Really the KHR extension's struct, which has the same members but is not in older headers. */
    VkPhysicalDeviceCooperativeMatrixFeaturesNV matrices;
} segue_vulkan_advice;

/* The chain of features ends with `next`, the application's own, which may be NULL. Fails with
 * SEGUE_NO_DEVICE if the GPU is below what Segue needs. */
SEGUE_API segue_status segue_vulkan_advise(const segue_vulkan_gpu *gpu, void *next,
                                           segue_vulkan_advice *advice, segue_error *error);

/* The handles must outlive the context. */
typedef struct segue_vulkan_device {
    segue_vulkan_gpu gpu;
    VkDevice device;
    /* What `device` was made with: Segue uses only the extensions and features that this enabled.
     * It is not kept. NULL means that none was. */
    const VkDeviceCreateInfo *create_info;
    VkQueue queue;
    uint32_t queue_family; /* of `queue`; it must support compute */
    /* Both or neither. Called around each use of `queue`, for when other threads submit to it. */
    void (*lock_queue)(void *user);
    void (*unlock_queue)(void *user);
    void *user;
} segue_vulkan_device;

/* As segue_context_create, but params->device must be NULL. The device's id is just "vulkan". */
SEGUE_API segue_status segue_vulkan_context_create(const segue_vulkan_device *device,
                                                   const segue_context_params *params,
                                                   segue_context **context, segue_error *error);

/* What a wrapped buffer must have been created with. */
#define SEGUE_VULKAN_BUFFER_USAGE                                                                  \
    (VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |                       \
     VK_BUFFER_USAGE_TRANSFER_DST_BIT)

/* Makes a tensor of the buffer's bytes from `offset` on, with no copy. The offset is a multiple of
 * the element's size; multiples of 16 are faster. The buffer must have memory bound, and outlive
 * the tensor, its views and recordings, and the work queued on them. If another queue family uses
 * it, it needs VK_SHARING_MODE_CONCURRENT. Tensors may overlap within one buffer, but not by way
 * of two buffers that are bound to the same memory. */
SEGUE_API segue_status segue_vulkan_wrap(segue_context *context, VkBuffer buffer,
                                         VkDeviceSize offset, segue_dtype dtype, segue_shape shape,
                                         segue_tensor **tensor);

/* Work queued from now on starts once the timeline semaphore has reached `value`. Submit what
 * signals it first, or from another thread: a later call may block the host until it has come. */
SEGUE_API segue_status segue_vulkan_wait(segue_context *context, VkSemaphore timeline,
                                         uint64_t value);

/* Submits the work queued so far, which then raises the timeline semaphore to `value`. Bad values
 * are still reported by segue_wait. */
SEGUE_API segue_status segue_vulkan_signal(segue_context *context, VkSemaphore timeline,
                                           uint64_t value);

#ifdef __cplusplus
}
#endif
#endif
