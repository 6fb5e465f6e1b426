/* What a fit solves for: the Everett function F(e[i + 1], e[j]) for each cell [i, j], and last the
 * offset. An output depends on most masses but on few values of F, so these give a sparse and well
 * conditioned system, which for reversal curves is banded too. */
#ifndef SEGUE_PAL_FIT_UNKNOWNS_H
#define SEGUE_PAL_FIT_UNKNOWNS_H

#include "src/pal/fit/symmetric.h"

/* A mass, or a difference of two, in terms of the unknowns. */
typedef struct segue_form {
    size_t count;
    segue_term terms[8];
} segue_form;

/* With the offset, there is one unknown more. */
static inline size_t cells_in_plane(size_t cells)
{
    return cells * (cells + 1) / 2;
}

/* Column 0 and the diagonal come last, as any output may depend on them. */
static inline size_t cell_number(size_t cells, size_t i, size_t j)
{
    return i == j ? cells_in_plane(cells - 1) + i : cells_in_plane(cells - 2 - j) + (cells - 1 - i);
}

/* The least squares problem, with the output scaled to a range of 1. */
typedef struct segue_fit_problem {
    size_t cells, samples;
    const segue_form *masses; /* by cell_number */
    /* The squared error at x is x'(normal)x - 2 x'(moments) + squares. */
    segue_symmetric normal;
    double *moments, squares;
} segue_fit_problem;

/* With no samples yet. It lasts until the work ends. */
segue_fit_problem segue_fit_problem_create(segue_work *work, size_t cells);

double segue_form_value(const segue_form *form, const double *unknowns);

/* Adds to the form the mass of a cell, times `factor`. */
void segue_form_add_mass(segue_form *form, size_t cells, size_t i, size_t j, double factor);

#endif
