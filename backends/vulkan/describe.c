/* What a physical device is and what it allows. */
#include "backends/vulkan/internal.h"
#include "src/core/os.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PREFERRED_SUBGROUP_SIZE = 32,
    QUAD_BYTES = 16, /* LOAD4 indexes a bound range in these */
    /* llvmpipe silently ends a thread's loops after 65,535 iterations in all. */
    LLVMPIPE_LOOP_BUDGET = 60000,
};

/* The parts of extensions that the device lacks stay zero. */
typedef struct facts {
    vulkan_extensions extensions;
    VkPhysicalDeviceProperties2 core;
    VkPhysicalDeviceIDProperties ids;
    VkPhysicalDeviceSubgroupProperties subgroups;
    VkPhysicalDeviceMaintenance3Properties allocations;
    VkPhysicalDeviceMaintenance4PropertiesKHR buffers;
    VkPhysicalDeviceDriverPropertiesKHR driver;
    VkPhysicalDevicePushDescriptorPropertiesKHR push;
    VkPhysicalDeviceSubgroupSizeControlPropertiesEXT sizes;
    VkPhysicalDeviceSubgroupSizeControlFeaturesEXT size_features;
    VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia;
    VkPhysicalDeviceShaderCorePropertiesAMD amd;
} facts;

bool segue_vulkan_lists(vulkan_extensions extensions, const char *name)
{
    for (uint32_t index = 0; index < extensions.count; index++)
        if (strcmp(extensions.items[index].extensionName, name) == 0)
            return true;
    return false;
}

/* If it succeeds, the caller frees the list of extensions. */
static bool gather(const vulkan_instance_functions *vk, VkPhysicalDevice physical, facts *found)
{
    *found = (facts){.core.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    vk->vkGetPhysicalDeviceProperties(physical, &found->core.properties);
    if (found->core.properties.apiVersion < VK_API_VERSION_1_1)
        return false;

    vulkan_extensions extensions = {0};
    vk->vkEnumerateDeviceExtensionProperties(physical, NULL, &extensions.count, NULL);
    extensions.items = calloc(extensions.count + 1, sizeof *extensions.items);
    if (!extensions.items)
        return false;
    vk->vkEnumerateDeviceExtensionProperties(physical, NULL, &extensions.count, extensions.items);
    found->extensions = extensions;

#define CHAIN(part, type)                                                                          \
    (found->part.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##type,                                 \
     found->part.pNext = found->core.pNext, found->core.pNext = &found->part)
    CHAIN(ids, ID_PROPERTIES);
    CHAIN(subgroups, SUBGROUP_PROPERTIES);
    CHAIN(allocations, MAINTENANCE_3_PROPERTIES);
    if (segue_vulkan_lists(extensions, VK_KHR_MAINTENANCE_4_EXTENSION_NAME))
        CHAIN(buffers, MAINTENANCE_4_PROPERTIES_KHR);
    if (segue_vulkan_lists(extensions, VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME))
        CHAIN(driver, DRIVER_PROPERTIES_KHR);
    if (segue_vulkan_lists(extensions, VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME))
        CHAIN(push, PUSH_DESCRIPTOR_PROPERTIES_KHR);
    if (segue_vulkan_lists(extensions, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME))
        CHAIN(nvidia, SHADER_SM_BUILTINS_PROPERTIES_NV);
    if (segue_vulkan_lists(extensions, VK_AMD_SHADER_CORE_PROPERTIES_EXTENSION_NAME))
        CHAIN(amd, SHADER_CORE_PROPERTIES_AMD);
    if (segue_vulkan_lists(extensions, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME)) {
        CHAIN(sizes, SUBGROUP_SIZE_CONTROL_PROPERTIES_EXT);
        found->size_features.sType =
            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES_EXT;
        VkPhysicalDeviceFeatures2 features = {
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
            .pNext = &found->size_features,
        };
        vk->vkGetPhysicalDeviceFeatures2(physical, &features);
    }
#undef CHAIN
    vk->vkGetPhysicalDeviceProperties2(physical, &found->core);
    return true;
}

/* One without graphics if there is one: on the others, NVIDIA's GPUs keep much of their shared
 * memory back, and so run fewer workgroups at once. */
static bool find_queue_family(const vulkan_instance_functions *vk, VkPhysicalDevice physical,
                              uint32_t *family)
{
    VkQueueFamilyProperties families[VULKAN_MAX_FAMILIES];
    uint32_t count = COUNT_OF(families);
    vk->vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    bool found = false;
    for (uint32_t index = 0; index < count; index++) {
        VkQueueFlags flags = families[index].queueFlags;
        if (!(flags & VK_QUEUE_COMPUTE_BIT))
            continue;
        *family = index;
        found = true;
        if (!(flags & VK_QUEUE_GRAPHICS_BIT))
            break;
    }
    return found;
}

static segue_device_kind find_kind(const facts *found)
{
    switch (found->core.properties.deviceType) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
        return SEGUE_DEVICE_DISCRETE;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
        return SEGUE_DEVICE_INTEGRATED;
    case VK_PHYSICAL_DEVICE_TYPE_CPU:
        return SEGUE_DEVICE_CPU;
    default:
        return SEGUE_DEVICE_OTHER;
    }
}

static uint32_t find_compute_units(const facts *found, segue_device_kind kind)
{
    uint32_t on_amd = found->amd.shaderEngineCount * found->amd.shaderArraysPerEngineCount *
                      found->amd.computeUnitsPerShaderArray;
    if (found->nvidia.shaderSMCount)
        return found->nvidia.shaderSMCount;
    if (on_amd)
        return on_amd;
    if (kind == SEGUE_DEVICE_CPU)
        return segue_os_processors();
    return kind == SEGUE_DEVICE_DISCRETE ? 32 : 8;
}

