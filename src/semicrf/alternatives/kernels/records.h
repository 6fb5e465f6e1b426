/* The working memory of walks, for host and kernels alike. Offsets are in words. */
#ifndef SEGUE_SEMICRF_ALTERNATIVES_RECORDS_H
#define SEGUE_SEMICRF_ALTERNATIVES_RECORDS_H

/* A walker has a record for each sequence, which starts as zeros. Its findings are what it has made
 * of the rows so far: a sample's score, as a wide number, or the best sidetrack that it passed. */
#define FINDINGS_WORDS 3u
#define WALK_FINDINGS 0u
#define WALK_STATE 3u /* before the next row; see walk.inc */
#define WALK_WORDS 4u

/* The `trails` buffer: a path word for each walker and row, then a record for each of its tiles. */
#define TRAIL_FINDINGS 0u
#define TRAIL_ENTRY 3u
#define TRAIL_EXIT 4u
#define TRAIL_WORDS 5u

/* The passes of a walk over a window. */
#define WALK_GUESS 0u
#define WALK_MEND 1u
#define WALK_FINISH 2u /* after the other two */
#define WALK_ALONE 3u  /* instead of all three */

/* A sidetrack is a choice other than the best: the bits of what it loses, its place, its option.
 * They are ordered by those three words. No place is 0, so zeros stand for none. */
#define PLACE_OF_LABEL(row) (2u * (row) + 1u)
#define PLACE_OF_LENGTH(row) (2u * (row) + 2u)

/* The search for the n best has two walkers, and their records go on. */
#define WALKER_OF_PATH 0u   /* follows the latest path found */
#define WALKER_OF_PARENT 1u /* follows the one that it branched from */
#define SEARCH_WALKERS 2u
#define SEARCH_NODE 4u  /* of the path to follow, or NO_NODE */
#define SEARCH_AFTER 5u /* a sidetrack: only those after it are looked for */
#define SEARCH_DEPTH 8u
#define SEARCH_TAKEN(i)                                                                            \
    (9u + 2u * (i)) /* place and option of the path's sidetracks, last first                       \
                     */
#define SEARCH_WORDS(n) SEARCH_TAKEN(n)

/* A node is a path: its parent's, with one more sidetrack. Node 0 is the best path. */
#define NODE_SCORE 0u /* wide */
#define NODE_SIDETRACK 2u
#define NODE_PARENT 5u
#define NODE_WAITS 6u /* it exists, and has no rank yet */
#define NODE_WORDS 7u
#define NO_NODE 0xffffffffu
#define NODES_OF_RANK(rank) (1u + SEARCH_WALKERS * (rank)) /* the first that its walkers found */

#endif
