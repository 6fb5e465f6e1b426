#version 450
// The kernel dialect in GLSL. cl/prelude.inc defines the same names.

#extension GL_EXT_control_flow_attributes : require
#ifdef HAS_SUBGROUPS
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_vote : require
#endif
#ifdef HAS_TENSOR_CORES
#ifdef NV_MATRICES
#extension GL_NV_cooperative_matrix : require
#else
#extension GL_KHR_cooperative_matrix : require
#endif
#pragma use_vulkan_memory_model
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_memory_scope_semantics : require
#endif

layout(local_size_x_id = 0) in;
layout(constant_id = 0) const uint THREADS = 1u;
layout(constant_id = 1) const uint SUBGROUP_SIZE = 1u;

#define FUNCTION
#define HELPER
#define run main
#define FOR_UNROLLED [[unroll]] for
#define FOR_ROLLED [[dont_unroll]] for
#define PRECISE precise
#define STRUCT(name) struct name

#define float2 vec2
#define float4 vec4
#define uint2 uvec2
#define uint4 uvec4

#define GROUP_X gl_WorkGroupID.x
#define GROUP_Y gl_WorkGroupID.y
#define GROUP_Z gl_WorkGroupID.z
#define GROUPS_X gl_NumWorkGroups.x
#define GROUPS_Y gl_NumWorkGroups.y

// A bound range starts at an aligned address; the few bytes up to the span come as an argument.
#define BYTES_IN_float 4u
#define BYTES_IN_int 4u
#define BYTES_IN_uint 4u
#define BYTES_IN_vec2 8u
#define BYTES_IN_uvec2 8u
#define BYTES_IN_vec4 16u
#define BYTES_IN_uvec4 16u
#define BYTES_IN(type) BYTES_IN_##type
// clang-format off
#define DECLARE_BUFFER(index, access, type, name)                                                  \
    layout(std430, binding = index) access name##_block { type name##_items[]; };                  \
    layout(std430, binding = index) access name##_quad_block { vec4 name##_quads[]; };             \
    layout(std430, binding = index) access name##_pair_block { vec2 name##_pairs[]; };             \
    uint name##_offset() {                                                                         \
        return ((args.offsets[index / 4] >> (index % 4 * 8)) & 255u) / BYTES_IN(type);             \
    }
// clang-format on
#define AT(name, index) name##_items[name##_offset() + (index)]
#define LOAD4(name, index) name##_quads[(name##_offset() + (index)) / 4u]
#define STORE4(name, index, value) (LOAD4(name, index) = (value))
#define QUAD_AT(name, index) name##_quads[name##_offset() / 4u + (index)]
#define LOAD2(name, index) name##_pairs[(name##_offset() + (index)) / 2u]
#define STORE2(name, index, value) (LOAD2(name, index) = (value))
#define ATOMIC_MIN(place, value) atomicMin(place, value)
#define ATOMIC_ADD(place, value) atomicAdd(place, value)

#define SYNC_SHARED() barrier()
#define SYNC_BUFFERS() (groupMemoryBarrier(), barrier())

#define MULTIPLY_ADD(a, b, c) fma(a, b, c)
#define ROTATE_LEFT(x, bits) ((x) << (bits) | (x) >> (32u - (bits)))
#define TO_FLOAT(x) float(x)
#define TO_INT(x) int(x)
#define TO_UINT(x) uint(x)
#define FLOAT_BITS(x) floatBitsToUint(x)
#define BITS_FLOAT(x) uintBitsToFloat(x)
#define FLOAT4_BITS(x) floatBitsToUint(x)
#define BITS_FLOAT4(x) uintBitsToFloat(x)
#define COMPONENT(vector, index) vector[index]
#define FLOAT2(x, y) vec2(x, y)
#define FLOAT4(x, y, z, w) vec4(x, y, z, w)
#define UINT2(x, y) uvec2(x, y)
#define UINT4(x, y, z, w) uvec4(x, y, z, w)

#define fabs abs
#define fmax max
#define fmin min
#define rint roundEven
#define fast_exp2 exp2
#define fast_log2 log2
#define fast_reciprocal(x) (1.0f / (x))
#define pack_halves(low, high) packHalf2x16(vec2(low, high))
#define unpack_halves unpackHalf2x16

#ifdef HAS_SUBGROUPS
// Vulkan does not say which local invocations share a subgroup, so threads are numbered by theirs.
#define THREAD (gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID)
#define subgroup_read subgroupShuffle
#define subgroup_read_xor subgroupShuffleXor
#define subgroup_any subgroupAny
#define SYNC_SUBGROUP() subgroupBarrier()
#else
#define THREAD gl_LocalInvocationID.x
#define subgroup_read(x, source) (x)
#define subgroup_read_xor(x, mask) (x)
#define subgroup_any(x) (x)
#define SYNC_SUBGROUP()
#endif
