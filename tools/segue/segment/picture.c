#include "picture.h"

#include "arrays.h"
#include "plot.h"
#include "report.h"
#include "text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In pixels. */
enum { LEFT = 104, SPAN = 760, WIDTH = LEFT + SPAN + 24, TOP = 36, GAP = 8, LETTER = 8 };
enum {
    TRACE = 44,
    STRIP = 22,
    MARGINALS = 64,
    DOUBT = 32,
    AXIS = 26,
    LEGEND_ROW = 20,
    TOKENS = 70
};

enum { MOST_TRACES = 4, MOST_TOKENS = 50, MOST_TICKS = 8 };

struct canvas {
    FILE *file;
    const struct picture *of;
    int64_t begin, end;
    int64_t columns; /* each of one or more positions, and one or more pixels */
    int y;           /* of the next row */
};

void picture_check_path(const char *path)
{
    if (path && !has_extension(path, (const char *const[]){".svg", NULL}))
        fail_usage("--plot is '%s'; expected the extension .svg", path);
    if (path)
        refuse_compression("plot", path);
}

int64_t picture_default_length(const struct schema *schema, const struct record *record)
{
    int64_t most = schema->input == SEGUE_INPUT_VALUES   ? SPAN
                   : schema->input == SEGUE_INPUT_TOKENS ? MOST_TOKENS
                                                         : 20000;
    return record->length < most ? record->length : most;
}

/* They are light enough for black text, and the first four suit colour-blind readers. */
static uint32_t colour_of(const struct canvas *canvas, int32_t label)
{
    static const uint32_t COLOURS[] = {0x77aadd, 0xee8866, 0xeedd88, 0x44bb99, 0xffaabb,
                                       0x99ddff, 0xbbcc33, 0xbb99dd, 0xaaaa00, 0xc49c84};
    int32_t background = canvas->of->schema->background;
    if (label == background)
        return 0xe8e8e8;
    return COLOURS[(size_t)(label - (background != NO_LABEL && label > background)) %
                   COUNT_OF(COLOURS)];
}

static double x_of(const struct canvas *canvas, int64_t position)
{
    double share = (double)(position - canvas->begin) / (double)(canvas->end - canvas->begin);
    return LEFT + SPAN * fmin(fmax(share, 0), 1);
}

static int64_t column_begin(const struct canvas *canvas, int64_t column)
{
    return canvas->begin + (canvas->end - canvas->begin) * column / canvas->columns;
}

/* Names a row, and returns its top. */
static int add_row(struct canvas *canvas, const char *name, int height)
{
    int top = canvas->y;
    svg_text(canvas->file, LEFT - 10, top + height / 2.0 + 4, "end", 0, name);
    canvas->y += height + GAP;
    return top;
}

static void draw_box(const struct canvas *canvas, double x, int y, double width, int height,
                     uint32_t colour)
{
    fprintf(canvas->file,
            "<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" fill=\"#%06" PRIx32 "\"/>\n", x,
            y, width, height, colour);
}

/* The least and the greatest over some positions, or NaN. */
static struct axis range_of(const struct canvas *canvas, int64_t channel, int64_t begin,
                            int64_t end)
{
    const float *values = canvas->of->record->data;
    struct axis range = {NULL, NAN, NAN};
    for (int64_t at = begin; at < end; at++)
        axis_include(&range, &(double){values[at * canvas->of->schema->columns + channel]}, 1);
    return range;
}

