/* Generated problems, and what the library and the reference make of them. The context frees the
 * tensors. */
#ifndef TESTS_PAL_PROBLEM_H
#define TESTS_PAL_PROBLEM_H

#include "../semicrf/random.h"
#include "../tensors.h"
#include "reference.h"

#define FOR_MODES(mode) for (segue_pal_mode mode = 0; (mode) <= SEGUE_PAL_RELAY; ++(mode))

typedef enum waveform {
    NOISE, /* reaches past the outer edges, as do the next two */
    WALK,
    SINE,
    DAMPED, /* never wipes */
    BURSTS, /* damped, but wiped now and then to a random depth */
    RAMP,
    TIED, /* few values, of which some are edges; its signal has no gradient */
    WAVEFORMS,
} waveform;

typedef struct problem {
    int B, T, H, L;
    segue_pal_mode mode;
    waveform waveform; /* of the first head; each further head takes the next */
    const int32_t *lengths;
    bool packed; /* then N = B * T */
    uint64_t seed;
    /* Filled by generate. Padding and the masses above the diagonal are NaN. */
    float *signal, *edges, *measure, *output_gradient;
} problem;

#define PROBLEM(...) generate((problem){__VA_ARGS__})

problem generate(problem p);
void problem_free(problem *p);

int sample_count(const problem *p);
int length_of(const problem *p, int b);
int sample_index(const problem *p, int b, int t, int h);

/* Both arrays are to be freed. */
head head_of(const problem *p, int h);

segue_pal upload(segue_context *context, const problem *p);

/* These two hold rubbish, so that whatever a call leaves unwritten shows. */
segue_tensor *output_like(segue_context *context, const segue_tensor *tensor);
segue_pal_gradients gradients_like(segue_context *context, const segue_pal *pal);

/* The outputs of segue_pal_apply, to be freed. */
float *apply(segue_context *context, const problem *p);

segue_pal_state *create_state(segue_context *context, const problem *p, int64_t depth);

/* Pushes times `first` to `end` of a padded problem, and puts their outputs in place. */
void push_times(segue_context *context, segue_pal_state *state, const problem *p, int first,
                int end, float *outputs);

/* Compares outputs and gradients with the reference's, and frees the problem. */
void expect_agreement(segue_context *context, problem p);

void expect_same_bits(const float *found, const float *expected, int count);

#endif
