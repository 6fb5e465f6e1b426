// The last steps of a matrix product, for four neighbouring sums; see nn_product. Reading comes
// apart from writing, so that a thread can have the reads of many quads under way.
#include "activations.inc"
#include "finish.h"
#include "live.inc"
#include "quads.inc"

READS(float, bias);
READS(float, addend);
WRITES(float, slopes);
WRITES(float, full);
WRITES(float, halves);
ARGUMENT(uint, rows);
ARGUMENT(uint, columns);
ARGUMENT(uint, finish);
ARGUMENT(uint, activation); // again, as Oclgrind gets a switch on a few bits wrong
CONSTANT(FINISH);

#define FINISH_BITS (FINISH == FINISH_ANY ? args.finish : FINISH)
#define DOES(bit) ((FINISH_BITS & (bit)) != 0u)
#define FULL_FORM (DOES(FINISH_LOOSE) ? FORM_LOOSE : FORM_ALIGNED)
#define SLOPES_FORM (DOES(FINISH_HALF_SLOPES) ? FORM_HALF : FULL_FORM)

STRUCT(pending)
{
    float4 sums, other;
};

HELPER pending begin_quad(float4 products, uint row, uint column)
{
    pending quad;
    quad.sums = products;
    quad.other = ZEROS4;
    // Outside the result any place will do: a load that needs no test can overlap the others.
    row = min(row, args.rows - 1u);
    column = column < args.columns ? column : 0u;
    if (DOES(FINISH_BIAS))
        quad.sums += LOAD_QUAD(bias, FULL_FORM, 0u, column, args.columns);
    if (DOES(FINISH_READS_SLOPES))
        quad.other = LOAD_QUAD(slopes, SLOPES_FORM, row, column, args.columns);
    else if (DOES(FINISH_ADDEND))
        quad.other = LOAD_QUAD(addend, FULL_FORM, row, column, args.columns);
    return quad;
}

// The float32 result goes `skipped` rows further down.
HELPER void end_quad(pending quad, uint row, uint column, uint skipped)
{
    if (row < args.rows && column < HALF_PITCH(args.columns)) {
        float4 result = quad.sums;
        if (DOES(FINISH_ACTIVATION)) {
            uint activation = FINISH == FINISH_ANY ? args.activation : FINISH & FINISH_ACTIVATION;
            float2 x = activate(activation, result.x), y = activate(activation, result.y);
            float2 z = activate(activation, result.z), w = activate(activation, result.w);
            result = FLOAT4(x.x, y.x, z.x, w.x);
            if (DOES(FINISH_WRITES_SLOPES))
                STORE_QUAD(slopes, SLOPES_FORM, row, column, args.columns,
                           FLOAT4(x.y, y.y, z.y, w.y))
        }
        if (DOES(FINISH_READS_SLOPES)) {
            result *= quad.other;
            if (DOES(FINISH_ADDEND) && column < args.columns)
                result += LOAD_QUAD(addend, FULL_FORM, row, column, args.columns);
        } else if (DOES(FINISH_ADDEND)) {
            result += quad.other;
        }
        if (DOES(FINISH_FULL))
            STORE_QUAD(full, FULL_FORM, skipped + row, column, args.columns, result)
        if (DOES(FINISH_HALF))
            STORE_QUAD(halves, FORM_HALF, row, column, args.columns, result)
    }
}
