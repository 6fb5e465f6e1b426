// What softmax needs of a whole row: its maximum m, and the sum of exp(x - m). A team takes one of
// a row's `parts` parts, and where there are several, an earlier launch has left each one's totals.
#include "matrix.inc"
#include "team.inc"
#include "weights.inc"

READS(float, x);
WRITES(float, part_totals); // [rows, parts, 2]

ARGUMENT(uint, x_form);
ARGUMENT(uint, parts);
ARGUMENT(uint, part_quads);

#define FOR_PART(column, part, end)                                                                \
    for (uint column = 4u * ((part)*args.part_quads + LANE);                                       \
         column < min(4u * ((part) + 1u) * args.part_quads, end); column += 4u * args.lanes)

// Of a lane, for a row that is there.
HELPER float2 stored_totals(uint row)
{
    float2 totals = NO_TOTALS;
    for (uint part = LANE; part < args.parts; part += args.lanes) {
        uint at = 2u * (row * args.parts + part);
        totals = merged_totals(totals, FLOAT2(AT(part_totals, at), AT(part_totals, at + 1u)));
    }
    return totals;
}

HELPER float2 team_totals(float2 totals)
{
    float maximum = team_fold(FOLD_MAX, totals.x, 1u);
    return FLOAT2(maximum, team_fold(FOLD_SUM, totals.y * weight_of(totals.x, maximum), 1u));
}
