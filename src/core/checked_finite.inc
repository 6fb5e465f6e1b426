// Reading values that must be finite.
#include "core/faults.inc"
#include "core/scores.inc"

// A bad one becomes 0, so that the work queued before it is reported stays finite.
HELPER float checked_finite(float x, uint site, uint element)
{
    if (is_finite(x))
        return x;
    report_fault(site, element);
    return 0.0f;
}
