#include "src/cascade/fusion.h"

enum { MOST_ITERATIONS = 20 };
static const double BIAS_PRECISION = 0.1, WEIGHT_PRECISION = 2, LONGEST_STEP = 1.5,
                    SETTLED_STEP = 0.02;

/* What few rows leave the weights near: an answer gains by its own odds and by those of one that
 * backs it, and loses by those of one that opposes it. */
static const segue_fusion PRIOR = {{
    [LEADER] = {[LEADER] = {[LEADER_ODDS] = 0.5, [GIVEN_ODDS] = 0.5},
                [RIVAL] = {[RIVAL_ODDS] = 0.5, [GIVEN_ODDS] = -0.5}},
    [RIVAL] = {[LEADER] = {[LEADER_ODDS] = 0.5, [GIVEN_ODDS] = -0.5},
               [RIVAL] = {[RIVAL_ODDS] = 0.5, [GIVEN_ODDS] = 0.5}},
    [NEWCOMER] = {[LEADER] = {[LEADER_ODDS] = 0.5, [GIVEN_ODDS] = -0.5},
                  [RIVAL] = {[RIVAL_ODDS] = 0.5, [GIVEN_ODDS] = -0.5},
                  [NEWCOMER] = {[LEADER_ODDS] = -0.5, [GIVEN_ODDS] = 0.5}},
}};

/* A step of Newton's method for one regression. Only the upper triangle is used. */
struct newton {
    double curvature[FEATURES][FEATURES], slope[FEATURES];
};

static void add_example(struct newton *newton, const double *weights, const double *features,
                        bool right)
{
    double probability = probability_of(weigh(weights, features));
    for (int i = 0; i < FEATURES; i++) {
        newton->slope[i] += (right - probability) * features[i];
        for (int j = i; j < FEATURES; j++)
            newton->curvature[i][j] += probability * (1 - probability) * features[i] * features[j];
    }
}

/* Returns the length of the step. The prior makes the system positive definite. */
static double take_step(struct newton *newton, const double *prior, double *weights)
{
    double *step = newton->slope, length = 0;
    for (int i = 0; i < FEATURES; i++) {
        double precision = i == BIAS ? BIAS_PRECISION : WEIGHT_PRECISION;
        newton->curvature[i][i] += precision;
        step[i] -= precision * (weights[i] - prior[i]);
        for (int j = i + 1; j < FEATURES; j++) {
            double factor = newton->curvature[i][j] / newton->curvature[i][i];
            for (int k = j; k < FEATURES; k++)
                newton->curvature[j][k] -= factor * newton->curvature[i][k];
            step[j] -= factor * step[i];
        }
    }
    for (int i = FEATURES; i-- > 0;) {
        for (int j = i + 1; j < FEATURES; j++)
            step[i] -= newton->curvature[i][j] * step[j];
        step[i] /= newton->curvature[i][i];
        length = fmax(length, fabs(step[i]));
    }
    for (int i = 0; i < FEATURES; i++)
        weights[i] += step[i] / fmax(1, length / LONGEST_STEP);
    return length;
}

void segue_fusion_learn(const segue_cascade_log *log, int32_t nodes,
                        const segue_standing *standings, const segue_answer *given,
                        segue_fusion *fusion)
{
    *fusion = PRIOR;
    bool settled[SIDES][SIDES] = {0}, all_settled = false;
    for (int iteration = 0; iteration < MOST_ITERATIONS && !all_settled; iteration++) {
        struct newton steps[SIDES][SIDES] = {0};
        for (int64_t row = 0; row < log->rows; row++) {
            const segue_standing *standing = &standings[row];
            int side = side_of(standing, given[row]);
            const int32_t authors[SIDES] = {standing->leader.node, standing->rival.node,
                                            side == NEWCOMER ? given[row].node : NO_NODE};
            double features[FEATURES];
            list_features(standing, given[row], features);
            for (int scored = 0; scored < SIDES; scored++)
                if (authors[scored] != NO_NODE && !settled[side][scored])
                    add_example(&steps[side][scored], fusion->weights[side][scored], features,
                                log->correct[row * nodes + authors[scored]]);
        }
        all_settled = true;
        for (int side = 0; side < SIDES; side++)
            for (int scored = 0; scored < SIDES; scored++) {
                if (!settled[side][scored])
                    settled[side][scored] =
                        take_step(&steps[side][scored], PRIOR.weights[side][scored],
                                  fusion->weights[side][scored]) < SETTLED_STEP;
                all_settled &= settled[side][scored];
            }
    }
}
