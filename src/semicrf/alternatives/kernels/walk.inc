// Walks from the first position to the last: a team for each walker and tile, or stretch of them.
//
// A walker's choice depends only on its row and state, so two walks that meet stay together. Each
// tile is first walked from a guess made some rows early. Mending goes along every other stretch,
// and walks again each tile that did not begin in the state in which its predecessor ended. The
// last pass does that along the whole sequence, and gathers the findings.
//
// The includer has included forks.inc, and defines:
//
//   has_path(walker)          whether there is anything to walk
//   begin_walk(walker)
//   choose_label(fork)        NO_LABEL if none is possible, as may happen after a guess
//   choose_age(fork)
//   note_row(fork, age)
//   findings                  a PRIVATE uint4, which those three add to
//   combine(earlier, later)   of two findings

ARGUMENT(uint, walkers);
ARGUMENT(uint, walk_words);
ARGUMENT(uint, batch);       // B
ARGUMENT(uint, piece_count); // tiles, or in the last pass sequences
ARGUMENT(uint, tiles_each);  // for one walker
ARGUMENT(uint, stretch);
ARGUMENT(uint, parity);
ARGUMENT(uint, first_tile); // this launch's part of each stretch
ARGUMENT(uint, tile_count);

// The label at the previous row, and one more than the age at this one: 0 where a segment starts,
// and K + 1 where the age is to be chosen again.
#define STATE_OF(label, left) ((label) | (left) << 11)
#define STATE_LABEL(state) ((state)&2047u)
#define STATE_LEFT(state) ((state) >> 11)
#define FRESH_STATE STATE_OF(NO_LABEL, 0u)

#define WINDOW_ROWS (args.last_row - args.first_row)
#define TRAIL_AT(walker, tile)                                                                     \
    (args.walkers * WINDOW_ROWS + ((walker).number * args.tiles_each + (tile)) * TRAIL_WORDS)
#define LOAD_FINDINGS(buffer, at)                                                                  \
    UINT4(AT(buffer, at), AT(buffer, at + 1u), AT(buffer, at + 2u), 0u)
#define STORE_FINDINGS(buffer, at, value)                                                          \
    (AT(buffer, at) = (value).x, AT(buffer, at + 1u) = (value).y, AT(buffer, at + 2u) = (value).z)

// The first lane must not overwrite what another has yet to read.
#define SYNC_TEAM_BUFFERS()                                                                        \
    if (LANES > 1u)                                                                                \
    SYNC_BUFFERS()

HELPER uint walk_row(Walker walker, uint row, uint state, bool keeps)
{
    Fork fork;
    fork.walker = walker;
    fork.row = row;
    fork.starts = STATE_LEFT(state) == 0u;
    fork.previous = fork.starts ? STATE_LABEL(state) : NO_LABEL;
    fork.label = STATE_LABEL(state);
    if (fork.starts)
        fork.label = choose_label(fork);
    if (fork.label == NO_LABEL)
        return FRESH_STATE;
    uint age = STATE_LEFT(state) - 1u;
    if (age >= args.durations)
        age = choose_age(fork);
    note_row(fork, age);
    if (keeps && FIRST_LANE == 0u)
        AT(trails, walker.number * WINDOW_ROWS + row - args.first_row) =
            fork.label | (fork.starts ? PATH_STARTS : 0u);
    return STATE_OF(fork.label, age == args.durations ? age + 1u : age);
}

// Walks rows `from` to `last`, and keeps those from `first` on. Returns the state before those, and
// the state after.
HELPER uint2 walk_tile(Walker walker, uint state, uint from, uint first, uint last)
{
    uint entry = state;
    for (uint row = from; row < last; ++row) {
        if (row == first) {
            entry = state;
            findings[0] = UINT4(0u, 0u, 0u, 0u);
        }
        state = walk_row(walker, row, state, row >= first);
    }
    return UINT2(entry, state);
}

// `tile` is the number of the piece, whose tiles from `first_tile` on are this launch's.
HELPER void walk_stretch(Walker walker, Piece piece, uint tile)
{
    bool guesses = args.pass == WALK_GUESS, finishes = args.pass >= WALK_FINISH;
    uint tiles_left = (piece.high - piece.first + args.piece_rows - 1u) / args.piece_rows;
    uint begin = max(args.first_tile, args.pass == WALK_MEND && piece.index == 0u ? 1u : 0u);
    uint stop = min(args.first_tile + args.tile_count, tiles_left);
    if (begin >= stop)
        return;
    uint run_up = guesses ? min(args.piece_rows / 4u, piece.first - piece.low) : 0u;
    uint from = piece.first + begin * args.piece_rows - run_up;
    uint state = FRESH_STATE;
    if (args.pass == WALK_MEND)
        state = AT(trails, TRAIL_AT(walker, tile + begin - 1u) + TRAIL_EXIT);
    else if (from > piece.begin && (finishes || from == piece.low))
        state = AT(walks, walker.record + WALK_STATE);

    uint4 gathered = LOAD_FINDINGS(walks, walker.record + WALK_FINDINGS);
    findings[0] = gathered;
    begin_walk(walker);
    for (uint i = begin; i < stop; ++i) {
        uint at = TRAIL_AT(walker, tile + i), first = piece.first + i * args.piece_rows;
        if (guesses || args.pass == WALK_ALONE || AT(trails, at + TRAIL_ENTRY) != state) {
            uint2 states = walk_tile(walker, state, first - run_up, first,
                                     min(first + args.piece_rows, piece.high));
            state = states.y;
            SYNC_TEAM_BUFFERS();
            if (!finishes && FIRST_LANE == 0u) {
                AT(trails, at + TRAIL_ENTRY) = states.x;
                AT(trails, at + TRAIL_EXIT) = states.y;
                STORE_FINDINGS(trails, at + TRAIL_FINDINGS, findings[0]);
            }
        } else {
            state = AT(trails, at + TRAIL_EXIT);
            findings[0] = LOAD_FINDINGS(trails, at + TRAIL_FINDINGS);
        }
        gathered = combine(gathered, findings[0]);
    }
    SYNC_TEAM_BUFFERS();
    if (finishes && FIRST_LANE == 0u) {
        AT(walks, walker.record + WALK_STATE) = state;
        STORE_FINDINGS(walks, walker.record + WALK_FINDINGS, gathered);
    }
}

HELPER void run()
{
    // Neighbouring teams share a tile, and so what they read.
    uint item = GROUP_X * TEAMS + TEAM;
    if (item / args.walkers >= args.piece_count)
        return;
    uint tile = args.first_piece + item / args.walkers;
    if (args.pass >= WALK_FINISH)
        tile = first_piece_of(args.first_sequence + tile);
    Piece piece = find_piece(tile);
    if (args.pass == WALK_MEND && piece.index % (2u * args.stretch) != args.parity * args.stretch)
        return;
    Walker walker;
    walker.number = item % args.walkers;
    walker.sequence = piece.sequence;
    walker.begin = piece.begin;
    walker.end = piece.end;
    walker.record = (walker.number * args.batch + piece.sequence) * args.walk_words;
    if (piece.first < piece.last && has_path(walker))
        walk_stretch(walker, piece, tile);
}
