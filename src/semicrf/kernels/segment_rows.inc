// For crf_segments: all that is done once for a row and label. The lanes of a team each do it for
// different rows of a block, and leave in shared memory what the ring needs.

STRUCT(Task)
{
    Piece piece;
    uint label, pass;
    uint bottom, top; // the rows to visit, from the top down
    wide total;
    float weight, last_duration;
};

#define FETCHES (TEAM_THREADS < 8u ? 2u : 1u) // rows of a block for each thread
#define BLOCK (FETCHES * TEAM_THREADS)
#define ROW_WORD(row, word) AT(extra, ((row)-args.first_row) * ROW_WORDS + (word))
#define NO_AGE (-1.0f)

// The mirrored entry (x, y), the emission, and REMAINDER_OR_BREAK.
SHARED(float4, row_openings, BLOCK *TEAMS);
// The forward entry (x, y) and the last age's (x, z), less log Z. w is the row's scale or, for
// marginals, the probability that K more positions of the segment follow.
SHARED(float4, row_shares, BLOCK *TEAMS);
// For counts, the age of the segmentation's segment that starts here. For entropy, three
// log-probabilities: of the choice that the segments follow, that K more positions follow, and that
// a segment at the last age began here, given that there is one.
SHARED(float4, row_extras, SUM == SUM_MARGINALS ? 1u : BLOCK * TEAMS);

// Loaded a block ahead: both messages, then the emission, forced boundaries and the row's scale.
PRIVATE(float4, fetched, 3u * FETCHES);

// This thread's share of the counts of tail, initial and final; for entropy, of the first choice's.
PRIVATE(float, label_counts, 3u);

HELPER float4 message_at(uint row, uint label, uint way)
{
    return AT(messages, MESSAGE_AT((row - args.input_row) * LABELS + label, way));
}

// The forward entry of a pass for one previous label, but for the transition.
HELPER wide entry_after(Task task, uint row)
{
    uint previous = task.pass - 1u, cells = (row - args.input_row) * LABELS;
    if ((previous == LABELS) != (row == task.piece.begin))
        return WIDE_LOG_ZERO;
    wide entry = WIDE_ZERO;
    if (previous < LABELS) {
        entry = MESSAGE_EXIT(message_at(row - 1u, previous, FORWARD),
                             EMITTED(cells - LABELS + previous));
        if (args.has_end != 0u)
            entry = wide_add(entry, clean_score(AT(end, cells - LABELS + previous), BITS_PER_NAT));
    }
    if (args.has_start != 0u)
        entry = wide_add(entry, clean_score(AT(start, cells + task.label), BITS_PER_NAT));
    return entry;
}

HELPER float tail_log_share(Task task, float4 forward, float4 mirrored, float emitted)
{
    if (HAS_TAIL == 0u || task.pass > 0u || is_log_zero(task.last_duration))
        return LOG_ZERO;
    wide long_ones = wide_add(MESSAGE_LONG(mirrored, emitted), -task.last_duration);
    return log_share(MESSAGE_LINGERING(forward), long_ones, task.total);
}

// Takes the given segmentation off the label's counts. Returns the age to take it off, or NO_AGE.
HELPER float subtract_path(Task task, uint row)
{
    uint path = FLOAT_BITS(ROW_WORD(row, ROW_PATH)), age = path >> PATH_AGE_SHIFT;
    if (PATH_LABEL(path) != task.label)
        return NO_AGE;
    if (task.pass == 0u) {
        label_counts[COUNT_TAIL] -= (path & PATH_IN_TAIL) != 0u ? task.weight : 0.0f;
        label_counts[COUNT_FINAL] -= row + 1u == task.piece.end ? task.weight : 0.0f;
    }
    bool in_last_age = DENSE == 0u || age + 1u == DURATIONS;
    uint pass = in_last_age ? 0u : 1u + FLOAT_BITS(ROW_WORD(row, ROW_PREVIOUS));
    if ((path & PATH_STARTS) == 0u || pass != task.pass)
        return NO_AGE;
    if (pass == 0u && row == task.piece.begin)
        label_counts[COUNT_INITIAL] -= task.weight;
    return TO_FLOAT(age);
}

