/* The arrays in working memory, for host and kernels.
 *
 * A sample becomes a key, a whole number that keeps its order and its place among the edges. Key 0
 * is at or below the lowest edge, where every relay is off. Each head has a lane of slots, which
 * holds the keys of all its sequences with a 0 before each, in all padding and at the end. So all
 * lanes together are one signal, and only gathering and scattering know of sequences. */
#ifndef SEGUE_PAL_LAYOUT_H
#define SEGUE_PAL_LAYOUT_H

#define FORM_FULL 0U   /* padded, without lengths */
#define FORM_PADDED 1U /* the extents are the lengths */
#define FORM_PACKED 2U /* the extents are each sequence's first row, and then the total */

#define LANE_MULTIPLE 32U /* of a lane's slots */
#define TILE 1024U        /* samples that a workgroup moves between rows and lanes */
#define TREE_FAN 512U     /* parts that a workgroup joins into one node */
#define BLOCK 512U        /* slots whose paths a workgroup sums */
#define HOPS 32U          /* links between blocks that one launch follows */
#define WEIGH_SLOTS 1024U /* of a workgroup */
#define TALLY_RUN 8U      /* slots that a thread takes in a row */
#define ROOT 0xffffffffU  /* the parent that has key 0 */

#define TRIANGLE(i, j) ((i) * ((i) + 1U) / 2U + (j))

/* A head's floats. Masses are in units of TABLE_UNIT, a power of two. */
#define TABLE_CELLS 0U /* a float4 each in density mode, and a float in relay mode */
#define TABLE_DIAGONAL(levels) (4U * TRIANGLE(levels, 0U))
#define TABLE_EDGES(levels) (TABLE_DIAGONAL(levels) + (levels))
#define TABLE_STEEPNESS(levels) (TABLE_EDGES(levels) + (levels) + 1U) /* 1 / a cell's width */
#define TABLE_UNIT(levels) (TABLE_STEEPNESS(levels) + (levels))
#define TABLE_WORDS(levels) ((TABLE_UNIT(levels) + 4U) / 4U * 4U)

/* A head's fixed-point sums in the backward pass. */
#define BIN_DIAGONAL 0U
#define BIN_EDGES(levels) (levels) /* for each cell, of its lower and its upper edge */
#define BIN_CORNERS(levels) (3U * (levels))
#define BIN_COUNT(levels) (BIN_CORNERS(levels) + TRIANGLE(levels, 0U))

/* The words of an entry in a state's stack. */
#define ENTRY_VALUE 0U
#define ENTRY_KEY 1U
#define ENTRY_OUTPUT 2U
#define ENTRY_WORDS 3U
#define SPOILED 0xffffffffU /* in place of a stack's depth */

#endif
