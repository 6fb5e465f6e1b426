// The products and masks that the passes of attention are made of.
#include "staging.inc"

#define SLICE_START (SLICE * (SLICE_WIDTH / UNIT))

HELPER void stage_own(uint set, uint source)
{
    window part = head_window(source, BLOCK.first_own, OWN_ROWS, OWN_START + set * OWN_PANEL);
    if (is_whole(part))
        move_panel(part, 0u, 0u, true, true, true);
    else
        move_panel(part, 0u, 0u, true, true, false);
}

HELPER left_tile load_own(uint set, uint down, uint depth)
{
    uint team = OWN_START + set * OWN_PANEL + PANEL(TEAM * TEAM_ROWS, HEAD_UNITS) + SLICE_START;
    return load_left(team + operand_place(HEAD_UNITS, down * TILE_ROWS, depth, false), HEAD_UNITS,
                     false);
}

// Call it once the own panels and terms are written.
HELPER void settle_own()
{
    for (uint number = THREAD; number < NUMBERS; number += THREADS)
        STAGED_FLOAT(NUMBERS_START, number) = FLOAT_BITS(TO_FLOAT(number));
    FOR_EACH (index, (1u + PASS / PASS_KEYS) * SUM_TILES)
        sums[index] = tile_of(0.0f);
    if (HOLDS != 0u) {
        SYNC_SHARED();
        FOR_TILES (index, OWN_PANELS * TILES_DOWN)
            FOR_DEPTH (depth, HEAD)
                HELD(0u, index, depth) = load_own(index / TILES_DOWN, index % TILES_DOWN, depth);
        SYNC_SHARED();
    }
}

// Each slice has summed its own part of the head.
#ifdef HAS_TENSOR_CORES
#define add_slices(set)
#else
HELPER void add_slices(uint set)
{
    FOR_TILES (index, SLICES > 1u ? SCORE_TILES : 0u) {
        store_tile(SCORES(set, 0u, index), DESK, DESK_WIDTH);
        SYNC_SHARED();
        tile total = tile_of(0.0f);
        FOR_TILES (slice, SLICES) {
            tile part = load_tile(DESKS_START + (slice * TEAMS + TEAM) * DESK_UNITS, DESK_WIDTH);
            FOR_ELEMENTS (i, part)
                ELEMENT(total, i) += ELEMENT(part, i);
        }
        SCORES(set, 0u, index) = total;
        SYNC_SHARED();
    }
}
#endif

// SCORES(set) = own panel `set` · the transpose of streamed panel `set`.
HELPER void find_scores(uint set, uint stage)
{
    FOR_TILES (index, SCORE_TILES)
        SCORES(set, 0u, index) = tile_of(0.0f);
    FOR_DEPTH (depth, SLICE_WIDTH) {
        left_tile lefts[TILES_DOWN];
        FOR_TILES (down, TILES_DOWN) {
            if (HOLDS != 0u)
                lefts[down] = HELD(set, down, depth);
            else
                lefts[down] = load_own(set, down, depth);
        }
        FOR_TILES (across, TILES_ACROSS) {
            uint place =
                SLICE_START + operand_place(HEAD_UNITS, across * TILE_COLUMNS, depth, false);
            right_tile factor = load_right(stage + set * STREAMED_PANEL + place, HEAD_UNITS, false);
            FOR_TILES (down, TILES_DOWN)
                SCORES(set, down, across) =
                    multiply(lefts[down], factor, SCORES(set, down, across));
        }
    }
    add_slices(set);
}

