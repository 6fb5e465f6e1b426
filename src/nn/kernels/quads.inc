// Four neighbouring columns of a matrix in any form, in a buffer declared as float.
//
// `column` is a multiple of 4, below the width; for FORM_HALF, below HALF_PITCH(width), and a
// writer must cover all of that. Columns past the width read as 0, and are never written but as 0.
#include "forms.h"

#define ZEROS4 FLOAT4(0.0f, 0.0f, 0.0f, 0.0f)

FUNCTION float4 quad_of_halves(float2 words)
{
    float2 low = unpack_halves(FLOAT_BITS(words.x)), high = unpack_halves(FLOAT_BITS(words.y));
    return FLOAT4(low.x, low.y, high.x, high.y);
}

FUNCTION float2 halves_of_quad(float4 quad)
{
    return FLOAT2(BITS_FLOAT(pack_halves(quad.x, quad.y)), BITS_FLOAT(pack_halves(quad.z, quad.w)));
}

FUNCTION float4 quad_within(float4 quad, uint column, uint width)
{
    return FLOAT4(column < width ? quad.x : 0.0f, column + 1u < width ? quad.y : 0.0f,
                  column + 2u < width ? quad.z : 0.0f, column + 3u < width ? quad.w : 0.0f);
}

#define HALF_PLACE(row, column, width) ((row) * (HALF_PITCH(width) / 2u) + (column) / 2u)

// `count` floats from `first` on, then zeros.
#define LOAD_LOOSE(buffer, first, count)                                                           \
    FLOAT4(AT(buffer, first), (count) > 1u ? AT(buffer, (first) + 1u) : 0.0f,                      \
           (count) > 2u ? AT(buffer, (first) + 2u) : 0.0f,                                         \
           (count) > 3u ? AT(buffer, (first) + 3u) : 0.0f)

#define STORE_LOOSE(buffer, first, count, quad)                                                    \
    {                                                                                              \
        AT(buffer, first) = (quad).x;                                                              \
        if ((count) > 1u)                                                                          \
            AT(buffer, (first) + 1u) = (quad).y;                                                   \
        if ((count) > 2u)                                                                          \
            AT(buffer, (first) + 2u) = (quad).z;                                                   \
        if ((count) > 3u)                                                                          \
            AT(buffer, (first) + 3u) = (quad).w;                                                   \
    }

#define LOAD_QUAD(buffer, form, row, column, width)                                                \
    ((form) == FORM_HALF ? quad_of_halves(LOAD2(buffer, HALF_PLACE(row, column, width)))           \
     : (form) == FORM_ALIGNED                                                                      \
         ? LOAD4(buffer, (row) * (width) + (column))                                               \
         : LOAD_LOOSE(buffer, (row) * (width) + (column), (width) - (column)))

// A statement. For float32 it does nothing from the width on, so one loop can write both forms.
#define STORE_QUAD(buffer, form, row, column, width, quad)                                         \
    {                                                                                              \
        float4 quad_ = quad;                                                                       \
        if ((form) == FORM_HALF)                                                                   \
            STORE2(buffer, HALF_PLACE(row, column, width),                                         \
                   halves_of_quad(quad_within(quad_, column, width)));                             \
        else if ((form) == FORM_ALIGNED && (column) < (width))                                     \
            STORE4(buffer, (row) * (width) + (column), quad_);                                     \
        else if ((column) < (width))                                                               \
            STORE_LOOSE(buffer, (row) * (width) + (column), (width) - (column), quad_)             \
    }
