/* The words that a graph keeps on the device from run to run. Host and kernels share these. */
#ifndef SEGUE_NN_STATE_H
#define SEGUE_NN_STATE_H

#define STATE_KEY 0u        /* two words: the seed, low word first */
#define STATE_RUN 2u        /* the number of earlier runs */
#define STATE_LOSS_SCALE 3u /* a float; used only in mixed precision */
#define STATE_WORDS 4u

#endif
