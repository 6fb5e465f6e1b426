// What the passes of attention share. A workgroup owns OWN_ROWS queries of one head of one
// sequence, or in PASS_KEYS as many keys. The rows of the other side that they see stream past,
// TEAM_COLUMNS at a step, and each team has the scores between its own rows and those.
CONSTANT(PASS);
CONSTANT(TEAMS);
CONSTANT(SLICES); // of a head that is too wide for a team; each has TEAMS teams
CONSTANT(HEAD);   // a head's width, rounded up to whole tiles
CONSTANT(HOLDS);  // 1 to hold the own rows in registers

#define STAGED_UNITS ATTENTION_UNITS
#include "tiles.inc"

#include "returns.inc"
#include "window.inc"

READS(float, queries);
READS(float, keys);
READS(uint, extents);
WRITES(float, destination);
ARGUMENT(uint, first_group);
ARGUMENT(uint, blocks); // of each head, some of them empty if the own side has extents
// Short sequences share no keys between blocks, so their heads run together, on the same rows.
ARGUMENT(uint, heads_together); // 1, or all
ARGUMENT(uint, sequences);
ARGUMENT(uint, query_rows);
ARGUMENT(uint, key_rows);
ARGUMENT(uint, query_extents); // where they start, or EVEN
ARGUMENT(uint, key_extents);
ARGUMENT(uint, head_words);
ARGUMENT(uint, result_pitch); // in words, as are the next two
ARGUMENT(uint, query_pitch);
ARGUMENT(uint, key_pitch);
ARGUMENT(int, before); // how far an own row sees, from its place on the other side
ARGUMENT(int, after);
ARGUMENT(float, scale); // to bits

#define EVEN 0xffffffffu
#define OWNS_KEYS (PASS == PASS_KEYS)
#define ANY_TEAM (THREAD / TEAM_THREADS)
#define TEAM (SLICES == 1u ? ANY_TEAM : ANY_TEAM % TEAMS)
#define SLICE (SLICES == 1u ? 0u : ANY_TEAM / TEAMS)
#define DESK (DESKS_START + ANY_TEAM * DESK_UNITS)
#define DESK_WIDTH (TILE_COLUMNS / 4u)
#define HEAD_TILES (SLICE_WIDTH / TILE_COLUMNS)
#define SCORE_TILES (TILES_DOWN * TILES_ACROSS)
#define SUM_TILES (TILES_DOWN * HEAD_TILES)
#define SCORES(set, down, across) scores[(set)*SCORE_TILES + (down)*TILES_ACROSS + (across)]
#define SUMS(set, down, across) sums[(set)*SUM_TILES + (down)*HEAD_TILES + (across)]
#define HELD(set, down, depth) held[((set)*TILES_DOWN + (down)) * (HEAD / TILE_DEPTH) + (depth)]
// Two floats for each own row: the place of those of a team's row of tiles.
#define TERMS_TEAM (PASS == PASS_FORWARD ? ANY_TEAM : TEAM)
#define OWN_TERMS(set, down)                                                                       \
    (TERMS_START + ((set)*TERM_COPIES * OWN_ROWS + TERMS_TEAM * TEAM_ROWS + (down)*TILE_ROWS) / 4u)
#define FAR 3e38f

#define FROM_QUERIES 0u
#define FROM_KEYS 1u
#define FROM_VALUES 2u

STRUCT(block)
{
    uint head;
    uint2 of_queries, of_keys; // the sequence's first row and length
    uint first_own, first_other, steps;
};

PRIVATE(block, this_block, 1u);
PRIVATE(tile, scores, (OWN_PANELS * SCORE_TILES));
PRIVATE(tile, sums, (1u + PASS / PASS_KEYS) * SUM_TILES);
PRIVATE(left_tile, held, HOLDS == 0u ? 1u : OWN_PANELS * TILES_DOWN * HEAD / TILE_DEPTH);

#define BLOCK this_block[0]
#define OWN_EXTENT (OWNS_KEYS ? BLOCK.of_keys : BLOCK.of_queries)
#define OTHER_EXTENT (OWNS_KEYS ? BLOCK.of_queries : BLOCK.of_keys)
// The two sides end together.
#define PLACE_ACROSS(own) (TO_INT(own) + TO_INT(OTHER_EXTENT.y) - TO_INT(OWN_EXTENT.y))