/* 1 unless full subgroups of one known size, with votes and shuffles, can be guaranteed. */
static uint32_t find_subgroup_size(const facts *found)
{
    const VkSubgroupFeatureFlags needed = VK_SUBGROUP_FEATURE_BASIC_BIT |
                                          VK_SUBGROUP_FEATURE_VOTE_BIT |
                                          VK_SUBGROUP_FEATURE_SHUFFLE_BIT;
    if ((found->subgroups.supportedOperations & needed) != needed ||
        !(found->subgroups.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT) ||
        !found->size_features.computeFullSubgroups)
        return 1;
    uint32_t smallest = found->sizes.minSubgroupSize, largest = found->sizes.maxSubgroupSize;
    bool can_choose = found->size_features.subgroupSizeControl &&
                      (found->sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT);
    if (smallest != largest && !can_choose)
        return 1;
    uint64_t size = between(PREFERRED_SUBGROUP_SIZE, smallest, largest);
    bool enough_threads = size * found->sizes.maxComputeWorkgroupSubgroups >= SEGUE_MIN_THREADS;
    return enough_threads ? (uint32_t)size : 1;
}

static segue_limits find_limits(const facts *found, const vulkan_traits *traits, bool cpu)
{
    const VkPhysicalDeviceLimits *limits = &found->core.properties.limits;
    uint32_t subgroup_size = find_subgroup_size(found);
    uint64_t threads =
        least(limits->maxComputeWorkGroupInvocations, limits->maxComputeWorkGroupSize[0]);
    if (subgroup_size > 1)
        threads =
            least(threads, (uint64_t)subgroup_size * found->sizes.maxComputeWorkgroupSubgroups);

    /* Every device has such a type. */
    int type = segue_vulkan_memory_type(&traits->memory, ~0u, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    uint64_t heap = traits->memory.memoryHeaps[traits->memory.memoryTypes[type].heapIndex].size;
    uint64_t buffer_bytes = least(heap, found->allocations.maxMemoryAllocationSize);
    if (found->buffers.maxBufferSize)
        buffer_bytes = least(buffer_bytes, found->buffers.maxBufferSize);
    /* A bound range may have to start up to one alignment before its span. */
    uint64_t binding_bytes = least(buffer_bytes, limits->maxStorageBufferRange - traits->alignment);

    return (segue_limits){
        .threads = (uint32_t)threads,
        .shared_bytes = limits->maxComputeSharedMemorySize,
        .subgroup_size = subgroup_size,
        .vector_width = 1,
        .binding_bytes = round_down(binding_bytes, SEGUE_MAX_ALIGNMENT),
        .buffer_bytes = round_down(buffer_bytes, SEGUE_MAX_ALIGNMENT),
        /* Older lavapipes report a heap of 2 GiB, whatever the host has. */
        .memory_bytes = cpu ? most(heap, segue_os_memory_bytes()) : heap,
    };
}

bool segue_vulkan_describe(const vulkan_instance_functions *vk, VkPhysicalDevice physical,
                           segue_device_info *info, vulkan_traits *traits)
{
    facts found;
    if (!gather(vk, physical, &found))
        return false;
    const VkPhysicalDeviceProperties *core = &found.core.properties;

    bool llvmpipe = strstr(core->deviceName, "llvmpipe");
    *traits = (vulkan_traits){
        .physical = physical,
        .alignment = (uint32_t)most(core->limits.minStorageBufferOffsetAlignment, QUAD_BYTES),
        .push_descriptors = found.push.maxPushDescriptors >= SEGUE_MAX_BUFFERS,
        .chooses_subgroup_size = found.sizes.minSubgroupSize != found.sizes.maxSubgroupSize,
        /* The extension implies its feature. */
        .timelines = segue_vulkan_lists(found.extensions, VK_KHR_TIMELINE_SEMAPHORE_EXTENSION_NAME),
        .loop_budget = llvmpipe ? LLVMPIPE_LOOP_BUDGET : UINT64_C(1) << 32,
    };
    memcpy(traits->cache_uuid, core->pipelineCacheUUID, VK_UUID_SIZE);
    vk->vkGetPhysicalDeviceMemoryProperties(physical, &traits->memory);

    *info = (segue_device_info){.kind = find_kind(&found)};
    info->limits = find_limits(&found, traits, info->kind == SEGUE_DEVICE_CPU);
    info->limits.compute_units = find_compute_units(&found, info->kind);
    info->limits.registers = segue_device_registers(info->kind, core->vendorID);
    segue_vulkan_find_matrices(vk, physical, found.extensions, &info->limits);
    segue_vulkan_find_exports(vk, found.extensions, traits);
    free(found.extensions.items);
    segue_device_set_uuid(info, found.ids.deviceUUID);
    snprintf(info->name, sizeof info->name, "%s", core->deviceName);
    if (found.driver.driverName[0])
        snprintf(info->driver, sizeof info->driver, "%.100s %.150s", found.driver.driverName,
                 found.driver.driverInfo);
    else
        snprintf(info->driver, sizeof info->driver, "version %#x", core->driverVersion);

    return find_queue_family(vk, physical, &traits->queue_family) &&
           core->limits.maxPerStageDescriptorStorageBuffers >= SEGUE_MAX_BUFFERS &&
           info->limits.threads >= SEGUE_MIN_THREADS &&
           info->limits.shared_bytes >= SEGUE_MIN_SHARED_BYTES;
}
