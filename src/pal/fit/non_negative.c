/* Least squares with no mass below 0, by Mehrotra's primal-dual interior point method. Each mass
 * has a price, its Lagrange multiplier. Both stay above 0 while Newton steps shrink their products,
 * whose sum bounds how far the error is from the least. */
#include "src/pal/fit/steps.h"

#include <math.h>

enum { MAX_STEPS = 100 };

/* Shares of the error: the gap at which the method ends, and the one that will do if rounding ends
 * it sooner. */
static const double TOLERANCE = 1e-7, LOOSE_TOLERANCE = 1e-2;
static const double TO_BOUNDARY = 0.995;

/* A point, or a step from one. */
struct point {
    double *unknowns, *masses, *prices;
};

struct solver {
    const segue_fit_problem *problem;
    size_t count; /* of masses */
    segue_symmetric *factor;
    struct point at, step;
    double *descent; /* minus half the error's gradient */
    double *targets; /* for the products */
};

static void start_from_even_measure(struct solver *solver)
{
    size_t cells = solver->problem->cells;
    double mass = 1 / (double)solver->count;
    for (size_t i = 0; i < cells; i++)
        for (size_t j = 0; j <= i; j++) {
            size_t cell = cell_number(cells, i, j);
            solver->at.unknowns[cell] = mass * (double)cells_in_plane(i + 1 - j);
            solver->at.masses[cell] = mass;
            solver->at.prices[cell] = (double)solver->problem->samples;
        }
    solver->at.unknowns[solver->count] = 0;
}

/* Returns the error. */
static double find_descent(struct solver *solver)
{
    const segue_fit_problem *problem = solver->problem;
    double error = problem->squares;
    segue_symmetric_multiply(&problem->normal, solver->at.unknowns, solver->descent);
    for (size_t i = 0; i <= solver->count; i++) {
        solver->descent[i] = problem->moments[i] - solver->descent[i];
        error -= solver->at.unknowns[i] * (problem->moments[i] + solver->descent[i]);
    }
    return fmax(error, 0) + (double)problem->samples * FIT_ROUNDING;
}

static bool factor_newton_system(struct solver *solver)
{
    segue_symmetric_copy(solver->factor, &solver->problem->normal);
    for (size_t i = 0; i < solver->count; i++) {
        const segue_form *mass = &solver->problem->masses[i];
        segue_symmetric_add_square(solver->factor, mass->terms, mass->count,
                                   solver->at.prices[i] / solver->at.masses[i]);
    }
    return segue_symmetric_factor(solver->factor);
}

/* Finds the step to the targets, and returns the share of it that keeps all above 0. */
static double find_step(struct solver *solver)
{
    const segue_form *forms = solver->problem->masses;
    struct point at = solver->at, step = solver->step;
    for (size_t i = 0; i <= solver->count; i++)
        step.unknowns[i] = solver->descent[i];
    for (size_t i = 0; i < solver->count; i++)
        for (size_t k = 0; k < forms[i].count; k++)
            step.unknowns[forms[i].terms[k].index] +=
                forms[i].terms[k].factor * solver->targets[i] / at.masses[i];
    segue_symmetric_solve(solver->factor, step.unknowns);

    double overshoot = 0;
    for (size_t i = 0; i < solver->count; i++) {
        step.masses[i] = segue_form_value(&forms[i], step.unknowns);
        step.prices[i] =
            (solver->targets[i] - at.prices[i] * step.masses[i]) / at.masses[i] - at.prices[i];
        overshoot =
            fmax(overshoot, -fmin(step.masses[i] / at.masses[i], step.prices[i] / at.prices[i]));
    }
    return TO_BOUNDARY / fmax(overshoot, TO_BOUNDARY);
}

/* A trial step to products of 0 shows how far the real one may aim, and its own curvature. */
static void advance(struct solver *solver, double gap)
{
    struct point at = solver->at, step = solver->step;
    for (size_t i = 0; i < solver->count; i++)
        solver->targets[i] = 0;
    double share = find_step(solver), trial_gap = 0;
    for (size_t i = 0; i < solver->count; i++)
        trial_gap +=
            (at.masses[i] + share * step.masses[i]) * (at.prices[i] + share * step.prices[i]);
    double target = pow(trial_gap / gap, 3) * gap / (double)solver->count;
    for (size_t i = 0; i < solver->count; i++)
        solver->targets[i] = target - share * step.masses[i] * step.prices[i];

    share = find_step(solver);
    for (size_t i = 0; i < solver->count; i++) {
        at.masses[i] += share * step.masses[i];
        at.prices[i] += share * step.prices[i];
    }
    for (size_t i = 0; i <= solver->count; i++)
        at.unknowns[i] += share * step.unknowns[i];
}

void segue_fit_non_negative(segue_work *work, const segue_fit_problem *problem,
                            segue_symmetric *factor, double *unknowns)
{
    size_t size = factor->size;
    struct solver solver = {
        .problem = problem,
        .count = size - 1,
        .factor = factor,
        .at = {unknowns, segue_host_vector(work, size), segue_host_vector(work, size)},
        .step = {segue_host_vector(work, size), segue_host_vector(work, size),
                 segue_host_vector(work, size)},
        .descent = segue_host_vector(work, size),
        .targets = segue_host_vector(work, size),
    };
    if (work->status != SEGUE_OK)
        return;
    start_from_even_measure(&solver);
    for (int step = 0;; step++) {
        double error = find_descent(&solver);
        double gap = segue_dot(solver.at.masses, solver.at.prices, solver.count);
        if (gap <= TOLERANCE * error)
            return;
        if (step == MAX_STEPS || !factor_newton_system(&solver)) {
            if (!(gap <= LOOSE_TOLERANCE * error))
                segue_work_fail(work, SEGUE_PAST_LIMIT,
                                "rounding stops the non-negative fit short of its solution; give "
                                "more smoothing or fewer cells");
            return;
        }
        advance(&solver, gap);
    }
}