HELPER float4 count_row(Task task, uint row, float4 forward, float4 mirrored, float emitted,
                        float scale)
{
    if (HAS_TAIL != 0u)
        label_counts[COUNT_TAIL] +=
            fast_exp2(tail_log_share(task, forward, mirrored, emitted)) * scale;
    if (task.pass == 0u && row == task.piece.begin)
        label_counts[COUNT_INITIAL] +=
            fast_exp2(START_LOG_SHARE(forward, mirrored, emitted, task.total)) * scale;
    if (task.pass == 0u && row + 1u == task.piece.end)
        label_counts[COUNT_FINAL] +=
            fast_exp2(END_LOG_SHARE(forward, mirrored, emitted, task.total)) * scale;
    return FLOAT4(args.has_extra != 0u ? subtract_path(task, row) : NO_AGE, 0.0f, 0.0f, 0.0f);
}

// The segments of pass 0 follow their own start, and the others the previous label's end.
HELPER float4 entropy_of_row(Task task, uint row, float4 forward, float4 mirrored, float emitted,
                             float scale)
{
    float choice = -fast_log2(scale);
    if (task.pass == 0u) {
        float starting = START_LOG_SHARE(forward, mirrored, emitted, task.total);
        if (row == task.piece.begin)
            label_counts[0] += SURPRISE(fast_exp2, starting, choice) * scale;
        choice = starting;
    } else if (task.pass <= LABELS && row > task.piece.begin) {
        choice = END_LOG_SHARE(message_at(row - 1u, task.pass - 1u, FORWARD),
                               message_at(row - 1u, task.pass - 1u, MIRRORED),
                               EMITTED((row - 1u - args.input_row) * LABELS + task.pass - 1u),
                               task.total);
    }
    wide entering = wide_add(MESSAGE_ENTRY(forward), task.last_duration);
    return FLOAT4(choice, tail_log_share(task, forward, mirrored, emitted),
                  wide_gap(entering, MESSAGE_LINGERING(forward)), 0.0f);
}

HELPER bool is_weighed(Task task, uint row)
{
    return row < task.top && row < task.piece.last;
}

HELPER void fetch_row(Task task, uint row, uint i)
{
    row = row >= task.bottom && row < task.top ? row : args.first_row;
    fetched[3u * i] = message_at(row, task.label, FORWARD);
    fetched[3u * i + 1u] = message_at(row, task.label, MIRRORED);
    fetched[3u * i + 2u] = FLOAT4(
        AT(emission, (row - args.input_row) * LABELS + task.label),
        has_break(row, BREAK_AFTER) ? 1.0f : 0.0f,
        SUM != SUM_MARGINALS ? ROW_WORD(min(row, args.last_row - 1u), ROW_SCALE) : 0.0f, 0.0f);
}

// Rows outside the task, which come up as teams keep in step, open nothing.
HELPER void share_row(Task task, uint row, uint i, uint at)
{
    bool inside = row >= task.bottom && row < task.top;
    float4 forward = fetched[3u * i], mirrored = fetched[3u * i + 1u],
           scores = fetched[3u * i + 2u];
    float emitted = clean_score(scores.x, BITS_PER_NAT);
    float remainder = REMAINDER_OR_BREAK(scores.x, BITS_PER_NAT, scores.y != 0.0f);
    row_openings[at] = inside ? FLOAT4(mirrored.x, mirrored.y, emitted, remainder)
                              : FLOAT4(LOG_ZERO, 0.0f, 0.0f, 0.0f);
    if (!inside || !is_weighed(task, row))
        return;

    float4 entries = forward;
    if (DENSE != 0u && task.pass > 0u)
        entries = entry_after(task, row).xyyy;
    wide base = wide_plus(FLOAT2(entries.x, 0.0f), -task.total);
    float factor = SUM != SUM_MARGINALS ? scores.z
                   : HAS_TAIL != 0u ? fast_exp2(tail_log_share(task, forward, mirrored, emitted))
                                    : 0.0f;
    row_shares[at] = FLOAT4(base.x, entries.y + base.y, entries.w + base.y, factor);
    if (SUM != SUM_MARGINALS)
        row_extras[at] = SUM == SUM_COUNTS
                             ? count_row(task, row, forward, mirrored, emitted, factor)
                             : entropy_of_row(task, row, forward, mirrored, emitted, factor);
}
