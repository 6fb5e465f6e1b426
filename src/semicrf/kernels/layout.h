/* The layout of the Semi-CRF's working memory, for host and kernels alike. Offsets are in words. */
#ifndef SEGUE_SEMICRF_LAYOUT_H
#define SEGUE_SEMICRF_LAYOUT_H

/* The mirrored scan runs from the last position to the first, with the roles of start and end,
 * and of initial and final, exchanged. */
#define FORWARD 0u
#define MIRRORED 1u

/* Sums are kept in bits, so that exp2 and log2 need no scaling. Maxima stay in nats. */
#define BITS_PER_NAT 1.44269504f

/* The `model` buffer: the tables, cleaned and scaled, then a record for each sequence. */
#define TAIL_AT(C) 0u                               /* [C] */
#define FIRST_AT(C, way) ((1u + (way)) * (C))       /* [C]: for the scan's first segment */
#define LAST_AT(C, way) FIRST_AT(C, 1u - (way))     /* [C]: for its last */
#define REACHABLE_AT(C, way) ((3u + (way)) * (C))   /* [C]: 0 or 1 */
#define LINKS_AT(C, way) ((5u + (way) * (C)) * (C)) /* [C to][C from], in the scan's order */
#define DURATION_AT(C) LINKS_AT(C, 2u)              /* [C][K] */
#define SEQUENCES_AT(C, K) (DURATION_AT(C) + (C) * (K))

#define SEQUENCE_BEGIN 0u /* its first row */
#define SEQUENCE_LENGTH 1u
#define SEQUENCE_TOTAL(way) (2u + 2u * (way)) /* wide */
#define SEQUENCE_WEIGHT 6u
#define SEQUENCE_TRACE 7u /* the traceback's state at the next row to be traced */
#define SEQUENCE_WORDS 8u

/* The `states` buffer is a list of slots, each with one scan state. A sequence that crosses the
 * edge of a window leaves through one fixed slot and comes back in through another. Each job, a
 * sequence or a chunk of one in one direction, has two more. */
#define SLOT_CARRIED_IN(way) (way)
#define SLOT_CARRIED_OUT(way) (2u + (way))
#define SLOT_OF_JOB(job, which) (4u + 2u * (job) + (which))
#define CHUNK_ENTRY 0u /* a chunk's state before its first position */
#define CHUNK_EXIT 1u  /* and after its last */

/* A slot starts with a header, used only in a chunk's entry slot. */
#define CHUNK_SHIFT 0u  /* wide: the predecessor's exit less this entry */
#define CHUNK_ROUND 2u  /* in which it last ran */
#define CHUNK_RERUNS 3u /* how often it ran again */
#define CHUNK_BROKEN 4u /* in the first chunk of a stretch: BROKEN_SEAM of its first bad seam */
#define HEADER_WORDS 8u
/* Later rounds give lower numbers, so a minimum needs no reset between them. */
#define BROKEN_SEAM(round, chunk) ((0xfffeu - (round)) * 0x10000u + (chunk))

/* Then come four wide numbers for each label, and the ring, [C][K]. */
#define HELD_CLOSED 0u    /* paths whose last segment, of this label, has just ended */
#define HELD_LONG 1u      /* open segments longer than K */
#define HELD_LINGERING 2u /* open segments that will last at least K more positions */
#define HELD_LEVEL 3u     /* what the label's ring entries are relative to */
#define HELD_COUNT 4u
#define HELD_AT(label, which) (HEADER_WORDS + 2u * (HELD_COUNT * (label) + (which)))
#define RING_AT(C) HELD_AT(C, 0u)

/* With a transition by duration the ring is four arrays of [C][ages] instead, and the transitions
 * have a buffer of their own, [direction][target][C sources][ages]. `ages` is K + 1, rounded up to
 * whole teams; target C stands for the sequence's end. */
#define DENSE_ARRAYS 4u

/* What a scan leaves for each position and label. */
#define KEEP_NOTHING 0u
#define KEEP_MESSAGES 1u      /* a float4 for each direction; see messages.inc */
#define KEEP_POINTERS 2u      /* a word; the scan takes maxima instead of sums */
#define KEEP_BEST_MESSAGES 3u /* the mirrored messages, of maxima */
#define KEEPS_MESSAGES(keep) ((keep) == KEEP_MESSAGES || (keep) == KEEP_BEST_MESSAGES)
#define TAKES_MAXIMA(keep) ((keep) == KEEP_POINTERS || (keep) == KEEP_BEST_MESSAGES)

/* Forced boundaries: a word for each row, after the emissions of a window. */
#define BREAK_BEFORE 1u /* no segment goes on from the previous position to this one */
#define BREAK_AFTER 2u

/* The mirrored scan's pointer for label c at position t. */
#define POINTER(next, age, stays) ((next) | (age) << 10 | (stays) << 25)
#define POINTER_NEXT(word) ((word)&1023u) /* the label after a segment that ends at t */
/* One less than the length, or K for more than K, of the segment that starts at t or, with a
 * transition by duration, of that next one. */
#define POINTER_AGE(word) ((word) >> 10 & 32767u)
#define POINTER_STAYS(word) ((word) >> 25 & 1u) /* a long segment has over K positions after t */

/* The traceback's state is a POINTER too: the label at the next row, how many of that segment's
 * positions follow it (K for K or more), and whether the segment began earlier. */

/* A position on a segmentation. */
#define PATH_LABEL(word) ((word)&1023u)
#define PATH_STARTS 0x400u
#define PATH_ENDS 0x800u
#define PATH_IN_TAIL 0x1000u /* K or more of its segment's positions follow */
#define PATH_AGE_SHIFT 13u   /* where it starts: its row of the duration table */
#define PATH_NONE 0xffffffffu

/* What the gradient kernels know of each row. */
#define ROW_SCALE 0u    /* the sequence's weight over the row's own total */
#define ROW_PATH 1u     /* of the given segmentation */
#define ROW_PREVIOUS 2u /* its label one position earlier, or C at the first */
#define ROW_WORDS 3u
#define NORMALISED_ROWS 128u /* by one workgroup, at most */

/* The traceback's `tiles` buffer: the number of segments so far, then a record for each tile. */
#define TILE_AT(tile) (1u + TILE_WORDS * (tile))
#define TILE_ENTRY 0u
#define TILE_EXIT 1u
#define TILE_SEGMENTS_BEFORE 2u
#define TILE_SEGMENTS 3u
#define TILE_WORDS 4u

#define RUN_ROWS 256u /* summed ahead, for scoring long segments */

/* What the kernels that weigh segments and transitions add up. */
#define SUM_MARGINALS 0u
#define SUM_COUNTS 1u
#define SUM_ENTROPY 2u /* a float for each piece, pass and label */

/* The counts of one piece: [K][C] durations, then [C] each of these. */
#define COUNT_TAIL 0u
#define COUNT_INITIAL 1u
#define COUNT_FINAL 2u
#define COUNT_ROWS(K) ((K) + 3u)

#endif
