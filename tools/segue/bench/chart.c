/* A run as SVG: a line for each case, with each device's time as a mark on a logarithmic axis and
 * as a figure. */
#include "arrays.h"
#include "plot.h"
#include "results.h"
#include "text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In pixels. */
enum { MARGIN = 16, ROW = 18, AXIS = 400, COLUMN = 72, BASELINE = 4 };
static const double LETTER = 7.4;

/* Okabe and Ito's, which the colour-blind can tell apart; and shapes, for print. */
static const char *const COLOURS[] = {"#0072b2", "#d55e00", "#009e73",
                                      "#cc79a7", "#e69f00", "#000"};
static const char *const MARKS[] = {"m-4.5 0a4.5 4.5 0 0 0 9 0a4.5 4.5 0 0 0-9 0",
                                    "m0-5.5l5.5 5.5-5.5 5.5-5.5-5.5", "m-4-4h8v8h-8",
                                    "m0-5l5 9h-10", "m0 5l5-9h-10"};

struct chart {
    FILE *file;
    const struct run *run;
    const struct grid *grid;
    int shapes, works, axis, width, top, bottom; /* the columns' left edges, and the lines' ends */
    int least_power, most_power;                 /* of ten, at the ends of the axis */
};

static int width_of(const char *text)
{
    return (int)(LETTER * (double)strlen(text));
}

static int wider(int width, const char *text)
{
    return width > width_of(text) ? width : width_of(text);
}

static void lay_out(struct chart *chart, int legend_rows)
{
    const struct grid *grid = chart->grid;
    int part = 0, shape = 0, work = 0;
    struct axis times = axis_named("");
    for (const struct line *line = grid->lines; line < grid->lines + grid->line_count; line++) {
        part = wider(part, line->part);
        shape = wider(shape, line->shape);
        work = wider(work, line->work);
    }
    for (size_t i = 0; i < json_array_size(chart->run->rows); i++) {
        const json_t *row = json_array_get(chart->run->rows, i),
                     *saved = json_object_get(row, "saved");
        axis_include(&times, (double[]){row_ms(row), row_ms(saved ? saved : row)}, 2);
    }
    chart->least_power = grid->line_count ? (int)floor(log10(fmax(times.low, 1e-9))) : 0;
    chart->most_power = grid->line_count ? (int)floor(log10(fmax(times.high, 1e-9))) + 1 : 1;
    chart->shapes = MARGIN + part + MARGIN;
    chart->works = chart->shapes + shape + MARGIN;
    chart->axis = chart->works + work + MARGIN;
    chart->width = chart->axis + AXIS + MARGIN + COLUMN * (int)grid->device_count + MARGIN;
    for (size_t device = 0; device < grid->device_count; device++) {
        char *text = run_describe_device(chart->run, device);
        chart->width = 3 * MARGIN + wider(chart->width - 3 * MARGIN, text);
        free(text);
    }
    chart->top = MARGIN + ROW * (legend_rows + 3);
    chart->bottom = chart->top + ROW * (int)grid->line_count;
}

static double across(const struct chart *chart, double ms)
{
    double power = fmax(log10(ms), chart->least_power);
    return chart->axis +
           AXIS * (power - chart->least_power) / (chart->most_power - chart->least_power);
}

static const char *colour_of(size_t device)
{
    return COLOURS[device % COUNT_OF(COLOURS)];
}

static void draw_mark(FILE *file, size_t device, double x, double y, bool hollow)
{
    fprintf(file, "<path d=\"M%.1f %.1f%sz\" fill=\"%s\" fill-opacity=\"0.8\" stroke=\"%s\"/>\n", x,
            y, MARKS[device % COUNT_OF(MARKS)], hollow ? "white" : colour_of(device),
            colour_of(device));
}

static void draw_text(FILE *file, const char *style, double x, double y, const char *anchor,
                      const char *text)
{
    fprintf(file, "<g %s>", style);
    svg_text(file, x, y + BASELINE, anchor, 0, text);
    fputs("</g>\n", file);
}

static void draw_in_column(const struct chart *chart, size_t device, double y, const char *text)
{
    char *style = format_text("fill=\"%s\"", colour_of(device));
    draw_text(chart->file, style, chart->axis + AXIS + MARGIN + COLUMN * ((double)device + 1), y,
              "end", text);
    free(style);
}

