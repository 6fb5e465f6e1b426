/* Preisach attention in graphs, against the area of the relays that are on. */
#include "arrays.h"
#include "graphs.h"

#include <math.h>
#include <segue/pal_layers.h>

enum { LEVELS = 5, CELLS = LEVELS * LEVELS, HEADS = 2, DIRECTIONS = 3, LAYER_WIDTH = 4 };

struct head {
    double edges[LEVELS + 1];
    const double *measure;
};

static struct head make_head(const double *all_logits, const double *measures, int index)
{
    const double *logits = all_logits + index * LEVELS;
    struct head head = {{-3}, measures + index * CELLS};
    double total = 0;
    for (int i = 0; i < LEVELS; i++)
        total += exp(logits[i]);
    for (int i = 0; i < LEVELS; i++)
        head.edges[i + 1] = head.edges[i] + 6 * (1.0 / LEVELS + 15 * exp(logits[i]) / total) / 16;
    return head;
}

/* How far `x` is through a level, from 0 to 1. */
static double share_below(const struct head *head, int level, double x)
{
    const double *edge = head->edges + level;
    return x <= edge[0] ? 0 : x >= edge[1] ? 1 : (x - edge[0]) / (edge[1] - edge[0]);
}

/* Of the relays whose thresholds are below these. */
static double mass_below(const struct head *head, double alpha, double beta)
{
    double mass = 0;
    for (int i = 0; i < LEVELS; i++) {
        double a = share_below(head, i, alpha), b = fmin(a, share_below(head, i, beta));
        mass += head->measure[i * LEVELS + i] * (2 * a - b) * b;
        for (int j = 0; j < i; j++)
            mass += head->measure[i * LEVELS + j] * a * share_below(head, j, beta);
    }
    return mass;
}

/* A relay is on if some sample reached its alpha, and none since has fallen to its beta. */
static double last_output(const struct head *head, const double *signal, int length)
{
    double mass = 0, highest = -INFINITY, lowest = INFINITY;
    for (int t = length - 1; t >= 0; t--) {
        lowest = fmin(lowest, signal[t]);
        if (signal[t] > highest) {
            mass += mass_below(head, signal[t], lowest) - mass_below(head, highest, lowest);
            highest = signal[t];
        }
    }
    return mass;
}

enum { SIGNAL, GAPS, MEASURE, PREFIX, IN = PREFIX, OUT };

static segue_value *build_scan(const struct network *at)
{
    segue_nn_pal_params params = {.edges = segue_nn_pal_edges(at->graph, at->inputs[GAPS]),
                                  .measure = at->inputs[MEASURE],
                                  .sequences = network_sequences(at),
                                  .prefix = at->inputs[PREFIX],
                                  .prefix_sequences = network_sequences(at)};
    return segue_nn_pal(at->graph, at->inputs[SIGNAL], &params);
}

static double scan(double *const *inputs, int row, int column)
{
    double signal[2 * ROWS];
    int length = 0;
    for (int other = sequence_begin(row); other < sequence_end(row); other++)
        signal[length++] = inputs[PREFIX][other * HEADS + column];
    for (int other = sequence_begin(row); other <= row; other++)
        signal[length++] = inputs[SIGNAL][other * HEADS + column];
    struct head head = make_head(inputs[GAPS], inputs[MEASURE], column);
    return last_output(&head, signal, length);
}

static segue_value *build_layer(const struct network *at)
{
    segue_pal_layer_params params = {
        .pal = {.heads = 1, .levels = LEVELS, .directions = DIRECTIONS},
        .sequences = network_sequences(at),
        .out.no_bias = true};
    return segue_layer_pal(at->graph, "pal", at->inputs[SIGNAL], &params);
}

static double layer(double *const *inputs, int row, int column)
{
    double sum = 0;
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        double x = cos(M_PI * direction / DIRECTIONS), y = sin(M_PI * direction / DIRECTIONS);
        double signal[ROWS] = {0};
        int first = sequence_begin(row), length = row + 1 - first;
        for (int t = 0; t < length; t++)
            for (int i = 0; i < LAYER_WIDTH; i++)
                signal[t] += inputs[SIGNAL][(first + t) * LAYER_WIDTH + i] *
                             (x * inputs[IN][2 * i] + y * inputs[IN][2 * i + 1]);
        struct head head = make_head(inputs[GAPS], inputs[MEASURE], direction);
        sum += last_output(&head, signal, length) *
               (x * inputs[OUT][column] + y * inputs[OUT][LAYER_WIDTH + column]);
    }
    return sum;
}

void add_pal_layer_checks(struct check_list *list)
{
    static const struct operation OPERATIONS[] = {
        {"scan with a prefix",
         build_scan,
         scan,
         {INPUT(1, ROWS, HEADS), INPUT(0.5, HEADS, LEVELS), INPUT(0.3, HEADS, LEVELS, LEVELS),
          INPUT(1.5, ROWS, HEADS)}},
        {"vPAL",
         build_layer,
         layer,
         {INPUT(1, ROWS, LAYER_WIDTH), PARAMETER("pal.gaps", 0.5, DIRECTIONS, LEVELS),
          PARAMETER("pal.measure", 0.3, DIRECTIONS, LEVELS, LEVELS),
          PARAMETER("pal.in.weight", 0.5, LAYER_WIDTH, 2),
          PARAMETER("pal.out.weight", 0.7, 2, LAYER_WIDTH)}},
    };
    for (size_t i = 0; i < COUNT_OF(OPERATIONS); i++)
        add_check(list,
                  (struct check){"pal layers", OPERATIONS[i].name, check_in_fp32, &OPERATIONS[i]});
}
