/* The records in working memory, for host and kernels. */
#ifndef SEGUE_DURATIONS_LAYOUT_H
#define SEGUE_DURATIONS_LAYOUT_H

/* A label's floats: the fields of Law in ratio.inc. */
#define LAW_LEAST 0U
#define LAW_GREATEST 1U
#define LAW_MEAN 2U
#define LAW_ODDS 3U
#define LAW_PULL 4U
#define LAW_PEAK 5U /* two floats */
#define LAW_STOP 7U
#define LAW_TAIL_SLOPES 8U /* two floats */
#define LAW_WORDS 10U

/* A stretch's pairs in the forward pass. A level is a log weight, less that of the first row. */
#define WEIGHT_RISE 0U  /* the level of the next stretch's first row */
#define WEIGHT_LEVEL 1U /* with the next, the Tally of its rows */
#define WEIGHT_MASS 2U
#define WEIGHT_START 3U /* the log weight of its first row */
#define WEIGHT_PAIRS 4U

/* A stretch's float2s in the backward pass. Slopes are those of its rows' levels. */
#define SUM_TOTALS 0U   /* of the incoming gradient, and of the probability */
#define SUM_OBSERVED 1U /* of the slopes times the incoming gradient */
#define SUM_EXPECTED 2U /* of the slopes times the probability */
#define SUM_RISE 3U     /* the slopes of the next stretch's first row */
#define SUM_PAIRS 4U

#endif
