#include "src/pal/fit/symmetric.h"

#include "src/core/sizes.h"

#include <float.h>
#include <math.h>
#include <string.h>

static double *row_of(const segue_symmetric *matrix, size_t row)
{
    return matrix->lower + row * (row + 1) / 2;
}

double segue_dot(const double *a, const double *b, size_t count)
{
    /* Separate sums, as the compiler may not reorder one to use vectors. */
    enum { SUMS = 8 };
    double sums[SUMS] = {0}, total = 0;
    size_t i = 0;
    for (; i + SUMS <= count; i += SUMS)
        for (size_t k = 0; k < SUMS; k++)
            sums[k] += a[i + k] * b[i + k];
    for (; i < count; i++)
        total += a[i] * b[i];
    for (size_t k = 0; k < SUMS; k++)
        total += sums[k];
    return total;
}

double *segue_host_vector(segue_work *work, size_t size)
{
    double *vector = segue_work_host_scratch(work, size * sizeof *vector);
    return vector ? memset(vector, 0, size * sizeof *vector) : NULL;
}

segue_symmetric segue_symmetric_create(segue_work *work, size_t size)
{
    segue_symmetric matrix = {.size = size};
    matrix.lower = segue_host_vector(work, size * (size + 1) / 2);
    matrix.first = segue_work_host_scratch(work, size * sizeof *matrix.first);
    for (size_t row = 0; matrix.first && row < size; row++)
        matrix.first[row] = row;
    return matrix;
}

void segue_symmetric_copy(segue_symmetric *to, const segue_symmetric *from)
{
    for (size_t row = 0; row < from->size; row++) {
        size_t first = to->first[row] = from->first[row];
        memcpy(row_of(to, row) + first, row_of(from, row) + first,
               (row + 1 - first) * sizeof(double));
    }
}

void segue_symmetric_add_square(segue_symmetric *matrix, const segue_term *terms, size_t count,
                                double weight)
{
    size_t lowest = matrix->size;
    for (size_t i = 0; i < count; i++)
        lowest = least(lowest, terms[i].index);
    for (size_t i = 0; i < count; i++) {
        size_t row = terms[i].index;
        double *values = row_of(matrix, row), scale = weight * terms[i].factor;
        while (matrix->first[row] > lowest)
            values[--matrix->first[row]] = 0;
        for (size_t j = 0; j < count; j++)
            if (terms[j].index <= row)
                values[terms[j].index] += scale * terms[j].factor;
    }
}

void segue_symmetric_multiply(const segue_symmetric *matrix, const double *vector, double *product)
{
    for (size_t row = 0; row < matrix->size; row++) {
        const double *values = row_of(matrix, row);
        size_t first = matrix->first[row];
        product[row] = segue_dot(values + first, vector + first, row + 1 - first);
        for (size_t column = first; column < row; column++)
            product[column] += values[column] * vector[row];
    }
}

bool segue_symmetric_factor(segue_symmetric *matrix)
{
    for (size_t row = 0; row < matrix->size; row++) {
        double *values = row_of(matrix, row);
        size_t first = matrix->first[row];
        for (size_t column = first; column < row; column++) {
            const double *above = row_of(matrix, column);
            size_t from = most(first, matrix->first[column]);
            values[column] -= segue_dot(values + from, above + from, column - from);
            values[column] /= above[column];
        }
        double pivot = values[row] - segue_dot(values + first, values + first, row - first);
        if (!(pivot > 16 * DBL_EPSILON * values[row]))
            return false;
        values[row] = sqrt(pivot);
    }
    return true;
}

void segue_symmetric_solve(const segue_symmetric *factor, double *vector)
{
    for (size_t row = 0; row < factor->size; row++) {
        const double *values = row_of(factor, row);
        size_t first = factor->first[row];
        vector[row] -= segue_dot(values + first, vector + first, row - first);
        vector[row] /= values[row];
    }
    for (size_t row = factor->size; row-- > 0;) {
        const double *values = row_of(factor, row);
        vector[row] /= values[row];
        for (size_t column = factor->first[row]; column < row; column++)
            vector[column] -= values[column] * vector[row];
    }
}

double segue_symmetric_log_determinant(const segue_symmetric *factor)
{
    double sum = 0;
    for (size_t row = 0; row < factor->size; row++)
        sum += 2 * log(row_of(factor, row)[row]);
    return sum;
}
