/* Symmetric positive definite systems, built from squares of sparse linear forms. The work skips
 * the zeros at the start of each row, so a banded system costs only its band. */
#ifndef SEGUE_PAL_FIT_SYMMETRIC_H
#define SEGUE_PAL_FIT_SYMMETRIC_H

#include "src/core/work.h"

/* The sum of factor * x[index] over its terms, in which an index may recur. */
typedef struct segue_term {
    size_t index;
    double factor;
} segue_term;

typedef struct segue_symmetric {
    size_t size;
    double *lower; /* the rows up to the diagonal, one after another */
    size_t *first; /* each row's first column that may not be 0; those before it are not kept */
} segue_symmetric;

/* These two are zeros, and last until the work ends. Neither may be used if it has failed. */
double *segue_host_vector(segue_work *work, size_t size);
segue_symmetric segue_symmetric_create(segue_work *work, size_t size);

void segue_symmetric_copy(segue_symmetric *to, const segue_symmetric *from);

/* Adds weight * (the form)^2 to the quadratic form that the matrix stands for. */
void segue_symmetric_add_square(segue_symmetric *matrix, const segue_term *terms, size_t count,
                                double weight);

void segue_symmetric_multiply(const segue_symmetric *matrix, const double *vector, double *product);

/* Replaces the matrix by its Cholesky factor. Returns false if rounding leaves it none. */
bool segue_symmetric_factor(segue_symmetric *matrix);

/* These two take the factor. The first solves in place. */
void segue_symmetric_solve(const segue_symmetric *factor, double *vector);
double segue_symmetric_log_determinant(const segue_symmetric *factor);

double segue_dot(const double *a, const double *b, size_t count);

#endif
