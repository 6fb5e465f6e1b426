// Keys, and the Everett function F(high, low): the mass with alpha <= high and beta >= low.
// In density mode a key is a cell and a fraction of it. In relay mode it is twice the edge at or
// below the sample, plus 1 if the sample is not on that edge.
#include "layout.h"

READS(float, tables);

ARGUMENT(uint, levels);
ARGUMENT(uint, fraction_bits); // 0 in relay mode

#define IS_RELAY (args.fraction_bits == 0u)
#define TABLE_OF(head) ((head)*TABLE_WORDS(args.levels))
#define EDGE(table, edge) AT(tables, (table) + TABLE_EDGES(args.levels) + (edge))
#define STEEPNESS(table, cell) AT(tables, (table) + TABLE_STEEPNESS(args.levels) + (cell))
#define UNIT(table) AT(tables, (table) + TABLE_UNIT(args.levels))
#define DIAGONAL(table, cell) AT(tables, (table) + TABLE_DIAGONAL(args.levels) + (cell))
#define TOP_KEY (args.levels << args.fraction_bits)
#define EDGE_BELOW(key) ((key) >> 1u)
#define EDGE_ABOVE(key) (((key) + 1u) >> 1u)

// Four at a time, so that their loads overlap.
HELPER uint4 find_cells(uint table, float4 given)
{
    uint4 found = UINT4(0u, 0u, 0u, 0u);
    for (uint cells = args.levels; cells > 1u; cells -= cells / 2u) {
        uint4 middle = found + cells / 2u;
        found = UINT4(given.x >= EDGE(table, middle.x) ? middle.x : found.x,
                      given.y >= EDGE(table, middle.y) ? middle.y : found.y,
                      given.z >= EDGE(table, middle.z) ? middle.z : found.z,
                      given.w >= EDGE(table, middle.w) ? middle.w : found.w);
    }
    return found;
}

HELPER uint key_of(uint table, uint cell, float value)
{
    float lower = EDGE(table, cell), upper = EDGE(table, cell + 1u);
    if (IS_RELAY)
        return 2u * cell + (value > lower ? 1u : 0u) + (value >= upper ? 1u : 0u);
    PRECISE float part = (fmin(fmax(value, lower), upper) - lower) * STEEPNESS(table, cell);
    part = value >= upper ? 1.0f : fmin(part, 1.0f);
    return (cell << args.fraction_bits) + TO_UINT(rint(part * TO_FLOAT(1u << args.fraction_bits)));
}

STRUCT(Point)
{
    uint cell;
    float part;
};

HELPER Point point_of(uint key)
{
    Point point;
    point.cell = min(key >> args.fraction_bits, args.levels - 1u);
    point.part = TO_FLOAT(key - (point.cell << args.fraction_bits)) *
                 BITS_FLOAT((127u - args.fraction_bits) << 23u);
    return point;
}

// For i > j, the masses strictly between j and i: of the triangle, of row i and of column j; and
// then measure[i,j].
HELPER float4 cell_of(uint table, Point high, Point low)
{
    return QUAD_AT(tables, (table + TABLE_CELLS) / 4u + TRIANGLE(high.cell, low.cell));
}

// In whole units, so that sums of these are exact in any order, and a closed loop leaves nothing.
HELPER uint everett(uint table, uint high_key, uint low_key)
{
    if (IS_RELAY) {
        uint top = EDGE_BELOW(high_key), bottom = EDGE_ABOVE(low_key);
        if (top <= bottom)
            return 0u;
        return TO_UINT(TO_INT(rint(AT(tables, table + TABLE_CELLS + TRIANGLE(top - 1u, bottom)))));
    }
    Point high = point_of(high_key), low = point_of(low_key);
    float4 cell = cell_of(table, high, low);
    float high_mass = DIAGONAL(table, high.cell), low_mass = DIAGONAL(table, low.cell);
    PRECISE float a = high.part, c = 1.0f - low.part, gap = high.part - low.part;
    PRECISE float across =
        cell.x + (a * (cell.y + c * cell.w + a * high_mass) + c * (cell.z + c * low_mass));
    PRECISE float within = gap * gap * high_mass;
    return TO_UINT(TO_INT(rint(high.cell == low.cell ? within : across)));
}

// What the output gains as the input goes from a turning point to `key`.
HELPER uint output_change(uint table, uint turning_key, uint key)
{
    uint mass = everett(table, max(key, turning_key), min(key, turning_key));
    return key > turning_key ? mass : 0u - mass;
}