HELPER uint2 find_extent(bool of_keys, uint sequence)
{
    uint start = of_keys ? args.key_extents : args.query_extents;
    uint even = (of_keys ? args.key_rows : args.query_rows) / args.sequences;
    if (start == EVEN)
        return UINT2(sequence * even, even);
    return UINT2(AT(extents, start + 2u * sequence), AT(extents, start + 2u * sequence + 1u));
}

// With extents, each sequence is given one block more than its rows could fill, so that where its
// blocks start follows from its first row alone.
HELPER uint first_block_of(uint sequence)
{
    return find_extent(OWNS_KEYS, sequence).x / OWN_ROWS + sequence;
}

HELPER void find_block()
{
    uint launched = args.first_group + GROUP_X;
    uint group = launched / args.heads_together, index = group % args.blocks;
    // Under a causal mask the last queries have most to do, so they start first.
    index = OWNS_KEYS ? index : args.blocks - 1u - index;
    uint each = args.blocks / args.sequences, sequence = 0u;
    if ((OWNS_KEYS ? args.key_extents : args.query_extents) == EVEN) {
        sequence = index / each;
        index %= each;
    } else {
        for (uint past = args.sequences; sequence + 1u < past;) {
            uint middle = (sequence + past) / 2u;
            bool reached = first_block_of(middle) <= index;
            sequence = reached ? middle : sequence;
            past = reached ? past : middle;
        }
        index -= first_block_of(sequence);
    }
    BLOCK.head = group / args.blocks + launched % args.heads_together;
    BLOCK.of_queries = find_extent(false, sequence);
    BLOCK.of_keys = find_extent(true, sequence);
    BLOCK.first_own = min(index, OWN_EXTENT.y / OWN_ROWS + 1u) * OWN_ROWS;

    int first = max(PLACE_ACROSS(BLOCK.first_own) - args.before, 0);
    int past = PLACE_ACROSS(min(BLOCK.first_own + OWN_ROWS, OWN_EXTENT.y)) + args.after;
    uint seen = TO_UINT(max(min(past, TO_INT(OTHER_EXTENT.y)) - first, 0));
    BLOCK.first_other = TO_UINT(first);
    BLOCK.steps = BLOCK.first_own < OWN_EXTENT.y ? (seen + TEAM_COLUMNS - 1u) / TEAM_COLUMNS : 0u;
}

// An empty block that may not return runs on zeros.
#define IS_IDLE (MAY_RETURN_EARLY && BLOCK.first_own >= OWN_EXTENT.y)

// Where a head's keys, or values, start in a row of their matrix.
#define KEY_COLUMN(source) (args.key_pitch - (3u - (source)) * args.result_pitch)
#define HEAD_PLACE(extent, row, pitch)                                                             \
    (((extent).x + (row)) * (pitch) + BLOCK.head * args.head_words)

// `rows` rows of this head in one of the matrices, from the sequence's row `first` on.
HELPER window head_window(uint source, uint first, uint rows, uint place)
{
    bool of_keys = source == FROM_KEYS || source == FROM_VALUES;
    uint2 extent = of_keys ? BLOCK.of_keys : BLOCK.of_queries;
    window part;
    part.source = source;
    part.pitch = of_keys                  ? args.key_pitch
                 : source == FROM_QUERIES ? args.query_pitch
                                          : args.result_pitch;
    part.start = HEAD_PLACE(extent, first, part.pitch) + (of_keys ? KEY_COLUMN(source) : 0u);
    part.rows_left = TO_INT(extent.y - first);
    part.words_left = TO_INT(args.head_words);
    part.rows = rows;
    part.width = HEAD_UNITS;
    part.place = place;
    return part;
}

HELPER float4 read_input(window part, uint row, uint unit)
{
    return part.source == FROM_QUERIES ? READ_UNIT(queries, part, row, unit)
                                       : READ_UNIT(keys, part, row, unit);
}

#define FIRST_STREAMED(step) (BLOCK.first_other + (step)*TEAM_COLUMNS)

HELPER window streamed_panel(uint source, uint index, uint step)
{
    return head_window(source, FIRST_STREAMED(step), TEAM_COLUMNS, index * STREAMED_PANEL);
}

#define STAGE_UNITS ATTENTION_STAGE
#define FETCHED_UNITS (2u * SHARE(TEAM_COLUMNS, HEAD_UNITS))
