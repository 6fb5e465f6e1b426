#include "order_view.h"

#include "plot.h"

#include <inttypes.h>

/* In pixels. */
enum { MARGIN = 10, CHARACTER = 9, LEAST_BOX = 26, BOX_HEIGHT = 24, ROW = 52, LEGEND_WIDTH = 560 };
enum { FIXED_COLOUR = 0xc8c8c8 };

static int count_characters(const char *text)
{
    int count = 0;
    for (; *text; text++)
        count += (*text & 0xC0) != 0x80;
    return count;
}

static int count_steps(const segue_insertion_sample *sample)
{
    int steps = 0;
    for (int64_t i = 0; i < sample->tokens.length; i++)
        steps += sample->steps[i] > 0;
    return steps;
}

void print_order(const struct vocabulary *vocabulary, const segue_insertion_sample *sample)
{
    int steps = count_steps(sample), between = count_characters(token_separator(vocabulary));
    for (int step = steps == sample->tokens.length; step <= steps; step++) {
        printf("%5d", step);
        int blanks = 2;
        for (int64_t i = 0; i < sample->tokens.length; i++) {
            const char *name = token_name(vocabulary, sample->tokens.ids[i]);
            if (sample->steps[i] <= step) {
                printf("%*s%s", blanks, "", name);
                blanks = between;
            } else {
                blanks += count_characters(name) + between;
            }
        }
        putchar('\n');
    }
    printf("%5s\n", sample->reached_limit ? "limit" : "stop");
}

static int box_width(const char *name)
{
    int width = CHARACTER * (count_characters(name) + 1);
    return width > LEAST_BOX ? width : LEAST_BOX;
}

static void draw_sample(FILE *file, const struct vocabulary *vocabulary,
                        const segue_insertion_sample *sample, int top)
{
    int left = MARGIN, steps = count_steps(sample);
    for (int64_t i = 0; i < sample->tokens.length; i++) {
        const char *name = token_name(vocabulary, sample->tokens.ids[i]);
        int width = box_width(name), step = sample->steps[i];
        /* The darkest colours would hide the text. */
        uint32_t colour = step ? diverging_colour(1.2 * (step - 0.5) / steps - 0.6) : FIXED_COLOUR;
        fprintf(file,
                "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"#%06" PRIx32
                "\" stroke=\"#888\"/>\n",
                left, top, width, BOX_HEIGHT, colour);
        svg_text(file, left + width / 2.0, top + 17, "middle", 0, name);
        char number[16];
        snprintf(number, sizeof number, "%d", step);
        if (step)
            svg_text(file, left + width / 2.0, top + BOX_HEIGHT + 15, "middle", 0, number);
        left += width;
    }
    if (sample->reached_limit)
        svg_text(file, left + 4, top + 17, "start", 0, "\xE2\x80\xA6");
}

void draw_orders(FILE *file, const struct vocabulary *vocabulary,
                 const segue_insertion_sample *samples, int64_t count)
{
    int widest = LEGEND_WIDTH;
    for (int64_t row = 0; row < count; row++) {
        int width = LEAST_BOX;
        for (int64_t i = 0; i < samples[row].tokens.length; i++)
            width += box_width(token_name(vocabulary, samples[row].tokens.ids[i]));
        widest = width > widest ? width : widest;
    }
    svg_begin(file, widest + 2 * MARGIN, (int)(count + 1) * ROW);
    svg_text(file, MARGIN, ROW / 2.0, "start", 0,
             "The step that inserted each token: blue is early, red late, and grey fixed.");
    for (int64_t row = 0; row < count; row++)
        draw_sample(file, vocabulary, &samples[row], (int)(row + 1) * ROW - MARGIN);
    fputs("</svg>\n", file);
}
