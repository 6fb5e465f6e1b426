/* The penalty on a rough measure, and its weight. Taking the penalty as a Gaussian prior and the
 * errors as independent, the weight is the one of the greatest marginal likelihood. */
#include "src/pal/fit/steps.h"

#include <math.h>
#include <string.h>

/* The search is over the logarithm, to base 10, of the weight for each sample. */
static const double LEAST_EXPONENT = -15, GREATEST_EXPONENT = 0;
enum { SEARCH_STEPS = 9 };

/* The diagonal holds the reversible part of the output, and the outer cells all the relays beyond
 * the measured range. Each may stand far above the cells beside it, so is smoothed only along. */
enum { INTERIOR = 0, TOP = 1, LEFT = 2, CORNER = TOP | LEFT, DIAGONAL };

static int region_of(size_t cells, size_t i, size_t j)
{
    int border = (i == cells - 1 ? TOP : 0) | (j == 0 ? LEFT : 0);
    return border || i != j ? border : DIAGONAL;
}

/* The squared gradient of the density, summed over a plane of side 1, plus the squared density,
 * which takes to 0 what no data bears on. */
static void add_roughness(segue_symmetric *matrix, size_t cells, double smoothing)
{
    static const size_t STEPS[][2] = {{0, 1}, {1, 0}, {1, 1}};
    double side = (double)cells;
    for (size_t i = 0; i < cells; i++)
        for (size_t j = 0; j <= i; j++) {
            int region = region_of(cells, i, j);
            int dimensions = region == INTERIOR ? 2 : region != CORNER;
            double weight = smoothing * pow(side, dimensions);
            segue_form mass = {0};
            segue_form_add_mass(&mass, cells, i, j, 1);
            segue_symmetric_add_square(matrix, mass.terms, mass.count, weight);
            for (int step = 0; step < (region == DIAGONAL ? 3 : 2); step++) {
                size_t row = i + STEPS[step][0], column = j + STEPS[step][1];
                if (row == cells || column > row || region_of(cells, row, column) != region)
                    continue;
                segue_form slope = mass;
                segue_form_add_mass(&slope, cells, row, column, -1);
                segue_symmetric_add_square(matrix, slope.terms, slope.count, weight * side * side);
            }
        }
}

/* Returns -2 log of the marginal likelihood, less a constant, or infinity if there is no solution.
 */
static double solve(const segue_fit_problem *problem, double smoothing, segue_symmetric *factor,
                    double *unknowns)
{
    segue_symmetric_copy(factor, &problem->normal);
    add_roughness(factor, problem->cells, smoothing);
    if (!segue_symmetric_factor(factor))
        return INFINITY;
    memcpy(unknowns, problem->moments, factor->size * sizeof *unknowns);
    segue_symmetric_solve(factor, unknowns);
    double samples = (double)problem->samples;
    double error = problem->squares - segue_dot(unknowns, problem->moments, factor->size);
    return (samples - 1) * log(fmax(error, 0) + samples * FIT_ROUNDING) +
           segue_symmetric_log_determinant(factor) - (double)(factor->size - 1) * log(smoothing);
}

/* By golden sections. */
static double choose(segue_work *work, const segue_fit_problem *problem, segue_symmetric *factor,
                     double *unknowns)
{
    const double section = (3 - sqrt(5)) / 2, samples = (double)problem->samples;
    double low = LEAST_EXPONENT, high = GREATEST_EXPONENT, best = high - section * (high - low);
    double best_score = solve(problem, samples * pow(10, best), factor, unknowns);
    for (int step = 0; step < SEARCH_STEPS; step++) {
        double tried = low + high - best;
        double score = solve(problem, samples * pow(10, tried), factor, unknowns);
        double worse = score < best_score ? best : tried;
        if (score < best_score) {
            best = tried;
            best_score = score;
        }
        *(worse < best ? &low : &high) = worse;
        segue_work_progress(work, "smoothing", (uint64_t)step + 1, SEARCH_STEPS);
    }
    return samples * pow(10, best);
}

/* Whether the top row and the left column have, together, the opposite sign to the whole measure.
 */
static bool outer_cells_oppose(const segue_fit_problem *problem, const double *unknowns)
{
    size_t cells = problem->cells;
    double outer = 0, total = 0;
    for (size_t i = 0; i < cells; i++)
        for (size_t j = 0; j <= i; j++) {
            double mass = segue_form_value(&problem->masses[cell_number(cells, i, j)], unknowns);
            outer += i == cells - 1 || j == 0 ? mass : 0;
            total += mass;
        }
    return outer * total < 0;
}

/* Makes a mass there cost as much as a step of that size in the interior. */
static void restrain_outer_cells(segue_fit_problem *problem, double smoothing)
{
    size_t cells = problem->cells;
    for (size_t k = 1; k < cells; k++) {
        const segue_form *top = &problem->masses[cell_number(cells, cells - 1, k)];
        const segue_form *left = &problem->masses[cell_number(cells, k - 1, 0)];
        double weight = smoothing * pow((double)cells, 4);
        segue_symmetric_add_square(&problem->normal, top->terms, top->count, weight);
        segue_symmetric_add_square(&problem->normal, left->terms, left->count, weight);
    }
}

double segue_fit_smooth(segue_work *work, segue_fit_problem *problem, double smoothing,
                        segue_symmetric *factor, double *unknowns)
{
    if (smoothing == 0)
        smoothing = choose(work, problem, factor, unknowns);
    double score = solve(problem, smoothing, factor, unknowns);
    /* Where data is scarce, cheap outer masses can grow and cancel those of the interior. */
    if (isfinite(score) && outer_cells_oppose(problem, unknowns)) {
        restrain_outer_cells(problem, smoothing);
        score = solve(problem, smoothing, factor, unknowns);
    }
    if (!isfinite(score))
        segue_work_fail(work, SEGUE_BAD_ARGUMENT,
                        "smoothing is %g, which leaves the measure undetermined; expected a "
                        "larger one, or 0 to have it chosen",
                        smoothing);
    add_roughness(&problem->normal, problem->cells, smoothing);
    return smoothing;
}
