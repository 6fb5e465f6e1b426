/* What the checks of the Semi-CRF share. */
#ifndef SEGUE_TOOL_SELFTEST_SEMICRF_H
#define SEGUE_TOOL_SELFTEST_SEMICRF_H

#include "checks.h"
#include "known_answers.h"

/* A problem on the host and on the device, with its answers. */
struct solved {
    struct synthetic host;
    struct known_answers answers;
    struct problem problem;
    segue_semicrf model;
};

/* Draws a problem of the form that is the trial's subject. */
struct solved solved_draw(struct trial *trial);

/* Notes the chunks of its last call, and frees it. */
void solved_finish(struct trial *trial, struct solved *solved);

/* Within the documented tolerance of a total. */
void compare_total(struct trial *trial, const char *array, int64_t index, double found,
                   double expected);

void check_samples(struct trial *trial);
void check_n_best(struct trial *trial);
void check_stream(struct trial *trial);

#endif
