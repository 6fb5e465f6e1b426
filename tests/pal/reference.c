#include "reference.h"

#include <math.h>
#include <stdlib.h>

static void add_relay(double alpha, double beta, double mass, const double *signal, int length,
                      double *output)
{
    bool on = false;
    for (int t = 0; t < length; ++t) {
        on = signal[t] >= alpha || (on && signal[t] > beta);
        output[t] += on ? mass : 0;
    }
}

static void add_cell(head h, int i, int j, int fineness, const double *signal, int length,
                     double *output)
{
    double each = h.measure[i * h.L + j] / (fineness * fineness);
    double height = (h.edges[i + 1] - h.edges[i]) / fineness;
    double width = (h.edges[j + 1] - h.edges[j]) / fineness;
    for (int p = 0; p < fineness; ++p)
        for (int q = 0; q < (i == j ? p + 1 : fineness); ++q)
            add_relay(h.edges[i] + (p + 0.6) * height, h.edges[j] + (q + 0.4) * width,
                      i == j && q < p ? 2 * each : each, signal, length, output);
}

void switch_relays(head h, int fineness, const double *signal, int length, double *output)
{
    for (int t = 0; t < length; ++t)
        output[t] = 0;
    for (int i = 0; i < h.L; ++i) {
        for (int j = 0; j <= i; ++j) {
            if (h.relay)
                add_relay(h.edges[i + 1], h.edges[j], h.measure[i * h.L + j], signal, length,
                          output);
            else
                add_cell(h, i, j, fineness, signal, length, output);
        }
    }
}

/* The parts of a cell with alpha <= high and with beta >= low. */
static double part_below(head h, int cell, double high)
{
    double part = (high - h.edges[cell]) / (h.edges[cell + 1] - h.edges[cell]);
    return h.relay ? high >= h.edges[cell + 1] : part < 0 ? 0 : part > 1 ? 1 : part;
}

static double part_above(head h, int cell, double low)
{
    return h.relay ? low <= h.edges[cell] : 1 - part_below(h, cell, low);
}

static double covered(double below, double above, bool is_diagonal)
{
    double side = below + above - 1;
    return !is_diagonal ? below * above : side > 0 ? side * side : 0;
}

static double everett(head h, double high, double low)
{
    double mass = 0;
    for (int i = 0; i < h.L; ++i) {
        double below = part_below(h, i, high);
        for (int j = 0; j <= i && below > 0; ++j)
            mass += h.measure[i * h.L + j] * covered(below, part_above(h, j, low), i == j);
    }
    return mass;
}

/* The turning point under each sample, or -1 for the bottom. To be freed. */
static int *find_parents(const double *signal, int length)
{
    int *parents = allocate(length, sizeof *parents), *stack = allocate(length, sizeof *stack);
    int depth = 0; /* entries 0, 2, ... are maxima */
    for (int t = 0; t < length; ++t) {
        bool rises = t == 0 || (signal[t] == signal[t - 1] ? depth % 2 : signal[t] > signal[t - 1]);
        depth -= rises == (depth % 2 == 1);
        while (depth >= 2 && (rises ? signal[t] >= signal[stack[depth - 2]]
                                    : signal[t] <= signal[stack[depth - 2]]))
            depth -= 2;
        parents[t] = depth > 0 ? stack[depth - 1] : -1;
        stack[depth++] = t;
    }
    free(stack);
    return parents;
}

void reference_scan(head h, const double *signal, int length, double *output)
{
    int *parents = find_parents(signal, length);
    for (int t = 0; t < length; ++t) {
        int p = parents[t];
        if (p < 0)
            output[t] = everett(h, signal[t], -INFINITY);
        else if (signal[t] > signal[p])
            output[t] = output[p] + everett(h, signal[t], signal[p]);
        else
            output[t] = output[p] - everett(h, signal[p], signal[t]);
    }
    free(parents);
}

/* Passes the gradient of part_below on to the edges, and returns that of the value. */
static double through_part(head h, int cell, double value, double part_gradient, head gradient)
{
    double part = part_below(h, cell, value);
    if (h.relay || value <= h.edges[0] || value < h.edges[cell] || value >= h.edges[cell + 1])
        return 0;
    double slope = part_gradient / (h.edges[cell + 1] - h.edges[cell]);
    gradient.edges[cell] -= slope * (1 - part);
    gradient.edges[cell + 1] -= slope * part;
    return slope;
}

/* `ends` and their gradients are the high one and then the low one. */
static void everett_backward(head h, const double ends[2], double weight, double end_gradients[2],
                             head gradient)
{
    for (int i = 0; i < h.L; ++i) {
        double below = part_below(h, i, ends[0]);
        for (int j = 0; j <= i && ends[0] >= h.edges[i]; ++j) {
            double above = part_above(h, j, ends[1]), mass = weight * h.measure[i * h.L + j];
            double twice_side = below + above > 1 ? 2 * (below + above - 1) : 0;
            gradient.measure[i * h.L + j] += weight * covered(below, above, i == j);
            end_gradients[0] +=
                through_part(h, i, ends[0], mass * (i == j ? twice_side : above), gradient);
            end_gradients[1] +=
                through_part(h, j, ends[1], -mass * (i == j ? twice_side : below), gradient);
        }
    }
}

void reference_backward(head h, const double *signal, const double *output_gradient, int length,
                        double *signal_gradient, head gradient)
{
    int *parents = find_parents(signal, length);
    double *weights = allocate(length, sizeof *weights);
    for (int t = length - 1; t >= 0; --t) {
        int p = parents[t];
        double under = p < 0 ? -INFINITY : signal[p], ends[2] = {0, 0};
        bool rises = signal[t] > under;
        weights[t] += output_gradient[t];
        everett_backward(h, (double[]){fmax(signal[t], under), fmin(signal[t], under)},
                         rises ? weights[t] : -weights[t], ends, gradient);
        signal_gradient[t] += ends[!rises];
        if (p >= 0) {
            signal_gradient[p] += ends[rises];
            weights[p] += weights[t];
        }
    }
    free(weights);
    free(parents);
}
