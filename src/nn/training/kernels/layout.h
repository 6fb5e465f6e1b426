/* The optimizer's records on the device. Host and kernels share these. */
#ifndef SEGUE_NN_TRAINING_LAYOUT_H
#define SEGUE_NN_TRAINING_LAYOUT_H

/* The state begins with the words of nn/kernels/state.h, whose STATE_RUN is the next step.
 * Checkpoints hold these words, so a change to them is a new version of that format. */
#define TRAIN_SKIPPED 4u
#define TRAIN_SKIPS_IN_A_ROW 5u
#define TRAIN_STEPS_AT_SCALE 6u
#define TRAIN_VERDICT 7u /* on the latest step */
#define TRAIN_HAS_ENDED 8u
/* Floats, of the latest step that was applied. */
#define TRAIN_LOSS 9u
#define TRAIN_SMOOTH_LOSS 10u
#define TRAIN_SMOOTH_MASS 11u
#define TRAIN_NORM 12u
#define TRAIN_RATE 13u
#define TRAIN_GRADIENT_FACTOR 14u /* which unscales and clips */
#define TRAIN_WORDS 15u

/* Then each parameter has three floats, 1 - decay^updates for each of its moving averages. Dividing
 * by such a mass takes out the bias towards the start. */
#define MASS_OF_MEAN 0u
#define MASS_OF_SQUARE 1u
#define MASS_OF_AVERAGE 2u
#define MASS_WORDS 3u
#define MASSES_AT(parameter) (TRAIN_WORDS + MASS_WORDS * (parameter))

#define VERDICT_APPLIED 0u
#define VERDICT_BAD_LOSS 1u
#define VERDICT_BAD_GRADIENT 2u
#define VERDICT_BAD_VALUE 3u

/* In mixed precision. Enough to bring the loss scale from its highest to its lowest. */
#define MAX_SKIPS_IN_A_ROW 40u

/* A tile is a workgroup's part of one parameter, in floats, which are a multiple of 4. */
#define TILE_FIRST 0u
#define TILE_FLOATS 1u
#define TILE_PARAMETER 2u
#define TILE_RATE_FACTOR 3u /* a float */
#define TILE_WORDS 4u

#endif
