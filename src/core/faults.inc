// Reporting bad values to the next wait. Word 0 of the record is 0 once anything is reported; word
// 1 + site holds the lowest element reported there. The host resets all words to 0xffffffff.

WRITES(uint, fault_record);

HELPER void report_fault(uint site, uint element)
{
    ATOMIC_MIN(AT(fault_record, 0u), 0u);
    ATOMIC_MIN(AT(fault_record, 1u + site), element);
}
