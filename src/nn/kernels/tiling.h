/* How the matrix kernels lay out shared memory, in units of 16 bytes. Host and kernels share these:
 * GIVEN(NAME) is one of the kernel's constants. */
#ifndef SEGUE_NN_TILING_H
#define SEGUE_NN_TILING_H

/* How the panels of a step reach shared memory. */
#define PIPELINE_NONE 0u  /* copied when they are needed */
#define PIPELINE_AHEAD 1u /* fetched into registers during the step before */
#define PIPELINE_TWICE 2u /* the same, into two places in turn, which saves a barrier */

#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define UNIT (4u + 4u * GIVEN(HALVES)) /* operands in 16 bytes */
#define STAGES (1u + GIVEN(PIPELINE) / PIPELINE_TWICE)
#define TEAM_ROWS (GIVEN(TILES_DOWN) * GIVEN(TILE_ROWS))
#define TEAM_COLUMNS (GIVEN(TILES_ACROSS) * GIVEN(TILE_COLUMNS))

/* Where a row of a panel starts, and so also the size of a panel. The gaps put the rows that are
 * read together in different banks: neighbours for tensor cores, and otherwise every fourth. */
#define PANEL(row, width)                                                                          \
    ((row) * ((width) | GIVEN(HALVES)) + (row) / 4u * (1u / (GIVEN(HALVES) + GIVEN(PACK))))

/* The matrix product. An operand that is stored `by_depth` has a row for each step of the sum. */
#define PRODUCT_ROWS (GIVEN(TEAMS_DOWN) * TEAM_ROWS)
#define PRODUCT_COLUMNS (GIVEN(TEAMS_ACROSS) * TEAM_COLUMNS)
#define OPERAND_ROWS(size, by_depth) ((by_depth) != 0u ? GIVEN(DEPTH) : (size))
#define OPERAND_WIDTH(size, by_depth) (((by_depth) != 0u ? (size) : GIVEN(DEPTH)) / UNIT)
#define OPERAND_UNITS(size, by_depth)                                                              \
    PANEL(OPERAND_ROWS(size, by_depth), OPERAND_WIDTH(size, by_depth))
#define LEFT_UNITS OPERAND_UNITS(PRODUCT_ROWS, GIVEN(LEFT_BY_DEPTH))
#define PRODUCT_STAGE (LEFT_UNITS + OPERAND_UNITS(PRODUCT_COLUMNS, GIVEN(RIGHT_BY_DEPTH)))
#define STRIP_UNITS PANEL(GIVEN(TILE_ROWS), TEAM_COLUMNS / 4u)
#define PRODUCT_UNITS                                                                              \
    LARGER((STAGES * PRODUCT_STAGE), GIVEN(TEAMS_DOWN) * GIVEN(TEAMS_ACROSS) * STRIP_UNITS)

/* Attention. A workgroup owns some queries, or some keys, and the others stream past. */
#define PASS_FORWARD 0u
#define PASS_QUERIES 1u /* their gradient */
#define PASS_KEYS 2u    /* theirs and the values' */

#define OWN_ROWS (GIVEN(TEAMS) * TEAM_ROWS)
#define ALL_TEAMS (GIVEN(TEAMS) * GIVEN(SLICES))
#define SLICE_WIDTH (GIVEN(HEAD) / GIVEN(SLICES))
#define HEAD_UNITS (GIVEN(HEAD) / UNIT)
#define OWN_PANELS (1u + (GIVEN(PASS) + 1u) / 2u)
#define OWN_PANEL PANEL(OWN_ROWS, HEAD_UNITS)
#define STREAMED_PANEL PANEL(TEAM_COLUMNS, HEAD_UNITS)
#define ATTENTION_STAGE (2u * STREAMED_PANEL)
/* The stages come first. Own panels that are then held in registers share their place. */
#define OWN_START ((1u - GIVEN(HOLDS)) * STAGES * ATTENTION_STAGE)
#define PANELS_END LARGER((STAGES * ATTENTION_STAGE), OWN_START + OWN_PANELS * OWN_PANEL)
/* At the end their place takes a row of each team's tiles on its way out. */
#define HEAD_STRIP PANEL(GIVEN(TILE_ROWS), SLICE_WIDTH / 4u)
#define NUMBERS_START LARGER(PANELS_END, ALL_TEAMS *HEAD_STRIP)
#define NUMBERS 32u /* the most rows or columns in a tile */
#define TERMS_START (NUMBERS_START + NUMBERS / 4u)
/* Two floats for each query: the own ones, or those of two steps. Going forward they change, so
 * each slice has a copy. */
#define TERM_COPIES (GIVEN(PASS) == PASS_FORWARD ? GIVEN(SLICES) : 1u)
#define TERMS (GIVEN(PASS) == PASS_KEYS ? 4u * TEAM_COLUMNS : 2u * TERM_COPIES * OWN_ROWS)
#define DESKS_START (TERMS_START + TERMS / 4u)
#define KEPT_UNITS PANEL(GIVEN(TILE_ROWS), GIVEN(TILE_COLUMNS) / UNIT)
#define DESK_UNITS                                                                                 \
    LARGER(PANEL(GIVEN(TILE_ROWS), GIVEN(TILE_COLUMNS) / 4u), GIVEN(TILES_DOWN) * KEPT_UNITS)
#define ATTENTION_UNITS (DESKS_START + ALL_TEAMS * DESK_UNITS)

#endif
