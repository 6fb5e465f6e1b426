#include "src/cascade/product.h"

#include <string.h>

/* So many rows of the right operand stay in the nearest cache. They are added four at a time, to
 * load and store the sums less often. */
enum { BLOCK = 16, GROUP = 4 };

#define INLINED static inline __attribute__((always_inline))

INLINED void add_group(double *restrict sum, const double *left, const double *right,
                       const size_t *terms, size_t width)
{
    double a = left[terms[0]], b = left[terms[1]], c = left[terms[2]], d = left[terms[3]];
    const double *p = right + terms[0] * width, *q = right + terms[1] * width,
                 *r = right + terms[2] * width, *s = right + terms[3] * width;
    for (size_t i = 0; i < width; i++)
        sum[i] += (a * p[i] + b * q[i]) + (c * r[i] + d * s[i]);
}

INLINED void add_block(double *restrict sum, const double *left, const double *right, size_t count,
                       size_t width)
{
    size_t terms[BLOCK] = {0}, found = 0, done = 0;
    for (size_t term = 0; term < count; term++) {
        terms[found] = term;
        found += left[term] != 0;
    }
    for (; done + GROUP <= found; done += GROUP)
        add_group(sum, left, right, terms + done, width);
    for (; done < found; done++)
        for (size_t i = 0; i < width; i++)
            sum[i] += left[terms[done]] * right[terms[done] * width + i];
}

INLINED void multiply(double *product, const double *left, const double *right, size_t rows,
                      size_t inner, size_t width)
{
    memset(product, 0, rows * width * sizeof *product);
    for (size_t begin = 0; begin < inner; begin += BLOCK)
        for (size_t row = 0; row < rows; row++)
            add_block(product + row * width, left + row * inner + begin, right + begin * width,
                      inner - begin < BLOCK ? inner - begin : BLOCK, width);
}

#ifdef __x86_64__
/* Twice the lanes, and the same bits. */
__attribute__((target("avx"))) static void multiply_with_avx(double *product, const double *left,
                                                             const double *right, size_t rows,
                                                             size_t inner, size_t width)
{
    multiply(product, left, right, rows, inner, width);
}
#endif

void segue_cascade_multiply(double *product, const double *left, const double *right, size_t rows,
                            size_t inner, size_t width)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx")) {
        multiply_with_avx(product, left, right, rows, inner, width);
        return;
    }
#endif
    multiply(product, left, right, rows, inner, width);
}
