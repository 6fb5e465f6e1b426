#include "hysteresis_plots.h"

#include "plot.h"
#include "text.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static const struct stroke MEASURED = {0xc4c4c4, 3}, PREDICTED = {0x2166ac, 0.8},
                           HELD_OUT = {0xd95f02, 0.8};

static const char *input_name(const struct curves *curves)
{
    return *curves->x_name ? curves->x_name : "input";
}

void draw_loops(FILE *file, const char *title, const struct curves *curves, const double *predicted,
                bool hold_out)
{
    const segue_record *records = curves->records;
    struct axis x = axis_named(input_name(curves));
    struct axis y = axis_named(*curves->y_name ? curves->y_name : "output");
    axis_include(&y, predicted, curves->samples);
    for (size_t i = 0; i < curves->count; i++) {
        axis_include(&x, records[i].input, (size_t)records[i].length);
        axis_include(&y, records[i].output, records[i].output ? (size_t)records[i].length : 0);
    }
    struct plot plot = plot_begin(file, title, x, y);
    for (size_t i = 0; i < curves->count; i++)
        if (records[i].output) {
            plot_line(&plot, records[i].input, records[i].output, (size_t)records[i].length,
                      MEASURED);
            if (plot.legend_rows == 0)
                plot_legend_line(&plot, MEASURED, "measured");
        }
    for (size_t i = 0; i < curves->count; predicted += records[i++].length)
        plot_line(&plot, records[i].input, predicted, (size_t)records[i].length,
                  hold_out && i % 2 ? HELD_OUT : PREDICTED);
    plot_legend_line(&plot, PREDICTED, hold_out ? "model, fitted" : "model");
    if (hold_out)
        plot_legend_line(&plot, HELD_OUT, "model, held out");
    plot_end(&plot);
}

static double density_of(const segue_hysteresis *model, int64_t i, int64_t j)
{
    const double *edges = model->edges;
    return model->measure[i * model->cells + j] / (edges[i + 1] - edges[i]) /
           (edges[j + 1] - edges[j]) * (i == j ? 2 : 1);
}

/* The diagonal and the outer cells hold more than their areas' share, and would pale the rest. */
static double greatest_inner_density(const segue_hysteresis *model)
{
    double greatest = DBL_MIN;
    for (int64_t i = 2; i + 1 < model->cells; i++)
        for (int64_t j = 1; j < i; j++)
            greatest = fmax(greatest, fabs(density_of(model, i, j)));
    return greatest;
}

void draw_measure(FILE *file, const char *title, const struct curves *curves,
                  const segue_hysteresis *model)
{
    enum { LEVELS = 4 };
    const double *edges = model->edges;
    char *off = format_text("%s at which a relay turns off (β)", input_name(curves));
    char *on = format_text("%s at which a relay turns on (α)", input_name(curves));
    struct plot plot = plot_begin(file, title, (struct axis){off, edges[0], edges[model->cells]},
                                  (struct axis){on, edges[0], edges[model->cells]});
    double scale = greatest_inner_density(model);
    for (int64_t i = 0; i < model->cells; i++)
        for (int64_t j = 0; j <= i; j++)
            plot_polygon(&plot, (double[]){edges[j], edges[j], edges[j + 1], edges[j + 1]},
                         (double[]){edges[i], edges[i + 1], edges[i + 1], edges[i]}, i == j ? 3 : 4,
                         diverging_colour(density_of(model, i, j) / scale));
    plot_legend_text(&plot, "density of the measure");
    for (int level = LEVELS; level >= -LEVELS; level--) {
        const char *beyond = level == LEVELS ? " or more" : level == -LEVELS ? " or less" : "";
        char *label = format_text("%.3g%s", scale * level / LEVELS, beyond);
        plot_legend_line(&plot, (struct stroke){diverging_colour((double)level / LEVELS), 12},
                         label);
        free(label);
    }
    plot_end(&plot);
    free(off);
    free(on);
}
