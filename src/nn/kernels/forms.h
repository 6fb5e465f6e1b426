/* How a matrix of `width` columns lies in a buffer. Host and kernels share these. */
#ifndef SEGUE_NN_FORMS_H
#define SEGUE_NN_FORMS_H

/* Dense float32. */
#define FORM_LOOSE 0u
/* The same, where every row starts at a multiple of 16 bytes. */
#define FORM_ALIGNED 1u
/* float16, with each row padded by zeros to a multiple of 16 bytes. */
#define FORM_HALF 2u
/* There is no such matrix. */
#define NO_FORM 3u

#define HALF_PITCH(width) (((width) + 7u) / 8u * 8u)

#endif
