/* What a device is and what it allows. */
#include "backends/opencl/internal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    UUID_QUERY = 0x106a, /* of cl_khr_device_uuid */
    NVIDIA_VENDOR = 0x10de,
    NVIDIA_WARP = 32,
    NVIDIA_MAJOR_VERSION_QUERY = 0x4000, /* of cl_nv_device_attribute_query */
    NVIDIA_AMPERE = 8,                   /* the first with mma.sync.m16n8k16 */
    NVIDIA_TILE = 16,
};

/* Leaves `value` as it was if the driver does not answer. */
#define QUERY(name, value) cl->clGetDeviceInfo(id, name, sizeof(value), &(value), NULL)

static bool is_usable(const opencl_functions *cl, cl_device_id id)
{
    cl_bool available = CL_FALSE, compiles = CL_FALSE, little_endian = CL_FALSE;
    char language[256] = "";
    QUERY(CL_DEVICE_AVAILABLE, available);
    QUERY(CL_DEVICE_COMPILER_AVAILABLE, compiles);
    QUERY(CL_DEVICE_ENDIAN_LITTLE, little_endian);
    QUERY(CL_DEVICE_OPENCL_C_VERSION, language);
    return available && compiles && little_endian && strcmp(language, "OpenCL C 1.2") >= 0;
}

static bool has_extension(const opencl_functions *cl, cl_device_id id, const char *name)
{
    size_t bytes = 0;
    cl->clGetDeviceInfo(id, CL_DEVICE_EXTENSIONS, 0, NULL, &bytes);
    char *list = calloc(bytes + 1, 1);
    bool found = list && !cl->clGetDeviceInfo(id, CL_DEVICE_EXTENSIONS, bytes, list, NULL) &&
                 strstr(list, name);
    free(list);
    return found;
}

static segue_device_kind find_kind(const opencl_functions *cl, cl_device_id id)
{
    cl_device_type type = 0;
    cl_bool unified = CL_FALSE;
    QUERY(CL_DEVICE_TYPE, type);
    QUERY(CL_DEVICE_HOST_UNIFIED_MEMORY, unified);
    /* Simulators claim every type at once. */
    if (type & CL_DEVICE_TYPE_CPU)
        return SEGUE_DEVICE_CPU;
    if (type & CL_DEVICE_TYPE_GPU)
        return unified ? SEGUE_DEVICE_INTEGRATED : SEGUE_DEVICE_DISCRETE;
    return SEGUE_DEVICE_OTHER;
}

static segue_limits find_limits(const opencl_functions *cl, cl_device_id id, bool cpu, bool ptx)
{
    size_t threads = 0, axes[16] = {0};
    cl_ulong shared_bytes = 0, buffer_bytes = 0, memory_bytes = 0;
    cl_uint width = 1, generation = 0;
    QUERY(CL_DEVICE_MAX_WORK_GROUP_SIZE, threads);
    QUERY(CL_DEVICE_MAX_WORK_ITEM_SIZES, axes);
    QUERY(CL_DEVICE_LOCAL_MEM_SIZE, shared_bytes);
    QUERY(CL_DEVICE_MAX_MEM_ALLOC_SIZE, buffer_bytes);
    QUERY(CL_DEVICE_GLOBAL_MEM_SIZE, memory_bytes);
    QUERY(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, width);
    if (ptx)
        QUERY(NVIDIA_MAJOR_VERSION_QUERY, generation);
    uint32_t tile = generation >= NVIDIA_AMPERE ? NVIDIA_TILE : 1;
    buffer_bytes = round_down(buffer_bytes, SEGUE_MAX_ALIGNMENT);
    return (segue_limits){
        .threads = (uint32_t)least(threads, axes[0]),
        .shared_bytes = (uint32_t)least(shared_bytes, UINT32_MAX),
        .subgroup_size = ptx ? NVIDIA_WARP : 1,
        .vector_width = cpu && (width == 4 || width == 8 || width == 16) ? width : 1,
        .binding_bytes = least(buffer_bytes, UINT64_C(1) << 32),
        .buffer_bytes = buffer_bytes,
        .memory_bytes = memory_bytes,
        .tensor_rows = tile,
        .tensor_columns = tile,
    };
}

bool segue_opencl_describe(const opencl_functions *cl, cl_device_id id, segue_device_info *info)
{
    *info = (segue_device_info){.kind = find_kind(cl, id)};
    cl_platform_id platform = NULL;
    cl_uint vendor = 0;
    char platform_name[256] = "", version[256] = "";
    QUERY(CL_DEVICE_NAME, info->name);
    QUERY(CL_DEVICE_VENDOR_ID, vendor);
    QUERY(CL_DRIVER_VERSION, version);
    if (cl->clGetDeviceInfo(id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL) ==
        CL_SUCCESS)
        cl->clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name, platform_name,
                              NULL);
    snprintf(info->driver, sizeof info->driver, "%.120s %.120s", platform_name, version);
    uint8_t uuid[16];
    if (has_extension(cl, id, "cl_khr_device_uuid") && QUERY(UUID_QUERY, uuid) == CL_SUCCESS)
        segue_device_set_uuid(info, uuid);

    /* Mesa and PoCL also drive NVIDIA's GPUs, but only its own compiler is known to take PTX. */
    bool ptx = vendor == NVIDIA_VENDOR && strstr(platform_name, "NVIDIA");
    info->limits = find_limits(cl, id, info->kind == SEGUE_DEVICE_CPU, ptx);
    info->limits.registers = segue_device_registers(info->kind, vendor);
    info->limits.compute_units = 1;
    QUERY(CL_DEVICE_MAX_COMPUTE_UNITS, info->limits.compute_units);
    /* Intel's driver counts execution units. A workgroup runs on a subslice, which has 8 or more.
     */
    if (info->kind != SEGUE_DEVICE_CPU && strstr(platform_name, "Intel"))
        info->limits.compute_units = (info->limits.compute_units + 7) / 8;
    return is_usable(cl, id) && info->limits.threads >= SEGUE_MIN_THREADS &&
           info->limits.shared_bytes >= SEGUE_MIN_SHARED_BYTES;
}
