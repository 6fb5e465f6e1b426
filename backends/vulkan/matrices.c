/* Finding and enabling cooperative matrices, which is how Vulkan offers tensor cores.
 *
 * Debian 12's headers are older than VK_KHR_cooperative_matrix, so what is needed of it is spelt
 * out here. Its component types and scopes have the numbers of NVIDIA's extension. */
#include "backends/vulkan/internal.h"

enum { MATRIX_SHAPE_TYPE = 1000506001, MAX_SHAPES = 128 };

/* VkCooperativeMatrixPropertiesKHR */
typedef struct matrix_shape {
    uint32_t type;
    void *next;
    uint32_t rows, columns, depth;
    VkComponentTypeNV left, right, addend, result;
    VkBool32 saturates;
    VkScopeNV scope;
} matrix_shape;

#ifdef VK_KHR_cooperative_matrix
_Static_assert(sizeof(matrix_shape) == sizeof(VkCooperativeMatrixPropertiesKHR) &&
                   offsetof(matrix_shape, scope) ==
                       offsetof(VkCooperativeMatrixPropertiesKHR, scope) &&
                   MATRIX_SHAPE_TYPE == (int)VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR,
               "the headers must agree");
#endif

typedef VkResult(VKAPI_PTR *shape_lister)(VkPhysicalDevice, uint32_t *, matrix_shape *);

/* The kernels feed one product's sums to the next, so they need as many columns as depth. */
static bool is_usable(const matrix_shape *shape)
{
    return shape->left == VK_COMPONENT_TYPE_FLOAT16_NV && shape->right == shape->left &&
           shape->addend == VK_COMPONENT_TYPE_FLOAT32_NV && shape->result == shape->addend &&
           shape->scope == VK_SCOPE_SUBGROUP_NV && !shape->saturates &&
           (shape->rows == 8 || shape->rows == 16) &&
           (shape->columns == 8 || shape->columns == 16) && shape->columns == shape->depth;
}

void segue_vulkan_advise_matrices(segue_vulkan_advice *advice)
{
    advice->matrices = (VkPhysicalDeviceCooperativeMatrixFeaturesNV){
        .sType = VULKAN_MATRIX_FEATURES,
        .cooperativeMatrix = VK_TRUE,
    };
    advice->halves = (VkPhysicalDeviceShaderFloat16Int8FeaturesKHR){
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES_KHR,
        .shaderFloat16 = VK_TRUE,
    };
    advice->memory_model = (VkPhysicalDeviceVulkanMemoryModelFeaturesKHR){
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES_KHR,
        .vulkanMemoryModel = VK_TRUE,
        .vulkanMemoryModelDeviceScope = VK_TRUE, /* see segue_vulkan_check_enabled */
    };
    segue_vulkan_advise_feature(advice, VULKAN_MATRIX_EXTENSION, &advice->matrices);
    segue_vulkan_advise_feature(advice, VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME, &advice->halves);
    segue_vulkan_advise_feature(advice, VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME,
                                &advice->memory_model);
}

static bool has_features(const vulkan_instance_functions *vk, VkPhysicalDevice physical,
                         vulkan_extensions extensions)
{
    segue_vulkan_advice found = {0};
    segue_vulkan_advise_matrices(&found);
    for (uint32_t index = 0; index < found.extension_count; index++)
        if (!segue_vulkan_lists(extensions, found.extensions[index]))
            return false;
    VkPhysicalDeviceFeatures2 features = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                          .pNext = found.features};
    vk->vkGetPhysicalDeviceFeatures2(physical, &features);
    return found.matrices.cooperativeMatrix && found.halves.shaderFloat16 &&
           found.memory_model.vulkanMemoryModel && found.memory_model.vulkanMemoryModelDeviceScope;
}

void segue_vulkan_find_matrices(const vulkan_instance_functions *vk, VkPhysicalDevice physical,
                                vulkan_extensions extensions, segue_limits *limits)
{
    limits->tensor_rows = limits->tensor_columns = 1;
    if (limits->subgroup_size == 1 || !vk->list_matrices || !has_features(vk, physical, extensions))
        return;
    matrix_shape shapes[MAX_SHAPES];
    uint32_t count = MAX_SHAPES;
    for (uint32_t index = 0; index < count; index++)
        shapes[index] = (matrix_shape){.type = MATRIX_SHAPE_TYPE};
    if (((shape_lister)vk->list_matrices)(physical, &count, shapes) < 0)
        return;
    for (const matrix_shape *shape = shapes; shape < shapes + count; shape++)
        if (is_usable(shape) &&
            shape->rows * shape->columns > limits->tensor_rows * limits->tensor_columns) {
            limits->tensor_rows = shape->rows;
            limits->tensor_columns = shape->columns;
        }
}