static void draw_legend(const struct chart *chart, const struct comparison *comparison)
{
    FILE *file = chart->file;
    char *title = format_text("Segue %s: median milliseconds; less is better", chart->run->version);
    draw_text(file, "font-size=\"16\" font-weight=\"bold\"", MARGIN, MARGIN + 4, "start", title);
    free(title);
    double y = MARGIN + 1.75 * ROW;
    for (size_t device = 0; device < chart->grid->device_count; device++) {
        char *text = run_describe_device(chart->run, device);
        draw_mark(file, device, MARGIN + 5, y, false);
        svg_text(file, 2 * MARGIN + 2, y + BASELINE, "start", 0, text);
        draw_in_column(chart, device, chart->top - ROW / 2.0,
                       text_member(json_array_get(chart->run->devices, device), "device"));
        free(text);
        y += ROW;
    }
    if (comparison) {
        char *text = format_text("Hollow marks are from %s", file_name(comparison->path));
        svg_text(file, MARGIN, y + BASELINE, "start", 0, text);
        free(text);
    }
}

static void draw_bands(const struct chart *chart)
{
    bool shaded = false;
    for (size_t line = 0; line < chart->grid->line_count; line++) {
        shaded ^= grid_begins_part(chart->grid, line);
        if (shaded)
            fprintf(chart->file,
                    "<rect y=\"%d\" width=\"100%%\" height=\"%d\" fill=\"#f2f4f7\" "
                    "shape-rendering=\"crispEdges\"/>\n",
                    chart->top + ROW * (int)line, ROW);
    }
}

static void draw_axis(const struct chart *chart)
{
    for (int power = chart->least_power; power <= chart->most_power; power++) {
        double ms = pow(10, power), x = across(chart, ms);
        char label[32];
        snprintf(label, sizeof label, "%g", ms);
        fprintf(chart->file, "<path d=\"M%.1f %dV%d\" stroke=\"#d0d4da\"/>\n", x, chart->top,
                chart->bottom);
        draw_text(chart->file, "fill=\"#555\"", x, chart->top - ROW / 2.0, "middle", label);
        draw_text(chart->file, "fill=\"#555\"", x, chart->bottom + ROW / 2.0 + 2, "middle", label);
    }
}

static void draw_line(const struct chart *chart, size_t index)
{
    FILE *file = chart->file;
    const struct line *line = &chart->grid->lines[index];
    double y = chart->top + ROW * ((double)index + 0.5);
    bool begins_part = grid_begins_part(chart->grid, index);
    if (begins_part)
        draw_text(file, "font-weight=\"bold\"", MARGIN, y, "start", line->part);
    if (begins_part || strcmp(line->shape, line[-1].shape) != 0)
        draw_text(file, "fill=\"#555\"", chart->shapes, y, "start", line->shape);
    svg_text(file, chart->works, y + BASELINE, "start", 0, line->work);
    for (size_t device = 0; device < chart->grid->device_count; device++) {
        const json_t *row = line->rows[device], *saved = json_object_get(row, "saved");
        if (!row)
            continue;
        double x = across(chart, row_ms(row));
        if (saved) {
            fprintf(file, "<path d=\"M%.1f %.1fH%.1f\" stroke=\"%s\"/>\n", x, y,
                    across(chart, row_ms(saved)), colour_of(device));
            draw_mark(file, device, across(chart, row_ms(saved)), y, true);
        }
        draw_mark(file, device, x, y, false);
        draw_in_column(chart, device, y, figure_of(row_ms(row)).text);
    }
}

void draw_chart(FILE *file, const struct run *run, const struct grid *grid,
                const struct comparison *comparison)
{
    struct chart chart = {file, run, .grid = grid};
    lay_out(&chart, (int)grid->device_count + (comparison != NULL));
    svg_begin(file, chart.width, chart.bottom + ROW + MARGIN / 2);
    draw_legend(&chart, comparison);
    draw_bands(&chart);
    draw_axis(&chart);
    for (size_t line = 0; line < grid->line_count; line++)
        draw_line(&chart, line);
    fputs("</svg>\n", file);
}
