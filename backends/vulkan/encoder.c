/* Writing commands into a command buffer. */
#include "backends/vulkan/internal.h"

#include <string.h>

segue_status segue_vulkan_encoder_create(vulkan_device *device, VkCommandBufferLevel level,
                                         uint32_t capacity, vulkan_encoder *encoder)
{
    *encoder = (vulkan_encoder){0};
    VkCommandBufferAllocateInfo commands = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = device->command_pool,
        .level = level,
        .commandBufferCount = 1,
    };
    SEGUE_TRY(VULKAN_CALL(device, vkAllocateCommandBuffers, device->handle, &commands,
                          &encoder->commands));
    if (device->traits.push_descriptors)
        return SEGUE_OK;
    VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, capacity * SEGUE_MAX_BUFFERS};
    VkDescriptorPoolCreateInfo pool = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
        .maxSets = capacity,
        .poolSizeCount = 1,
        .pPoolSizes = &size,
    };
    return VULKAN_CALL(device, vkCreateDescriptorPool, device->handle, &pool, NULL,
                       &encoder->descriptors);
}

void segue_vulkan_encoder_destroy(vulkan_device *device, vulkan_encoder *encoder)
{
    if (encoder->commands)
        device->vk.vkFreeCommandBuffers(device->handle, device->command_pool, 1,
                                        &encoder->commands);
    device->vk.vkDestroyDescriptorPool(device->handle, encoder->descriptors, NULL);
}

segue_status segue_vulkan_encoder_begin(vulkan_device *device, vulkan_encoder *encoder,
                                        VkCommandBufferUsageFlags usage)
{
    if (encoder->descriptors)
        device->vk.vkResetDescriptorPool(device->handle, encoder->descriptors, 0);
    encoder->writes_to_host = false;
    encoder->taken_count = 0;
    VkCommandBufferInheritanceInfo nothing = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO,
    };
    VkCommandBufferBeginInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
        .flags = usage,
        .pInheritanceInfo = &nothing,
    };
    return VULKAN_CALL(device, vkBeginCommandBuffer, encoder->commands, &info);
}

static VkBuffer handle_of(segue_range range)
{
    return ((vulkan_buffer *)range.buffer)->handle;
}

void segue_vulkan_encoder_add_barrier(vulkan_device *device, vulkan_encoder *encoder)
{
    const VkPipelineStageFlags stages =
        VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
    const VkAccessFlags writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
    VkMemoryBarrier barrier = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
        .srcAccessMask = writes,
        .dstAccessMask = writes | VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT,
    };
    device->vk.vkCmdPipelineBarrier(encoder->commands, stages, stages, 0, 1, &barrier, 0, NULL, 0,
                                    NULL);
}

void segue_vulkan_encoder_add_full_barrier(vulkan_device *device, vulkan_encoder *encoder)
{
    const VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    VkMemoryBarrier barrier = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
        .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
    };
    device->vk.vkCmdPipelineBarrier(encoder->commands, all, all | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                                    &barrier, 0, NULL, 0, NULL);
}

/* Between command buffers, exported memory belongs to the other API. So each takes what it uses,
 * and gives it back at its end. This moves the taken buffers from `first` on. */
static void transfer_ownership(vulkan_device *device, vulkan_encoder *encoder, uint32_t first,
                               bool takes)
{
    VkBufferMemoryBarrier barriers[COUNT_OF(encoder->taken)];
    uint32_t count = encoder->taken_count - first, family = device->traits.queue_family;
    for (uint32_t index = 0; index < count; index++)
        barriers[index] = (VkBufferMemoryBarrier){
            .sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
            .srcAccessMask = takes ? 0 : VK_ACCESS_MEMORY_WRITE_BIT,
            .dstAccessMask = takes ? VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT : 0,
            .srcQueueFamilyIndex = takes ? VK_QUEUE_FAMILY_EXTERNAL : family,
            .dstQueueFamilyIndex = takes ? family : VK_QUEUE_FAMILY_EXTERNAL,
            .buffer = encoder->taken[first + index],
            .size = VK_WHOLE_SIZE,
        };
    const VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    if (count > 0)
        device->vk.vkCmdPipelineBarrier(encoder->commands, all, all, 0, 0, NULL, count, barriers, 0,
                                        NULL);
}

static void give_back_exported(vulkan_device *device, vulkan_encoder *encoder)
{
    transfer_ownership(device, encoder, 0, false);
    encoder->taken_count = 0;
}

static void take_exported(vulkan_device *device, vulkan_encoder *encoder,
                          const segue_command *command)
{
    if (encoder->taken_count + SEGUE_MAX_BUFFERS > COUNT_OF(encoder->taken))
        give_back_exported(device, encoder);
    uint32_t first = encoder->taken_count;
    for (uint32_t index = 0; index < SEGUE_MAX_BUFFERS; index++) {
        const vulkan_buffer *buffer = (vulkan_buffer *)command->ranges[index].buffer;
        bool needed = buffer && buffer->kind == VULKAN_EXPORTED;
        for (uint32_t taken = 0; needed && taken < encoder->taken_count; taken++)
            needed = encoder->taken[taken] != buffer->handle;
        if (needed)
            encoder->taken[encoder->taken_count++] = buffer->handle;
    }
    transfer_ownership(device, encoder, first, true);
}