// Lowers by FAR each of SCORES(0) whose rows do not see each other.
HELPER void hide_unseen(uint step)
{
    int first = TO_INT(FIRST_STREAMED(step));
    int ahead = first - PLACE_ACROSS(BLOCK.first_own + TEAM * TEAM_ROWS);
    int left = TO_INT(OTHER_EXTENT.y) - first;
    if (left < TO_INT(TEAM_COLUMNS) || TO_INT(TEAM_ROWS) - 1 - ahead > args.before ||
        TO_INT(TEAM_COLUMNS) - 1 + ahead > args.after) {
        tile row = by_row(NUMBERS_START), column = by_column(NUMBERS_START);
        FOR_EACH (index, SCORE_TILES) {
            int past = TO_INT(index % TILES_ACROSS * TILE_COLUMNS);
            int lead = ahead + past - TO_INT(index / TILES_ACROSS * TILE_ROWS);
            float back = TO_FLOAT(args.before + lead), forth = TO_FLOAT(args.after - lead);
            float last = TO_FLOAT(left - 1 - past);
            FOR_ELEMENTS (i, row) {
                element gap = ELEMENT(column, i) - ELEMENT(row, i);
                element margin = fmin(fmin(back + gap, forth - gap), last - ELEMENT(column, i));
                ELEMENT(scores[index], i) += clamp(margin, -1.0f, 0.0f) * FAR;
            }
        }
    }
}

HELPER void sync_kept()
{
    if (!KEEPS_IN_REGISTERS)
        sync_team();
}

// Where arrays are in memory, the registers hold one column of tiles.
#define PARTS_AT_ONCE (IS_COMPACT ? 1u : HEAD_TILES)

// SUMS(to) += SCORES(from) · streamed panel `panel`.
HELPER void add_weighted(uint to, uint from, uint panel, uint stage)
{
    FOR_TILES (across, TILES_ACROSS) {
        FOR_EACH (down, TILES_DOWN)
            keep(SCORES(from, down, across), down, DESK);
        sync_kept();
        FOR_EACH (group, HEAD_TILES / PARTS_AT_ONCE)
            FOR_DEPTH (depth, TILE_COLUMNS) {
                left_tile lefts[TILES_DOWN];
                FOR_TILES (down, TILES_DOWN)
                    lefts[down] = kept(down, DESK, depth);
                FOR_TILES (n, PARTS_AT_ONCE) {
                    uint part = group * PARTS_AT_ONCE + n;
                    uint place = SLICE_START +
                                 operand_place(HEAD_UNITS, part * TILE_COLUMNS,
                                               across * (TILE_COLUMNS / TILE_DEPTH) + depth, true);
                    right_tile factor =
                        load_right(stage + panel * STREAMED_PANEL + place, HEAD_UNITS, true);
                    FOR_TILES (down, TILES_DOWN)
                        SUMS(to, down, part) = multiply(lefts[down], factor, SUMS(to, down, part));
                }
            }
        sync_kept();
    }
}

#define DESK_QUAD(row, unit) STAGED_QUAD(DESK + PANEL(row, DESK_WIDTH) + (unit))

HELPER void write_strip(uint set, uint down, float factor, uint pitch, uint column)
{
    uint strip = ANY_TEAM * HEAD_STRIP, width = SLICE_WIDTH / 4u;
    SYNC_SHARED();
    FOR_EACH (part, HEAD_TILES)
        store_tile(SUMS(set, down, part), strip + part * DESK_WIDTH, width);
    sync_team();
    FOR_ROLLED (uint at = LANE; at < TILE_ROWS * width; at += TEAM_THREADS) {
        float4 quad = factor * STAGED_QUAD(strip + PANEL(at / width, width) + at % width);
        uint row = BLOCK.first_own + TEAM * TEAM_ROWS + down * TILE_ROWS + at / width;
        uint word = (SLICE * width + at % width) * (16u / UNIT);
        uint place = HEAD_PLACE(OWN_EXTENT, row, pitch) + column + word;
        if (row < OWN_EXTENT.y && word < args.head_words) {
            if (HALVES != 0u)
                STORE2(destination, place, halves_of_quad(quad));
            else if (LOOSE == 0u)
                STORE4(destination, place, quad);
            else
                STORE_LOOSE(destination, place, args.head_words - word, quad)
        }
    }
}

// Writes factor * SUMS(set) to the head's part of `destination`, whose heads start at `column`.
HELPER void write_sums(uint set, float factor, uint pitch, uint column)
{
    EACH_DOWN(down, write_strip(set, down, factor, pitch, column));
}