static void draw_trace(struct canvas *canvas, int64_t channel)
{
    const json_t *names = json_object_get(canvas->of->schema->details, "values");
    const char *name = json_string_value(json_array_get(names, (size_t)channel));
    char *title = name ? format_text("%s", name) : format_text("value %" PRId64, channel + 1);
    int bottom = add_row(canvas, title, TRACE) + TRACE;
    free(title);
    struct axis all = range_of(canvas, channel, canvas->begin, canvas->end);
    double scale = all.high > all.low ? TRACE / (all.high - all.low) : 0;
    fputs("<path fill=\"none\" stroke=\"#444\" stroke-width=\".8\" d=\"", canvas->file);
    bool is_joined = false;
    for (int64_t column = 0; column < canvas->columns; column++) {
        int64_t begin = column_begin(canvas, column), end = column_begin(canvas, column + 1);
        struct axis range = range_of(canvas, channel, begin, end);
        if (!isnan(range.low))
            fprintf(canvas->file, "%c%.1f %.0f", is_joined ? 'L' : 'M',
                    (x_of(canvas, begin) + x_of(canvas, end)) / 2,
                    bottom - scale * (range.low - all.low));
        if (range.high > range.low || (!is_joined && !isnan(range.low)))
            fprintf(canvas->file, "V%.0f", bottom - scale * (range.high - all.low));
        is_joined = !isnan(range.low);
    }
    fputs("\"/>\n", canvas->file);
}

static void draw_tokens(struct canvas *canvas)
{
    int bottom = add_row(canvas, "", TOKENS) + TOKENS;
    for (int64_t at = canvas->begin; at < canvas->end; at++)
        svg_text(canvas->file, (x_of(canvas, at) + x_of(canvas, at + 1)) / 2, bottom, "start", -55,
                 canvas->of->record->marks[at]);
}

/* Of segments that share a pixel, only the one that reaches the next is drawn. */
static void draw_strip(struct canvas *canvas, const char *name, const segue_segment *segments,
                       int64_t count, bool has_posteriors)
{
    int top = add_row(canvas, name, STRIP);
    for (const segue_segment *segment = segments; segment < segments + count; segment++) {
        double left = round(x_of(canvas, segment->begin)),
               width = round(x_of(canvas, segment->end)) - left;
        if (width == 0)
            continue;
        /* A white seam divides neighbours that share a label. */
        bool has_seam =
            width > 2 && segment + 1 < segments + count && segment[1].label == segment->label;
        draw_box(canvas, left, top, width - has_seam, STRIP, colour_of(canvas, segment->label));
        if (has_posteriors && width >= 4 * LETTER &&
            segment->label != canvas->of->schema->background) {
            char posterior[32];
            snprintf(posterior, sizeof posterior, "%.2f", segment->posterior);
            svg_text(canvas->file, left + width / 2, top + STRIP - 6, "middle", 0, posterior);
        }
    }
}

/* Fills the area below steps, whose heights are shares of the row's. */
static void draw_steps(const struct canvas *canvas, int top, int height, const double *shares,
                       uint32_t colour)
{
    fprintf(canvas->file, "<path fill=\"#%06" PRIx32 "\" d=\"M%d %d", colour, LEFT, top + height);
    long level = 0;
    for (int64_t column = 0; column < canvas->columns; column++) {
        long next = lround(height * fmin(shares[column], 1));
        if (next != level)
            fprintf(canvas->file, "H%.1fV%ld", x_of(canvas, column_begin(canvas, column)),
                    top + height - next);
        level = next;
    }
    fprintf(canvas->file, "H%dV%dz\"/>\n", LEFT + SPAN, top + height);
}

static const float *marginals_at(const struct canvas *canvas, int64_t position)
{
    return canvas->of->prediction->track.marginals +
           (position - canvas->begin) * canvas->of->model_labels;
}

/* Stacked: each label's area covers the lower part of the one before. */
static void draw_marginals(struct canvas *canvas)
{
    int top = add_row(canvas, "probability", MARGINALS);
    double shares[SPAN];
    for (int64_t column = 0; column < canvas->columns; column++)
        shares[column] = 1;
    for (int32_t label = 0; label < canvas->of->model_labels; label++) {
        draw_steps(canvas, top, MARGINALS, shares, colour_of(canvas, label));
        for (int64_t column = 0; column < canvas->columns; column++) {
            int64_t begin = column_begin(canvas, column), end = column_begin(canvas, column + 1);
            for (int64_t at = begin; at < end; at++)
                shares[column] -= marginals_at(canvas, at)[label] / (double)(end - begin);
        }
    }
}

