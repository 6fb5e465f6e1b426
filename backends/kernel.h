/* A kernel as the build embeds it. tools/build_kernel.py writes one of these for each .kernel. */
#ifndef SEGUE_BACKENDS_KERNEL_H
#define SEGUE_BACKENDS_KERNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SEGUE_MAX_BUFFERS = 8,
    SEGUE_MAX_CONSTANTS = 16,
    /* Of the 128 bytes that every device allows, 8 carry the buffers' offsets. */
    SEGUE_MAX_ARGUMENTS = 30,
};

/* What a variant needs of the device. */
enum { SEGUE_FEATURE_SUBGROUPS = 1, SEGUE_FEATURE_TENSOR_CORES = 2 };

typedef struct segue_spirv {
    uint32_t features;
    const uint32_t *words;
    size_t word_count;
} segue_spirv;

/* How a backend passes things in:
 *
 *               Vulkan, entry "main"                     OpenCL, entry `name`
 *   buffer i    set 0, binding i                         parameter i
 *   its offset  byte i of the push constants: the bytes  ulong i of the last parameter, a struct of
 *               between the bound range and the span     8 ulongs and then 30 words; in bytes
 *   arguments   push constants from byte 8               that struct's words
 *   THREADS, SUBGROUP_SIZE, constant i
 *               specialisation constants 0, 1, 2 + i     -DNAME=value
 *
 * Workgroups are one-dimensional. A SUBGROUP_SIZE above 1 promises full subgroups of exactly that
 * size; in OpenCL it also means that NVIDIA's inline PTX may be used. HAS_TENSOR_CORES is defined
 * in the builds for recipes that ask for them. */
typedef struct segue_kernel {
    const char *name;
    const char *opencl_source; /* NULL in a build without that backend */
    const segue_spirv *spirv;  /* variants, the most demanding first; the last needs nothing */
    uint32_t spirv_count;
    uint32_t features; /* those that some variant can use */
    uint32_t buffer_count;
    uint32_t written_buffers; /* bit i: the kernel may write buffer i */
    int32_t fault_buffer;     /* the index at which the fault record is bound, or -1 */
    uint32_t argument_count;
    uint32_t constant_count;
    const char *const *constant_names;
    /* A launch may be cut along this axis, if each part adds its first workgroup to the argument.
     */
    bool can_be_cut;
    uint32_t cut_axis, cut_argument;
} segue_kernel;

#endif
