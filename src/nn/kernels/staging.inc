// Bringing the panels of each step from buffers into shared memory, as PIPELINE says.
//
// The kernel defines STAGE_UNITS, its STEP_PANELS, and these, before including this file:
//   uint4 read_unit(source, row, unit)   16 bytes of one of its matrices, or zeros outside it
//   window step_panel(index, step)       what goes into a panel of a stage
//   FETCHED_UNITS                        the sum of SHARE(rows, width) over those panels

PRIVATE(uint4, fetched, PIPELINE == PIPELINE_NONE ? 1u : FETCHED_UNITS);

// A unit of the window comes from its buffer, or else from `fetched`; and goes to the panel at
// `stage`, or else to `fetched`.
HELPER void move_panel(window part, uint slot, uint stage, bool from_buffer, bool to_stage)
{
#ifdef VECTOR_LANES
    FOR_EACH (row, part.rows)
        FOR_EACH (unit, part.width)
            staged[stage + part.place + PANEL(row, part.width) + unit] =
                read_unit(part.source, part.first_row + row, part.first_unit + unit);
#else
    FOR_EACH (n, SHARE(part.rows, part.width)) {
        // With this order, the compiler sees that a thread keeps its column.
        bool even = THREADS % part.width == 0u;
        uint at = n * THREADS + THREAD;
        uint row = even ? n * (THREADS / part.width) + THREAD / part.width : at / part.width;
        uint unit = (even ? THREAD : at) % part.width;
        if ((n + 1u) * THREADS <= part.rows * part.width || row < part.rows) {
            uint4 words = from_buffer
                              ? read_unit(part.source, part.first_row + row, part.first_unit + unit)
                              : fetched[slot + n];
            if (to_stage)
                staged[stage + part.place + PANEL(row, part.width) + unit] = words;
            else
                fetched[slot + n] = words;
        }
    }
#endif
}

HELPER void move_step(uint step, uint stage, bool from_buffer, bool to_stage)
{
    uint slot = 0u;
    FOR_TILES (index, STEP_PANELS) {
        window part = step_panel(index, step);
        move_panel(part, slot, stage, from_buffer, to_stage);
        slot += SHARE(part.rows, part.width);
    }
}

HELPER void begin_steps()
{
    if (PIPELINE != PIPELINE_NONE)
        move_step(0u, 0u, true, false);
}

// Returns where the step's panels are.
HELPER uint stage_step(uint step, uint steps)
{
    uint stage = step % STAGES * STAGE_UNITS;
    if (STAGES == 1u)
        SYNC_SHARED();
    move_step(step, stage, PIPELINE == PIPELINE_NONE, true);
    SYNC_SHARED();
    if (PIPELINE != PIPELINE_NONE && step + 1u < steps)
        move_step(step + 1u, 0u, true, false);
    return stage;
}