/* The probability that the predicted label is wrong, at the most doubtful position of a column. */
static void draw_doubt(struct canvas *canvas)
{
    int top = add_row(canvas, "uncertainty", DOUBT);
    double shares[SPAN] = {0};
    const segue_segment *segment = canvas->of->prediction->segments;
    for (int64_t column = 0, at = canvas->begin; column < canvas->columns; column++)
        for (; at < column_begin(canvas, column + 1); at++) {
            while (segment->end <= at)
                segment++;
            shares[column] = fmax(shares[column], 1 - marginals_at(canvas, at)[segment->label]);
        }
    draw_box(canvas, LEFT, top, SPAN, DOUBT, 0xf6f6f6);
    draw_steps(canvas, top, DOUBT, shares, 0x555555);
}

/* Positions count from 1, as in --region. */
static void draw_axis(struct canvas *canvas)
{
    int top = add_row(canvas, "", AXIS - GAP) - GAP;
    int64_t step = 1;
    for (int i = 0; step * MOST_TICKS < canvas->end - canvas->begin; i++)
        step = i % 3 == 1 ? step * 5 / 2 : step * 2;
    for (int64_t at = (canvas->begin / step + 1) * step; at <= canvas->end; at += step) {
        double x = (x_of(canvas, at - 1) + x_of(canvas, at)) / 2;
        char number[32];
        snprintf(number, sizeof number, "%" PRId64, at);
        fprintf(canvas->file, "<path d=\"M%.1f %dv4\" stroke=\"#444\"/>\n", x, top);
        svg_text(canvas->file, fmin(x, WIDTH - LETTER * (double)strlen(number) / 2 - 4), top + 18,
                 "middle", 0, number);
    }
}

/* Returns its number of rows. Without a file it only counts them. */
static int draw_legend(const struct canvas *canvas, FILE *file)
{
    const struct schema *schema = canvas->of->schema;
    int rows = 1, x = LEFT;
    for (int32_t label = 0; label < schema->label_count; label++) {
        int width = 32 + LETTER * (int)strnlen(schema->labels[label], SPAN / LETTER);
        if (x > LEFT && x + width > WIDTH) {
            rows++;
            x = LEFT;
        }
        int y = canvas->y + (rows - 1) * LEGEND_ROW;
        if (file) {
            draw_box(canvas, x, y, 12, 12, colour_of(canvas, label));
            svg_text(file, x + 17, y + 11, "start", 0, schema->labels[label]);
        }
        x += width;
    }
    return rows;
}

void picture_draw(FILE *file, const struct picture *picture)
{
    const struct schema *schema = picture->schema;
    const struct record *record = picture->record;
    const struct prediction *prediction = picture->prediction;
    int64_t begin = prediction->track.begin, end = prediction->track.end;
    struct canvas canvas = {file, picture, begin, end, end - begin < SPAN ? end - begin : SPAN,
                            TOP};
    int traces =
        schema->input == SEGUE_INPUT_VALUES ? (int)fmin((double)schema->columns, MOST_TRACES) : 0;
    bool has_tokens = schema->input == SEGUE_INPUT_TOKENS && end - begin <= MOST_TOKENS;
    bool has_truth = record->truth.count > 0;
    svg_begin(file, WIDTH,
              TOP + traces * (TRACE + GAP) + has_tokens * (TOKENS + GAP) +
                  (1 + has_truth) * (STRIP + GAP) + MARGINALS + DOUBT + 2 * GAP + AXIS +
                  draw_legend(&canvas, NULL) * LEGEND_ROW + GAP);
    char *title = format_text("%s %s, %ss %" PRId64 " to %" PRId64, picture->format->record_noun,
                              record->name, picture->format->position_noun, begin + 1, end);
    svg_text(file, LEFT, TOP - 14, "start", 0, title);
    free(title);
    for (int channel = 0; channel < traces; channel++)
        draw_trace(&canvas, channel);
    if (has_tokens)
        draw_tokens(&canvas);
    if (has_truth)
        draw_strip(&canvas, "truth", record->truth.items, record->truth.count, false);
    draw_strip(&canvas, "prediction", prediction->segments, prediction->count,
               picture->has_posteriors);
    draw_marginals(&canvas);
    draw_doubt(&canvas);
    draw_axis(&canvas);
    draw_legend(&canvas, file);
    fputs("</svg>\n", file);
}
