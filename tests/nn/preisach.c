#include "preisach.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

enum { MOST_LEVELS = 16, LONGEST = 256 };

static void find_edges(const double *gaps, size_t levels, double *edges)
{
    double total = 0;
    for (size_t i = 0; i < levels; i++)
        total += exp(gaps[i]);
    edges[0] = -3;
    for (size_t i = 0; i < levels; i++)
        edges[i + 1] = edges[i] + 6 * (1 / (double)levels + 15 * exp(gaps[i]) / total) / 16;
}

static double share_below(const double *cell, double x)
{
    return fmin(fmax((x - cell[0]) / (cell[1] - cell[0]), 0), 1);
}

/* The share of cell (i, j) with alpha at most `high` and beta below `low`. */
static double share_of_corner(const double *edges, size_t i, size_t j, double high, double low)
{
    double a = share_below(edges + i, high), b = share_below(edges + j, low);
    return i > j ? a * b : a <= b ? a * a : b * (2 * a - b);
}

/* A relay is on if the input has reached its alpha, and has stayed above its beta since. Looking
 * back from the last sample, each new maximum settles a strip of alphas. */
static double share_on(const double *edges, size_t i, size_t j, const double *u, size_t count)
{
    double share = 0, high = -INFINITY, low = INFINITY;
    while (count--) {
        low = fmin(low, u[count]);
        if (u[count] > high) {
            share += share_of_corner(edges, i, j, u[count], low) -
                     share_of_corner(edges, i, j, high, low);
            high = u[count];
        }
    }
    return share;
}

static double is_on(double alpha, double beta, const double *u, size_t count)
{
    bool on = false;
    for (size_t t = 0; t < count; t++)
        on = u[t] >= alpha || (on && u[t] > beta);
    return on;
}

static double respond(const reference_pal *layer, size_t head, const double *u, size_t count)
{
    size_t levels = layer->levels;
    double edges[MOST_LEVELS + 1], y = 0;
    find_edges(layer->gaps + head * levels, levels, edges);
    for (size_t i = 0; i < levels; i++)
        for (size_t j = 0; j <= i; j++)
            y += layer->measure[(head * levels + i) * levels + j] *
                 (layer->mode == SEGUE_PAL_RELAY ? is_on(edges[i + 1], edges[j], u, count)
                                                 : share_on(edges, i, j, u, count));
    return y;
}

static size_t append(reference_signal from, size_t sequence, size_t head, size_t heads, double *u,
                     size_t count)
{
    size_t length = from.samples ? length_of(&from.batch, sequence) : 0;
    cr_assert_leq(count + length, LONGEST);
    for (size_t t = 0; t < length; t++)
        u[count + t] = from.samples[(first_row_of(&from.batch, sequence) + t) * heads + head];
    return count + length;
}

void apply_pal(const reference_pal *layer, reference_signal prefix, reference_signal signal,
               double *y)
{
    size_t heads = layer->heads;
    cr_assert_leq(layer->levels, MOST_LEVELS);
    memset(y, 0, (size_t)segue_shape_elements(signal.batch.shape) * sizeof *y);
    for (size_t sequence = 0; sequence < sequences_in(&signal.batch); sequence++)
        for (size_t head = 0; head < heads; head++) {
            double u[LONGEST], *column = y + first_row_of(&signal.batch, sequence) * heads + head;
            size_t before = append(prefix, sequence, head, heads, u, 0);
            size_t count = append(signal, sequence, head, heads, u, before);
            for (size_t t = before; t < count; t++)
                column[(t - before) * heads] = respond(layer, head, u, t + 1);
        }
}