void segue_vulkan_encoder_add_secondary(vulkan_device *device, vulkan_encoder *encoder,
                                        const vulkan_encoder *secondary)
{
    give_back_exported(device, encoder);
    device->vk.vkCmdExecuteCommands(encoder->commands, 1, &secondary->commands);
}

static segue_status bind_buffers(vulkan_device *device, vulkan_encoder *encoder,
                                 const VkDescriptorBufferInfo *buffers, uint32_t count)
{
    VkDescriptorSet set = VK_NULL_HANDLE;
    if (encoder->descriptors) {
        VkDescriptorSetAllocateInfo info = {
            .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
            .descriptorPool = encoder->descriptors,
            .descriptorSetCount = 1,
            .pSetLayouts = &device->set_layout,
        };
        SEGUE_TRY(VULKAN_CALL(device, vkAllocateDescriptorSets, device->handle, &info, &set));
    }
    VkWriteDescriptorSet writes[SEGUE_MAX_BUFFERS];
    for (uint32_t index = 0; index < count; index++)
        writes[index] = (VkWriteDescriptorSet){
            .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
            .dstSet = set,
            .dstBinding = index,
            .descriptorCount = 1,
            .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
            .pBufferInfo = &buffers[index],
        };
    if (set) {
        device->vk.vkUpdateDescriptorSets(device->handle, count, writes, 0, NULL);
        device->vk.vkCmdBindDescriptorSets(encoder->commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                                           device->layout, 0, 1, &set, 0, NULL);
    } else {
        device->vk.vkCmdPushDescriptorSetKHR(encoder->commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                                             device->layout, 0, count, writes);
    }
    return SEGUE_OK;
}

static segue_status add_launch(vulkan_device *device, vulkan_encoder *encoder,
                               const segue_command *command)
{
    const vulkan_pipeline *pipeline = (vulkan_pipeline *)command->pipeline;
    uint32_t buffer_count = pipeline->base.kernel->buffer_count;
    vulkan_push_constants constants = {0};
    memcpy(constants.arguments, command->arguments, sizeof constants.arguments);
    VkDescriptorBufferInfo buffers[SEGUE_MAX_BUFFERS];
    for (uint32_t index = 0; index < buffer_count; index++) {
        segue_range range = command->ranges[index];
        uint64_t slack = range.offset & (device->traits.alignment - 1);
        constants.offsets[index] = (uint8_t)slack;
        buffers[index] =
            (VkDescriptorBufferInfo){handle_of(range), range.offset - slack, range.bytes + slack};
    }
    device->vk.vkCmdBindPipeline(encoder->commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                                 pipeline->handle);
    if (buffer_count > 0)
        SEGUE_TRY(bind_buffers(device, encoder, buffers, buffer_count));
    device->vk.vkCmdPushConstants(encoder->commands, device->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                  sizeof constants, &constants);
    device->vk.vkCmdDispatch(encoder->commands, command->groups[0], command->groups[1],
                             command->groups[2]);
    return SEGUE_OK;
}

segue_status segue_vulkan_encoder_add(vulkan_device *device, vulkan_encoder *encoder,
                                      const segue_command *command)
{
    take_exported(device, encoder, command);
    if (command->barrier)
        segue_vulkan_encoder_add_barrier(device, encoder);
    if (command->kind == SEGUE_COMMAND_LAUNCH)
        return add_launch(device, encoder, command);
    segue_range to = command->ranges[0], from = command->ranges[1];
    if (command->kind == SEGUE_COMMAND_FILL) {
        device->vk.vkCmdFillBuffer(encoder->commands, handle_of(to), to.offset, to.bytes,
                                   command->arguments[0]);
    } else {
        VkBufferCopy region = {from.offset, to.offset, to.bytes};
        device->vk.vkCmdCopyBuffer(encoder->commands, handle_of(from), handle_of(to), 1, &region);
        encoder->writes_to_host |= to.buffer->host != NULL;
    }
    return SEGUE_OK;
}

segue_status segue_vulkan_encoder_end(vulkan_device *device, vulkan_encoder *encoder)
{
    give_back_exported(device, encoder);
    /* A fence alone does not make the device's writes visible to the host. */
    if (encoder->writes_to_host) {
        VkMemoryBarrier barrier = {
            .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
            .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
            .dstAccessMask = VK_ACCESS_HOST_READ_BIT,
        };
        device->vk.vkCmdPipelineBarrier(encoder->commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                        VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, NULL, 0,
                                        NULL);
    }
    return VULKAN_CALL(device, vkEndCommandBuffer, encoder->commands);
}
