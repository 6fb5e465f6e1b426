/* What is done with the sums of a matrix product, as the bits of one word. */
#ifndef SEGUE_NN_FINISH_H
#define SEGUE_NN_FINISH_H

#define FINISH_ACTIVATION 7u /* a segue_activation */
#define FINISH_BIAS 8u
#define FINISH_ADDEND 16u
#define FINISH_READS_SLOPES 32u
#define FINISH_WRITES_SLOPES 64u
#define FINISH_HALF_SLOPES 128u
#define FINISH_FULL 256u
#define FINISH_HALF 512u
#define FINISH_LOOSE 1024u /* some float32 array is not FORM_ALIGNED */
#define FINISH_ANY 2048u   /* as the constant: the argument decides */
#define FINISH_GATED 4096u /* only as the constant */

#endif
