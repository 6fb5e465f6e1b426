/* A plot with two linear axes, written as SVG. Any text may be given: none becomes markup. */
#ifndef SEGUE_TOOL_PLOT_H
#define SEGUE_TOOL_PLOT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct axis {
    const char *label;
    double low, high;
};

struct plot {
    FILE *file;
    struct axis x, y;
    int legend_rows;
};

struct stroke {
    uint32_t colour; /* 0xRRGGBB */
    double width;    /* in pixels */
};

/* One that holds no values yet. */
struct axis axis_named(const char *label);
void axis_include(struct axis *axis, const double *values, size_t count);

/* Draws the frame. Errors in writing are left in the stream's state. */
struct plot plot_begin(FILE *file, const char *title, struct axis x, struct axis y);
void plot_end(struct plot *plot);

/* A single point becomes a dot. */
void plot_line(struct plot *plot, const double *x, const double *y, size_t count,
               struct stroke stroke);
void plot_polygon(struct plot *plot, const double *x, const double *y, size_t count,
                  uint32_t colour);

/* Text just below a point, on the side where there is more room. */
void plot_label(struct plot *plot, double x, double y, const char *text);

/* Each adds a row to the legend, at the right of the frame. */
void plot_legend_line(struct plot *plot, struct stroke stroke, const char *text);
void plot_legend_dot(struct plot *plot, struct stroke stroke, const char *text);
void plot_legend_text(struct plot *plot, const char *text);

/* For other drawings, which end with their own </svg>. `angle` turns the text about its anchor. */
void svg_begin(FILE *file, int width, int height);
void svg_text(FILE *file, double x, double y, const char *anchor, int angle, const char *text);

/* Blue at -1, white at 0 and red at 1, and no darker beyond. */
uint32_t diverging_colour(double value);

#endif
