// Reading the table that dur_write made.
#include "law.inc"
#include "values.inc"

READS(uint, duration);

HELPER bool is_forbidden(uint element)
{
    return AT(duration, element) == FORBIDDEN_BITS;
}

// Of the lengths that use a row, which must not be forbidden.
HELPER float row_probability(Law law, uint row, uint label)
{
    float score = BITS_FLOAT(AT(duration, row * args.labels + label));
    return exp(max(score, -200.0f)) * row_multiple(law, row);
}
