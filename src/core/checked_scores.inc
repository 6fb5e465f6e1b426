// Users' scores as the kernels need them: checked, scaled, and with a finite log-zero.
#include "core/faults.inc"
#include "core/scores.inc"

// `site` is the first of the array's three: NaN, +inf, too large.
HELPER float checked_score(float score, float unit, uint site, uint element)
{
    if (is_bad_score(score)) {
        uint size = FLOAT_BITS(score) & 0x7fffffffu;
        report_fault(site + (size > INFINITY_BITS ? 0u : size == INFINITY_BITS ? 1u : 2u), element);
    }
    return clean_score(score, unit);
}
