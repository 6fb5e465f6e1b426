/* The inner loop of both solvers. */
#ifndef SEGUE_CASCADE_PRODUCT_H
#define SEGUE_CASCADE_PRODUCT_H

#include <stddef.h>

/* product [rows, width] = left [rows, inner] times right [inner, width]. Zeros in `left` are
 * skipped. */
void segue_cascade_multiply(double *product, const double *left, const double *right, size_t rows,
                            size_t inner, size_t width);

#endif
