// Reading the records that dur_laws wrote.
#include "ratio.inc"
#include "stretches.inc"

READS(float, laws);

HELPER Law load_law(uint label)
{
    uint at = label * LAW_WORDS;
    Law law;
    law.least = TO_UINT(AT(laws, at + LAW_LEAST));
    law.greatest = TO_UINT(AT(laws, at + LAW_GREATEST));
    law.mean = AT(laws, at + LAW_MEAN);
    law.odds = AT(laws, at + LAW_ODDS);
    law.pull = AT(laws, at + LAW_PULL);
    law.peak = FLOAT2(AT(laws, at + LAW_PEAK), AT(laws, at + LAW_PEAK + 1u));
    law.stop = AT(laws, at + LAW_STOP);
    law.tail_slopes = FLOAT2(AT(laws, at + LAW_TAIL_SLOPES), AT(laws, at + LAW_TAIL_SLOPES + 1u));
    return law;
}

FUNCTION bool is_allowed(Law law, uint row)
{
    return row + 1u >= law.least && row < law.greatest;
}

// The probability of the lengths that use a row, over that of the row's own length.
HELPER float row_multiple(Law law, uint row)
{
    return row + 1u == args.rows && law.stop > 0.0f ? 1.0f / law.stop : 1.0f;
}
