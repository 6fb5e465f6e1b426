#include "src/pal/fit/unknowns.h"

void segue_form_add_mass(segue_form *form, size_t cells, size_t i, size_t j, double factor)
{
    /* The second difference of F, which is 0 above the diagonal. */
    for (size_t down = 0; down < 2; down++)
        for (size_t right = 0; right < 2; right++)
            if (j + right + down <= i)
                form->terms[form->count++] = (segue_term){cell_number(cells, i - down, j + right),
                                                          down == right ? factor : -factor};
}

double segue_form_value(const segue_form *form, const double *unknowns)
{
    double sum = 0;
    for (size_t i = 0; i < form->count; i++)
        sum += form->terms[i].factor * unknowns[form->terms[i].index];
    return sum;
}

segue_fit_problem segue_fit_problem_create(segue_work *work, size_t cells)
{
    size_t count = cells_in_plane(cells);
    segue_form *masses = segue_work_host_scratch(work, count * sizeof *masses);
    for (size_t i = 0; masses && i < cells; i++)
        for (size_t j = 0; j <= i; j++) {
            segue_form *mass = &masses[cell_number(cells, i, j)];
            mass->count = 0;
            segue_form_add_mass(mass, cells, i, j, 1);
        }
    return (segue_fit_problem){.cells = cells,
                               .masses = masses,
                               .normal = segue_symmetric_create(work, count + 1),
                               .moments = segue_host_vector(work, count + 1)};
}
