/* Specialising embedded SPIR-V into pipelines. */
#include "backends/vulkan/internal.h"

#include <stdlib.h>
#include <string.h>

enum { BUILT_IN_CONSTANTS = 2 }; /* THREADS and SUBGROUP_SIZE */

static const segue_spirv *choose_variant(const segue_recipe *recipe)
{
    uint32_t available = recipe->subgroup_size > 1 ? SEGUE_FEATURE_SUBGROUPS : 0;
    if (recipe->tensor_cores)
        available |= SEGUE_FEATURE_TENSOR_CORES;
    const segue_spirv *variant = recipe->kernel->spirv;
    while (variant->features & ~available)
        variant++;
    return variant;
}

static segue_status specialise(vulkan_device *device, vulkan_pipeline *pipeline,
                               const segue_recipe *recipe, VkShaderModule module, bool subgroups)
{
    uint32_t values[BUILT_IN_CONSTANTS + SEGUE_MAX_CONSTANTS] = {
        recipe->threads, subgroups ? recipe->subgroup_size : 1};
    memcpy(&values[BUILT_IN_CONSTANTS], recipe->constants, sizeof recipe->constants);
    VkSpecializationMapEntry entries[COUNT_OF(values)];
    uint32_t count = BUILT_IN_CONSTANTS + recipe->kernel->constant_count;
    for (uint32_t id = 0; id < count; id++)
        entries[id] = (VkSpecializationMapEntry){id, id * sizeof *values, sizeof *values};
    VkSpecializationInfo constants = {count, entries, count * sizeof *values, values};

    VkPipelineShaderStageRequiredSubgroupSizeCreateInfoEXT size = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO_EXT,
        .requiredSubgroupSize = recipe->subgroup_size,
    };
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module,
                  .pName = "main",
                  .pSpecializationInfo = &constants},
        .layout = device->layout,
    };
    if (subgroups) {
        info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT;
        info.stage.pNext = device->traits.chooses_subgroup_size ? &size : NULL;
    }
    return VULKAN_CALL(device, vkCreateComputePipelines, device->handle, pipeline->cache, 1, &info,
                       NULL, &pipeline->handle);
}

static segue_status build(vulkan_device *device, vulkan_pipeline *pipeline,
                          const segue_recipe *recipe, segue_blob saved)
{
    VkPipelineCacheCreateInfo cache_info = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
        .initialDataSize = saved.bytes,
        .pInitialData = saved.data,
    };
    VkPipelineCache cache;
    SEGUE_TRY(
        VULKAN_CALL(device, vkCreatePipelineCache, device->handle, &cache_info, NULL, &cache));
    pipeline->cache = cache;

    const segue_spirv *variant = choose_variant(recipe);
    VkShaderModuleCreateInfo code = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
        .codeSize = variant->word_count * sizeof *variant->words,
        .pCode = variant->words,
    };
    VkShaderModule module;
    SEGUE_TRY(VULKAN_CALL(device, vkCreateShaderModule, device->handle, &code, NULL, &module));
    segue_status status =
        specialise(device, pipeline, recipe, module, variant->features & SEGUE_FEATURE_SUBGROUPS);
    device->vk.vkDestroyShaderModule(device->handle, module, NULL);
    return status;
}

segue_status segue_vulkan_pipeline_create(segue_device *base, const segue_recipe *recipe,
                                          segue_blob saved, segue_pipeline **created)
{
    vulkan_pipeline *pipeline = malloc(sizeof *pipeline);
    if (!pipeline)
        return segue_error_no_host_memory(base->error);
    *pipeline = (vulkan_pipeline){.base.kernel = recipe->kernel};
    segue_status status = build((vulkan_device *)base, pipeline, recipe, saved);
    if (status == SEGUE_OK)
        *created = &pipeline->base;
    else
        segue_vulkan_pipeline_destroy(base, &pipeline->base);
    return status;
}

segue_blob segue_vulkan_pipeline_save(segue_device *base, segue_pipeline *pipeline)
{
    vulkan_device *device = (vulkan_device *)base;
    VkPipelineCache cache = ((vulkan_pipeline *)pipeline)->cache;
    segue_blob blob = {0};
    device->vk.vkGetPipelineCacheData(device->handle, cache, &blob.bytes, NULL);
    blob.data = blob.bytes ? malloc(blob.bytes) : NULL;
    if (blob.data && device->vk.vkGetPipelineCacheData(device->handle, cache, &blob.bytes,
                                                       blob.data) == VK_SUCCESS)
        return blob;
    free(blob.data);
    return (segue_blob){0};
}

void segue_vulkan_pipeline_destroy(segue_device *base, segue_pipeline *pipeline)
{
    vulkan_device *device = (vulkan_device *)base;
    vulkan_pipeline *own = (vulkan_pipeline *)pipeline;
    device->vk.vkDestroyPipeline(device->handle, own->handle, NULL);
    device->vk.vkDestroyPipelineCache(device->handle, own->cache, NULL);
    free(own);
}
