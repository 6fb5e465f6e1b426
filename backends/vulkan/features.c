/* The optional extensions and features: which to ask for, and which an application has enabled. */
#include "backends/vulkan/internal.h"

#include <string.h>

void segue_vulkan_advise_feature(segue_vulkan_advice *advice, const char *extension, void *feature)
{
    advice->extensions[advice->extension_count++] = extension;
    if (feature) {
        memcpy((char *)feature + offsetof(VkBaseOutStructure, pNext), &advice->features,
               sizeof advice->features);
        advice->features = feature;
    }
}

void segue_vulkan_make_advice(const segue_limits *limits, const vulkan_traits *traits, void *next,
                              segue_vulkan_advice *advice)
{
    *advice = (segue_vulkan_advice){.queue_family = traits->queue_family, .features = next};
    if (traits->push_descriptors)
        segue_vulkan_advise_feature(advice, VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME, NULL);
    if (traits->exports_memory)
        segue_vulkan_advise_feature(advice, VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME, NULL);
    if (traits->exports_timelines)
        segue_vulkan_advise_feature(advice, VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME, NULL);
    if (traits->timelines) {
        advice->timelines = (VkPhysicalDeviceTimelineSemaphoreFeaturesKHR){
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES_KHR,
            .timelineSemaphore = VK_TRUE,
        };
        segue_vulkan_advise_feature(advice, VK_KHR_TIMELINE_SEMAPHORE_EXTENSION_NAME,
                                    &advice->timelines);
    }
    if (limits->subgroup_size > 1) {
        advice->subgroups = (VkPhysicalDeviceSubgroupSizeControlFeaturesEXT){
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES_EXT,
            .subgroupSizeControl = traits->chooses_subgroup_size,
            .computeFullSubgroups = VK_TRUE,
        };
        segue_vulkan_advise_feature(advice, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME,
                                    &advice->subgroups);
    }
    if (limits->tensor_rows > 1)
        segue_vulkan_advise_matrices(advice);
}

static bool enables(const VkDeviceCreateInfo *info, const char *extension)
{
    for (uint32_t index = 0; index < info->enabledExtensionCount; index++)
        if (strcmp(info->ppEnabledExtensionNames[index], extension) == 0)
            return true;
    return false;
}

/* False if the chain has no struct of that type. */
static bool is_set(const VkDeviceCreateInfo *info, VkStructureType type, size_t offset)
{
    VkBool32 set = VK_FALSE;
    VkBaseInStructure head;
    for (const char *link = info->pNext; link; link = (const char *)head.pNext) {
        memcpy(&head, link, sizeof head);
        if (head.sType == type)
            memcpy(&set, link + offset, sizeof set);
    }
    return set;
}

#define IS_SET(type, name, member)                                                                 \
    is_set(info, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##type, offsetof(VkPhysicalDevice##name, member))

/* A feature that became core is enabled in its extension's struct or in that of its version. */
#define IN_1_2(type, name, member)                                                                 \
    (IS_SET(type, name, member) || IS_SET(VULKAN_1_2_FEATURES, Vulkan12Features, member))
#define IN_1_3(type, name, member)                                                                 \
    (IS_SET(type, name, member) || IS_SET(VULKAN_1_3_FEATURES, Vulkan13Features, member))
#define IN_MEMORY_MODEL(member)                                                                    \
    IN_1_2(VULKAN_MEMORY_MODEL_FEATURES, VulkanMemoryModelFeatures, member)

static bool enables_subgroups(const VkDeviceCreateInfo *info, const vulkan_traits *traits)
{
    return IN_1_3(SUBGROUP_SIZE_CONTROL_FEATURES, SubgroupSizeControlFeatures,
                  computeFullSubgroups) &&
           (!traits->chooses_subgroup_size ||
            IN_1_3(SUBGROUP_SIZE_CONTROL_FEATURES, SubgroupSizeControlFeatures,
                   subgroupSizeControl));
}

static bool enables_matrices(const VkDeviceCreateInfo *info)
{
    return enables(info, VULKAN_MATRIX_EXTENSION) &&
           is_set(info, VULKAN_MATRIX_FEATURES,
                  offsetof(VkPhysicalDeviceCooperativeMatrixFeaturesNV, cooperativeMatrix)) &&
           IN_1_2(SHADER_FLOAT16_INT8_FEATURES, ShaderFloat16Int8Features, shaderFloat16) &&
           IN_MEMORY_MODEL(vulkanMemoryModel);
}

/* Once the memory model is enabled, the rule holds even for kernels that do not use it. */
segue_status segue_vulkan_check_enabled(const VkDeviceCreateInfo *info, segue_error *error)
{
    if (IN_MEMORY_MODEL(vulkanMemoryModel) && !IN_MEMORY_MODEL(vulkanMemoryModelDeviceScope))
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "create_info enables vulkanMemoryModel, so the kernels' atomics "
                               "need vulkanMemoryModelDeviceScope too");
    return SEGUE_OK;
}

void segue_vulkan_keep_enabled(const VkDeviceCreateInfo *info, segue_limits *limits,
                               vulkan_traits *traits)
{
    traits->push_descriptors &= enables(info, VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME);
    traits->timelines =
        IN_1_2(TIMELINE_SEMAPHORE_FEATURES, TimelineSemaphoreFeatures, timelineSemaphore);
    traits->exports_memory &= enables(info, VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME);
    traits->exports_timelines &=
        traits->timelines && enables(info, VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME);
    if (!enables_subgroups(info, traits))
        limits->subgroup_size = 1;
    if (limits->subgroup_size == 1 || !enables_matrices(info))
        limits->tensor_rows = limits->tensor_columns = 1;
}
