// Writes to the rows what the including kernel's value_at(lane, slot) gives for each slot.

WRITES(uint, values);

HELPER void run()
{
    find_rows();
    FOR_TILE(first)
    {
        uint bits[4];
        FOR_FOUR(k)
        {
            uint2 cell = cell_by_lanes(first, k);
            bits[k] = value_at(HAS_SLOT(cell) ? LANE_OF(cell) : 0u, SLOT_OF(cell));
        }
        FOR_FOUR(k)
        {
            TILE_AT(cell_by_lanes(first, k)) = bits[k];
        }
    }
    SYNC_SHARED();
    FOR_TILE(first)
    {
        FOR_FOUR(k)
        {
            uint2 cell = cell_by_rows(first, k);
            uint row = ROW_OF(cell);
            if (row != NO_ROW)
                AT(values, ELEMENT_OF(cell, (row & ~PADDING) - args.window_row)) =
                    row < PADDING ? TILE_AT(cell) : 0u;
        }
    }
}
