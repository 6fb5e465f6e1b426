/* Finding and enabling cooperative matrices, which is how Vulkan offers tensor cores. */
#include "backends/vulkan/internal.h"

enum { MAX_SHAPES = 128 };

/* A product that a device offers, whichever extension lists it. */
typedef struct shape {
    uint32_t rows, columns, depth;
    bool mixed; /* float16 operands and float32 sums, shared by a subgroup */
} shape;

/* The kernels feed one product's sums to the next, so they need as many columns as depth. */
__attribute__((unused)) static void consider(shape offered, segue_limits *limits)
{
    bool usable = offered.mixed && offered.columns == offered.depth &&
                  (offered.rows == 8 || offered.rows == 16) &&
                  (offered.columns == 8 || offered.columns == 16);
    if (usable && offered.rows * offered.columns > limits->tensor_rows * limits->tensor_columns) {
        limits->tensor_rows = offered.rows;
        limits->tensor_columns = offered.columns;
    }
}

#ifdef SEGUE_WITH_NV_MATRICES
static void consider_nv(PFN_vkVoidFunction list, VkPhysicalDevice physical, segue_limits *limits)
{
    VkCooperativeMatrixPropertiesNV found[MAX_SHAPES];
    uint32_t count = MAX_SHAPES;
    for (uint32_t index = 0; index < count; index++)
        found[index] = (VkCooperativeMatrixPropertiesNV){
            .sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_NV};
    if (((PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesNV)list)(physical, &count, found) < 0)
        return;
    for (const VkCooperativeMatrixPropertiesNV *at = found; at < found + count; at++) {
        bool mixed = at->AType == VK_COMPONENT_TYPE_FLOAT16_NV && at->BType == at->AType &&
                     at->CType == VK_COMPONENT_TYPE_FLOAT32_NV && at->DType == at->CType &&
                     at->scope == VK_SCOPE_SUBGROUP_NV;
        consider((shape){at->MSize, at->NSize, at->KSize, mixed}, limits);
    }
}
#endif

#ifdef SEGUE_WITH_KHR_MATRICES
static void consider_khr(PFN_vkVoidFunction list, VkPhysicalDevice physical, segue_limits *limits)
{
    VkCooperativeMatrixPropertiesKHR found[MAX_SHAPES];
    uint32_t count = MAX_SHAPES;
    for (uint32_t index = 0; index < count; index++)
        found[index] = (VkCooperativeMatrixPropertiesKHR){
            .sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
    if (((PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR)list)(physical, &count, found) < 0)
        return;
    for (const VkCooperativeMatrixPropertiesKHR *at = found; at < found + count; at++) {
        bool mixed = at->AType == VK_COMPONENT_TYPE_FLOAT16_KHR && at->BType == at->AType &&
                     at->CType == VK_COMPONENT_TYPE_FLOAT32_KHR && at->ResultType == at->CType &&
                     at->scope == VK_SCOPE_SUBGROUP_KHR && !at->saturatingAccumulation;
        consider((shape){at->MSize, at->NSize, at->KSize, mixed}, limits);
    }
}
#endif

void segue_vulkan_request_matrices(uint32_t feature, vulkan_matrix_features *request)
{
    *request = (vulkan_matrix_features){
        .matrices = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_NV,
                     .pNext = &request->halves,
                     .cooperativeMatrix = VK_TRUE},
        .halves = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES_KHR,
                   .pNext = &request->memory_model,
                   .shaderFloat16 = VK_TRUE},
        .memory_model = {.sType =
                             VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES_KHR,
                         .vulkanMemoryModel = VK_TRUE},
        .extensions = {VK_NV_COOPERATIVE_MATRIX_EXTENSION_NAME,
                       VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME,
                       VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME},
    };
    if (feature == SEGUE_FEATURE_KHR_MATRICES) {
#ifdef SEGUE_WITH_KHR_MATRICES
        request->matrices.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR;
        request->extensions[0] = VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME;
#endif
    }
}

static bool offers(const vulkan_instance_functions *vk, VkPhysicalDevice physical,
                   vulkan_extensions extensions, uint32_t feature)
{
    vulkan_matrix_features found;
    segue_vulkan_request_matrices(feature, &found);
    for (size_t index = 0; index < COUNT_OF(found.extensions); index++)
        if (!segue_vulkan_lists(extensions, found.extensions[index]))
            return false;
    VkPhysicalDeviceFeatures2 features = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                          .pNext = &found.matrices};
    vk->vkGetPhysicalDeviceFeatures2(physical, &features);
    return found.matrices.cooperativeMatrix && found.halves.shaderFloat16 &&
           found.memory_model.vulkanMemoryModel;
}

uint32_t segue_vulkan_find_matrices(const vulkan_instance_functions *vk, VkPhysicalDevice physical,
                                    vulkan_extensions extensions, segue_limits *limits)
{
    /* NVIDIA's own comes first: there, sums become operands without leaving the registers. */
    const struct {
        uint32_t feature;
        PFN_vkVoidFunction list;
        void (*consider)(PFN_vkVoidFunction list, VkPhysicalDevice physical, segue_limits *limits);
    } built[] = {
#ifdef SEGUE_WITH_NV_MATRICES
        {SEGUE_FEATURE_NV_MATRICES, vk->list_nv_matrices, consider_nv},
#endif
#ifdef SEGUE_WITH_KHR_MATRICES
        {SEGUE_FEATURE_KHR_MATRICES, vk->list_khr_matrices, consider_khr},
#endif
        {0},
    };
    limits->tensor_rows = limits->tensor_columns = 1;
    for (size_t index = 0; built[index].feature && limits->subgroup_size > 1; index++) {
        if (built[index].list && offers(vk, physical, extensions, built[index].feature))
            built[index].consider(built[index].list, physical, limits);
        if (limits->tensor_rows > 1)
            return built[index].feature;
    }
    return 0;
}
