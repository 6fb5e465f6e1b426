/* A problem's exact results, found on the host in double precision and without any scan. */
#ifndef SEGUE_TOOL_KNOWN_ANSWERS_H
#define SEGUE_TOOL_KNOWN_ANSWERS_H

#include "crf/synthetic.h"

enum { MAX_ENUMERATED_LENGTH = 8, RANKS = 5 };

struct known_answers {
    double *log_z, *best_score, *entropy; /* [B] */
    int32_t *best_labels;                 /* [B,T] */
    /* [B,T]: where a segment of the best segmentation begins, its end and its posterior. */
    int32_t *best_ends;
    double *best_posteriors;
    double *boundaries;              /* [B,T]: the probability that a segment begins there */
    double *ranked_scores;           /* [B,RANKS], best first; only by enumeration */
    double *gradients[SCORE_ARRAYS]; /* of the summed log Z; NULL where not known */
};

/* Visits every segmentation. T is at most MAX_ENUMERATED_LENGTH. */
struct known_answers answers_by_enumeration(const struct synthetic *synthetic);

#define INDEPENDENT_ARRAYS (SCORE_BIT(TAIL) | SCORE_BIT(INITIAL))

/* Rewrites the tables of a problem with just those optional arrays so that each labelling
 * has exactly one segmentation, scored by its emissions alone. Positions are then independent,
 * which gives closed forms at any length. */
struct known_answers answers_by_independence(struct synthetic *synthetic);

/* The score of one sequence's segmentation, of at most MAX_ENUMERATED_LENGTH positions. Unless
 * `gradients` is NULL, how often it uses each score is subtracted from them. */
double score_path(const struct synthetic *synthetic, int64_t sequence, const int32_t *labels,
                  const int32_t *boundaries, double *const *gradients);

void answers_destroy(struct known_answers *answers);

#endif
