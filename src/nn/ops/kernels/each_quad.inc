// The entry of a kernel in which a thread makes one quad of the result. Include it after
// `HELPER float4 result_at(uint row, uint column)`.

HELPER void run()
{
    uint row = ITEM / args.quads, column = ITEM % args.quads * 4u;
    if (row < args.rows)
        put_quad(row, column, column < args.width ? result_at(row, column) : ZEROS4);
}
