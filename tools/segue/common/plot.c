#include "plot.h"

#include "text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* In pixels. */
enum { LEFT = 100, TOP = 44, SIDE = 520, RIGHT = LEFT + SIDE, BOTTOM = TOP + SIDE };
enum { WIDTH = RIGHT + 190, HEIGHT = BOTTOM + 60, LEGEND = RIGHT + 16, LEGEND_ROW = 20 };
static const double UNSEEN_PIXELS = 0.4;

enum { MOST_TICKS = 9 };

struct axis axis_named(const char *label)
{
    return (struct axis){label, INFINITY, -INFINITY};
}

void axis_include(struct axis *axis, const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        axis->low = fmin(axis->low, values[i]);
        axis->high = fmax(axis->high, values[i]);
    }
}

static struct axis with_margins(struct axis axis)
{
    if (axis.low > axis.high)
        axis.low = axis.high = 0;
    double margin = (axis.high - axis.low) / 40, size = fabs(axis.low);
    if (margin <= fmax(size * 1e-14, 1e-300))
        margin = size > 1e-290 ? size / 10 : 1;
    return (struct axis){axis.label, axis.low - margin, axis.high + margin};
}

static double share_of(struct axis axis, double value)
{
    return (value - axis.low) / (axis.high - axis.low);
}

void svg_begin(FILE *file, int width, int height)
{
    fprintf(file,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
            "viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" font-size=\"13\" "
            "stroke-linecap=\"round\" stroke-linejoin=\"round\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
            width, height, width, height);
}

void svg_text(FILE *file, double x, double y, const char *anchor, int angle, const char *text)
{
    fprintf(file, "<text transform=\"translate(%.1f %.1f) rotate(%d)\" text-anchor=\"%s\">", x, y,
            angle, anchor);
    char *printable = printable_text(text);
    for (const char *c = printable; *c; c++)
        if (*c == '<' || *c == '>' || *c == '&')
            fprintf(file, "&#%d;", *c);
        else
            fputc(*c, file);
    free(printable);
    fputs("</text>\n", file);
}

/* At multiples of 1, 2 or 5 times a power of ten. */
static void write_ticks(FILE *file, struct axis axis, bool upright)
{
    double least = (axis.high - axis.low) / MOST_TICKS, power = pow(10, floor(log10(least)));
    double step = power * (least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
    int digits = (int)fmax(ceil(log10(fmax(-axis.low, axis.high) / power)) + 1, 5);
    for (int i = 0; i <= MOST_TICKS; i++) {
        double value = (ceil(axis.low / step) + i) * step, along = SIDE * share_of(axis, value);
        if (value > axis.high)
            break;
        char label[32];
        snprintf(label, sizeof label, "%.*g", digits, value);
        if (upright) {
            fprintf(file, "<path d=\"M%d %.1fh%d\" stroke=\"#ddd\"/>\n", LEFT, BOTTOM - along,
                    SIDE);
            svg_text(file, LEFT - 6, BOTTOM - along + 4, "end", 0, label);
        } else {
            fprintf(file, "<path d=\"M%.1f %dv%d\" stroke=\"#ddd\"/>\n", LEFT + along, TOP, SIDE);
            svg_text(file, LEFT + along, BOTTOM + 18, "middle", 0, label);
        }
    }
}

struct plot plot_begin(FILE *file, const char *title, struct axis x, struct axis y)
{
    struct plot plot = {file, with_margins(x), with_margins(y), 0};
    svg_begin(file, WIDTH, HEIGHT);
    write_ticks(file, plot.x, false);
    write_ticks(file, plot.y, true);
    fprintf(file, "<path d=\"M%d %dH%dV%dH%dz\" fill=\"none\" stroke=\"#444\"/>\n", LEFT, TOP,
            RIGHT, BOTTOM, LEFT);
    svg_text(file, LEFT, TOP - 16, "start", 0, title);
    svg_text(file, LEFT + SIDE / 2.0, BOTTOM + 44, "middle", 0, x.label);
    svg_text(file, 20, TOP + SIDE / 2.0, "middle", -90, y.label);
    return plot;
}

void plot_end(struct plot *plot)
{
    fputs("</svg>\n", plot->file);
}

/* Leaves out the points that could not be told from the one before. */
static void begin_path(const struct plot *plot, const double *x, const double *y, size_t count)
{
    double last_across = INFINITY, last_down = INFINITY;
    fputs("<path d=\"", plot->file);
    for (size_t i = 0; i < count; i++) {
        double across = LEFT + SIDE * share_of(plot->x, x[i]);
        double down = BOTTOM - SIDE * share_of(plot->y, y[i]);
        if (hypot(across - last_across, down - last_down) < UNSEEN_PIXELS)
            continue;
        fprintf(plot->file, "%s%.1f %.1f", i == 0 ? "M" : i % 16 ? "L" : "\nL", across, down);
        last_across = across;
        last_down = down;
    }
}

static void end_stroke(FILE *file, struct stroke stroke)
{
    fprintf(file, "\" fill=\"none\" stroke=\"#%06" PRIx32 "\" stroke-width=\"%g\"/>\n",
            stroke.colour, stroke.width);
}

void plot_line(struct plot *plot, const double *x, const double *y, size_t count,
               struct stroke stroke)
{
    begin_path(plot, x, y, count);
    fputs(count ? "h0" : "", plot->file);
    end_stroke(plot->file, stroke);
}

void plot_polygon(struct plot *plot, const double *x, const double *y, size_t count,
                  uint32_t colour)
{
    begin_path(plot, x, y, count);
    /* Smoothed edges would show as seams between neighbours. */
    fprintf(plot->file, "z\" fill=\"#%06" PRIx32 "\" shape-rendering=\"crispEdges\"/>\n", colour);
}

void plot_label(struct plot *plot, double x, double y, const char *text)
{
    double across = share_of(plot->x, x);
    bool leftwards = across > 0.5;
    svg_text(plot->file, LEFT + SIDE * across + (leftwards ? -7 : 7),
             BOTTOM - SIDE * share_of(plot->y, y) + 10, leftwards ? "end" : "start", 0, text);
}

static void add_legend_row(struct plot *plot, int indent, const char *text)
{
    svg_text(plot->file, LEGEND + indent, TOP + 14 + LEGEND_ROW * plot->legend_rows++, "start", 0,
             text);
}

static void add_legend_mark(struct plot *plot, int length, struct stroke stroke, const char *text)
{
    fprintf(plot->file, "<path d=\"M%d %dh%d", LEGEND + 14 - length / 2,
            TOP + 10 + LEGEND_ROW * plot->legend_rows, length);
    end_stroke(plot->file, stroke);
    add_legend_row(plot, 36, text);
}

void plot_legend_line(struct plot *plot, struct stroke stroke, const char *text)
{
    add_legend_mark(plot, 16, stroke, text);
}

void plot_legend_dot(struct plot *plot, struct stroke stroke, const char *text)
{
    add_legend_mark(plot, 0, stroke, text);
}

void plot_legend_text(struct plot *plot, const char *text)
{
    add_legend_row(plot, 0, text);
}

uint32_t diverging_colour(double value)
{
    uint32_t darkest = value < 0 ? 0x2166ac : 0xb2182b, colour = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        double fall = 255 - (darkest >> shift & 255);
        colour |= (uint32_t)lround(255 - fall * fmin(fabs(value), 1)) << shift;
    }
    return colour;
}
