// The kernel dialect in OpenCL C 1.2. spirv/prelude.inc defines the same names.

// Compensated sums must round as written; fma() is still there where it is wanted.
#pragma OPENCL FP_CONTRACT OFF

#define FUNCTION static inline __attribute__((always_inline))
#define HELPER FUNCTION
#ifdef __AMDGCN__
// A plain `unroll` would act before a helper's count is known, and leave a loop for the remainder.
#define FOR_UNROLLED _Pragma("clang loop unroll(full)") for
#else
#define FOR_UNROLLED _Pragma("unroll") for
#endif
#define FOR_ROLLED _Pragma("unroll 1") for
#define PRECISE
#define STRUCT(name)                                                                               \
    typedef struct name name;                                                                      \
    struct name

#define THREAD ((uint)get_local_id(0))
#define GROUP_X ((uint)get_group_id(0))
#define GROUP_Y ((uint)get_group_id(1))
#define GROUP_Z ((uint)get_group_id(2))
#define GROUPS_X ((uint)get_num_groups(0))
#define GROUPS_Y ((uint)get_num_groups(1))

#define AT(buffer, index) buffer[index]
#define LOAD4(buffer, index) (*(__global const float4 *)(buffer + (index)))
#define STORE4(buffer, index, value) (*(__global float4 *)(buffer + (index)) = (value))
#define QUAD_AT(buffer, index) ((__global const float4 *)buffer)[index]
#define LOAD2(buffer, index) (*(__global const float2 *)(buffer + (index)))
#define STORE2(buffer, index, value) (*(__global float2 *)(buffer + (index)) = (value))
#define ATOMIC_MIN(place, value) atomic_min(&(place), value)
#define ATOMIC_ADD(place, value) atomic_add(&(place), value)

#if THREADS > 1
#define SYNC_SHARED() barrier(CLK_LOCAL_MEM_FENCE)
#define SYNC_BUFFERS() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#else
// A CPU driver would still cut the kernel at each barrier, and take far longer to compile it.
#define SYNC_SHARED()
#define SYNC_BUFFERS()
#endif

#define MULTIPLY_ADD(a, b, c) mad(a, b, c)
#define ROTATE_LEFT(x, bits) rotate(x, bits)
#define TO_FLOAT(x) ((float)(x))
#define TO_INT(x) ((int)(x))
#define TO_UINT(x) ((uint)(x))
#define FLOAT_BITS(x) as_uint(x)
#define BITS_FLOAT(x) as_float(x)
#define FLOAT4_BITS(x) as_uint4(x)
#define BITS_FLOAT4(x) as_float4(x)
// Of a uint4 in shared memory.
#define COMPONENT(vector, index) ((__local uint *)&(vector))[index]
#define FLOAT2(x, y) ((float2)(x, y))
#define FLOAT4(x, y, z, w) ((float4)(x, y, z, w))
#define UINT2(x, y) ((uint2)(x, y))
#define UINT4(x, y, z, w) ((uint4)(x, y, z, w))

#if SUBGROUP_SIZE > 1
// The value of `x` in the given lane of this subgroup. Every lane must make the call.
FUNCTION float subgroup_read(float x, uint source)
{
    float result;
    __asm__ volatile("shfl.sync.idx.b32 %0, %1, %2, 31, -1;" : "=f"(result) : "f"(x), "r"(source));
    return result;
}

FUNCTION float subgroup_read_xor(float x, uint mask)
{
    float result;
    __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=f"(result) : "f"(x), "r"(mask));
    return result;
}

FUNCTION bool subgroup_any(bool x)
{
    uint result;
    __asm__ volatile("{.reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.any.pred p, p, -1;"
                     " selp.u32 %0, 1, 0, p;}"
                     : "=r"(result)
                     : "r"((uint)x));
    return result != 0u;
}

// Makes the subgroup's writes to shared memory visible within it.
#define SYNC_SUBGROUP() __asm__ volatile("bar.warp.sync -1;" ::: "memory")

FUNCTION float fast_exp2(float x)
{
    float result;
    __asm__("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
    return result;
}

FUNCTION float fast_log2(float x)
{
    float result;
    __asm__("lg2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
    return result;
}

FUNCTION float fast_reciprocal(float x)
{
    float result;
    __asm__("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
    return result;
}

FUNCTION uint pack_halves(float low, float high)
{
    uint word;
    __asm__("{.reg .f16 l, h; cvt.rn.f16.f32 l, %1; cvt.rn.f16.f32 h, %2; mov.b32 %0, {l, h};}"
            : "=r"(word)
            : "f"(low), "f"(high));
    return word;
}

FUNCTION float2 unpack_halves(uint word)
{
    float low, high;
    __asm__("{.reg .f16 l, h; mov.b32 {l, h}, %2; cvt.f32.f16 %0, l; cvt.f32.f16 %1, h;}"
            : "=f"(low), "=f"(high)
            : "r"(word));
    return FLOAT2(low, high);
}
#else
#define subgroup_read(x, source) (x)
#define subgroup_read_xor(x, mask) (x)
#define subgroup_any(x) (x)
#define SYNC_SUBGROUP()
// The native_ forms promise no accuracy at all.
#define fast_exp2(x) exp2(x)
#define fast_log2(x) log2(x)
#define fast_reciprocal(x) (1.0f / (x))
// Only tensor cores take float16, and in OpenCL only NVIDIA's are used.
#define pack_halves(low, high) 0u
#define unpack_halves(word) FLOAT2(0.0f, 0.0f)
#endif
