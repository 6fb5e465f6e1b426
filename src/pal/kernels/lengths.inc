// Checking a length as the user gave it.
#include "core/faults.inc"

ARGUMENT(uint, length_site);

HELPER void check_length(uint sequence, int given, uint longest)
{
    if (TO_UINT(given) > longest)
        report_fault(args.length_site + (given < 0 ? 0u : 1u), sequence);
}
