/* Weighing a new answer against those seen. Only the two likeliest distinct answers are kept, each
 * with the log-odds that it is right. Their new log-odds, and those of an answer that is neither,
 * are linear in a few features, with weights that depend on which of the three was given. */
#ifndef SEGUE_CASCADE_FUSION_H
#define SEGUE_CASCADE_FUSION_H

#include "src/cascade/graph.h"

#include <math.h>

enum { LEADER, RIVAL, NEWCOMER, SIDES };
enum { BIAS, LEADER_ODDS, GIVEN_ODDS, HAS_RIVAL, RIVAL_ODDS, LEADER_SURE, GIVEN_SURE, FEATURES };

#define MAX_SCORE 9.0

typedef struct segue_answer {
    int32_t node, prediction; /* NO_NODE if there is none */
    double score;
} segue_answer;

typedef struct segue_standing {
    segue_answer leader, rival;
} segue_standing;

typedef struct segue_fusion {
    double weights[SIDES][SIDES][FEATURES]; /* by the side that was given, then the one scored */
} segue_fusion;

static inline double probability_of(double score)
{
    return 1 / (1 + exp(-score));
}

static inline segue_standing standing_of(segue_answer first)
{
    return (segue_standing){first, {NO_NODE, 0, 0}};
}

static inline int side_of(const segue_standing *standing, segue_answer given)
{
    if (given.prediction == standing->leader.prediction)
        return LEADER;
    return standing->rival.node != NO_NODE && given.prediction == standing->rival.prediction
               ? RIVAL
               : NEWCOMER;
}

static inline void list_features(const segue_standing *standing, segue_answer given,
                                 double *features)
{
    double leader = standing->leader.score;
    features[BIAS] = 1;
    features[LEADER_ODDS] = leader;
    features[GIVEN_ODDS] = given.score;
    features[HAS_RIVAL] = standing->rival.node != NO_NODE;
    features[RIVAL_ODDS] = standing->rival.score;
    features[LEADER_SURE] = (leader + fabs(leader)) / 2;
    features[GIVEN_SURE] = (given.score + fabs(given.score)) / 2;
}

static inline double weigh(const double *weights, const double *features)
{
    double sum = 0;
    for (int i = 0; i < FEATURES; i++)
        sum += weights[i] * features[i];
    return sum;
}

static inline segue_answer rescored(segue_answer answer, const double *weights,
                                    const double *features)
{
    double score = weigh(weights, features);
    answer.score = score > MAX_SCORE ? MAX_SCORE : score < -MAX_SCORE ? -MAX_SCORE : score;
    return answer;
}

static inline void rank_answer(segue_standing *standing, segue_answer answer)
{
    if (answer.score > standing->leader.score)
        *standing = (segue_standing){answer, standing->leader};
    else if (standing->rival.node == NO_NODE || answer.score > standing->rival.score)
        standing->rival = answer;
}

static inline segue_standing fuse(const segue_fusion *fusion, const segue_standing *standing,
                                  segue_answer given)
{
    double features[FEATURES];
    list_features(standing, given, features);
    int side = side_of(standing, given);
    const double(*weights)[FEATURES] = fusion->weights[side];
    segue_standing next = standing_of(rescored(standing->leader, weights[LEADER], features));
    if (standing->rival.node != NO_NODE)
        rank_answer(&next, rescored(standing->rival, weights[RIVAL], features));
    if (side == NEWCOMER)
        rank_answer(&next, rescored(given, weights[NEWCOMER], features));
    return next;
}

/* Logistic regressions over the rows of a log, given each row's standing and new answer. */
void segue_fusion_learn(const segue_cascade_log *log, int32_t nodes,
                        const segue_standing *standings, const segue_answer *given,
                        segue_fusion *fusion);

#endif
