// A result of `rows` by `width`, and the nn_target that it goes to.
#include "items.inc"
#include "modes.h"
#include "nn/kernels/quads.inc"
#include "numbers.inc"

READS(float, addend);
WRITES(float, full);
WRITES(float, halves);

ARGUMENT(uint, rows);
ARGUMENT(uint, width);
ARGUMENT(uint, quads); // in a row, with the padding of `halves`
ARGUMENT(uint, addend_form);
ARGUMENT(uint, full_form);
ARGUMENT(uint, halves_form);

HELPER void store_quad(uint row, uint column, float4 quad)
{
    if (args.full_form != NO_FORM)
        STORE_QUAD(full, args.full_form, row, column, args.width, quad)
    if (args.halves_form != NO_FORM)
        STORE_QUAD(halves, FORM_HALF, row, column, args.width, quad)
}

// Each branch has its own store. With one, a compiler may add -0 where there is no addend, which
// changes an int32 that has the bits of a signalling NaN.
HELPER void put_quad(uint row, uint column, float4 quad)
{
    if (args.addend_form != NO_FORM && column < args.width)
        store_quad(row, column,
                   quad + LOAD_QUAD(addend, args.addend_form, row, column, args.width));
    else
        store_quad(row, column, quad);
}

// The quad with `filler` in place of the columns from the width on.
FUNCTION float4 quad_filled(float4 quad, uint column, uint width, float filler)
{
    return FLOAT4(column < width ? quad.x : filler, column + 1u < width ? quad.y : filler,
                  column + 2u < width ? quad.z : filler, column + 3u < width ? quad.w : filler);
}

// By bits, as Oclgrind gets a switch on two of them wrong.
FUNCTION float4 quad_from(float4 quad, uint column)
{
    float2 halved = (column & 2u) != 0u ? quad.zw : quad.xy;
    return FLOAT4((column & 1u) != 0u ? halved.y : halved.x, quad.y, quad.z, quad.w);
}

// LOAD_QUAD at any column. Unless that is a multiple of 4, only the first of the four counts.
#define LOAD_FROM(buffer, form, row, column, width)                                                \
    quad_from(LOAD_QUAD(buffer, form, row, (column) & ~3u, width), column)
