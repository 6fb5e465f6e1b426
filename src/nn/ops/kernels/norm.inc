// A team of lanes takes a row. Each lane keeps its first KEPT quads in registers, and reads any
// others again in each pass. Every float32 matrix and vector is in the form FORM.
#include "core/lanes.inc"
#include "nn/kernels/quads.inc"

READS(float, matrix);
READS(float, scale);
WRITES(float, to_full);
WRITES(float, to_half);

ARGUMENT(uint, rows);
ARGUMENT(uint, width);
ARGUMENT(uint, is_centred);
ARGUMENT(uint, has_scale);
ARGUMENT(uint, has_full);
ARGUMENT(uint, has_half);

CONSTANT(KEPT);
CONSTANT(FORM);

#define KEPT_SIZE (KEPT > 0u ? KEPT : 1u)
#define COLUMN(slot) (((slot)*LANES + FIRST_LANE) * 4u)
#define FOR_KEPT(slot) FOR_UNROLLED (uint slot = 0u; slot < KEPT; ++slot)
#define FOR_REST(column, end) for (uint column = COLUMN(KEPT); column < (end); column += 4u * LANES)
// Zeros past the width.
#define QUAD(buffer, row, column)                                                                  \
    ((column) < args.width ? LOAD_QUAD(buffer, FORM, row, column, args.width) : ZEROS4)
// Past the width it repeats the first quad: a load that needs no test can overlap the others.
#define KEPT_QUAD(buffer, row, slot)                                                               \
    LOAD_QUAD(buffer, FORM, row, COLUMN(slot) < args.width ? COLUMN(slot) : 0u, args.width)
#define SUM_OF(quad) dot(quad, FLOAT4(1.0f, 1.0f, 1.0f, 1.0f))

HELPER float4 centred(float4 quad, uint column, float mean)
{
    return quad_within(quad - mean, column, args.width);
}

HELPER float4 scaled(float4 quad, uint column)
{
    return args.has_scale != 0u ? quad * QUAD(scale, 0u, column) : quad;
}

PRIVATE(float4, scales, KEPT_SIZE); // 0 past the width

HELPER void keep_scales()
{
    FOR_KEPT (slot)
        scales[slot] = FLOAT4(1.0f, 1.0f, 1.0f, 1.0f);
    if (args.has_scale != 0u)
        FOR_KEPT (slot)
            scales[slot] = KEPT_QUAD(scale, 0u, slot);
    FOR_KEPT (slot)
        scales[slot] = quad_within(scales[slot], COLUMN(slot), args.width);
}

HELPER void put(uint row, uint column, float4 quad)
{
    if (args.has_full != 0u)
        STORE_QUAD(to_full, FORM, row, column, args.width, quad)
    if (args.has_half != 0u && column < HALF_PITCH(args.width))
        STORE_QUAD(to_half, FORM_HALF, row, column, args.width, quad)
}
