// As each_quad.inc, where a row is made of runs that come from different places. Unless they are
// whole quads, result_at is asked for each column, and only the first of its four counts.

ARGUMENT(uint, whole_quads);

HELPER void run()
{
    uint row = ITEM / args.quads, column = ITEM % args.quads * 4u;
    if (row >= args.rows)
        return;
    bool whole = args.whole_quads != 0u;
    float4 quad = ZEROS4;
    FOR_ROLLED (uint i = 0u; i < (whole ? 1u : 4u) && column + i < args.width; ++i) {
        float4 part = result_at(row, column + i);
        quad = whole ? part
                     : FLOAT4(i == 0u ? part.x : quad.x, i == 1u ? part.x : quad.y,
                              i == 2u ? part.x : quad.z, i == 3u ? part.x : quad.w);
    }
    put_quad(row, column, quad);
}
