// Bringing the two panels of each step from buffers into shared memory, as PIPELINE says.
//
// The kernel defines STAGE_UNITS and these before including this file:
//   float4 read_unit(window, row, unit)  READ_UNIT of the window's buffer
//   window step_panel(index, step)       what goes into a panel of a stage
//   FETCHED_UNITS                        the sum of SHARE(rows, width) over those panels

PRIVATE(float4, fetched, PIPELINE == PIPELINE_NONE ? 1u : FETCHED_UNITS);

HELPER float4 read_or_zero(window part, uint row, uint unit)
{
    float4 words = ZEROS4;
    if (max(TO_INT(row) - part.rows_left, TO_INT(4u * unit) - part.words_left) < 0)
        words = read_unit(part, row, unit);
    return words;
}

FUNCTION bool is_whole(window part)
{
    return min(part.rows_left - TO_INT(part.rows), part.words_left - TO_INT(4u * part.width)) >= 0;
}

// A unit of the window comes from its buffer, or else from `fetched`; and goes to the panel at
// `stage`, or else to `fetched`. Tests of each unit would cost more than its load, so a window
// that is `whole` has none.
HELPER void move_panel(window part, uint slot, uint stage, bool from_buffer, bool to_stage,
                       bool whole)
{
#ifdef VECTOR_LANES
    FOR_EACH (row, part.rows)
        FOR_EACH (unit, part.width)
            staged[stage + part.place + PANEL(row, part.width) + unit] =
                FLOAT4_BITS(whole ? read_unit(part, row, unit) : read_or_zero(part, row, unit));
#else
    uint share = SHARE(part.rows, part.width);
    bool is_long = from_buffer && to_stage && share > 16u;
    FOR_HIDDEN (is_long, n, share) {
        // Put this way, the compiler sees that a thread keeps its column.
        bool even = THREADS % part.width == 0u;
        uint at = n * THREADS + THREAD;
        uint row = even ? n * (THREADS / part.width) + THREAD / part.width : at / part.width;
        uint unit = (even ? THREAD : at) % part.width;
        if ((n + 1u) * THREADS <= part.rows * part.width || row < part.rows) {
            float4 words = !from_buffer ? fetched[slot + n]
                           : whole      ? read_unit(part, row, unit)
                                        : read_or_zero(part, row, unit);
            if (to_stage)
                staged[stage + part.place + PANEL(row, part.width) + unit] = FLOAT4_BITS(words);
            else
                fetched[slot + n] = words;
        }
    }
#endif
}

HELPER void move_panels(uint step, uint stage, bool from_buffer, bool to_stage, bool whole)
{
    window first = step_panel(0u, step);
    move_panel(first, 0u, stage, from_buffer, to_stage, whole);
    move_panel(step_panel(1u, step), SHARE(first.rows, first.width), stage, from_buffer, to_stage,
               whole);
}

HELPER void read_step(uint step, uint stage, bool to_stage)
{
    if (is_whole(step_panel(0u, step)) && is_whole(step_panel(1u, step)))
        move_panels(step, stage, true, to_stage, true);
    else
        move_panels(step, stage, true, to_stage, false);
}

HELPER void begin_steps()
{
    if (PIPELINE != PIPELINE_NONE)
        move_panels(0u, 0u, true, false, false);
}

// Returns where the step's panels are.
HELPER uint stage_step(uint step, uint steps)
{
    uint stage = step % STAGES * STAGE_UNITS;
    if (STAGES == 1u)
        SYNC_SHARED();
    if (PIPELINE == PIPELINE_NONE)
        read_step(step, stage, true);
    else
        move_panels(step, stage, false, true, true);
    SYNC_SHARED();
    if (PIPELINE != PIPELINE_NONE && step + 1u < steps)
        read_step(step + 1u, 0u, false);
    return stage;
}
