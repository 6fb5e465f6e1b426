/* The random operations of graphs, by how often their results come up. */
#include "arrays.h"
#include "device.h"
#include "graphs.h"
#include "random.h"

#include <math.h>
#include <stdlib.h>

enum { DRAWS = ROWS * WIDTH, CHOICES = 5 };

/* Runs the graph, and destroys it. */
static double *run_once(const struct network *network, segue_value *value)
{
    segue_tensor *tensor = network_output(network, value);
    check(network->trial->context, segue_graph_run(network->graph));
    network_destroy(network);
    return download_numbers(network->trial, tensor);
}

/* Frees the numbers. */
static void compare_distribution(struct trial *trial, double *numbers,
                                 double (*share_below)(double))
{
    for (int step = 0; step < 5; step++) {
        double bound = step - 2;
        int64_t count = 0;
        for (int i = 0; i < DRAWS; i++)
            count += numbers[i] < bound;
        compare_frequency(trial, "counts below", step, count, DRAWS, share_below(bound));
    }
    free(numbers);
}

static double normal_below(double x)
{
    return erfc(-x * M_SQRT1_2) / 2;
}

static void check_initial(struct trial *trial)
{
    struct network network = network_create(trial, (segue_graph_params){0});
    segue_value *drawn = segue_graph_parameter(network.graph, "drawn", SEGUE_SHAPE(ROWS, WIDTH),
                                               (segue_initial){.deviation = 1});
    compare_distribution(trial, run_once(&network, drawn), normal_below);
}

static segue_value *add_keys(const struct network *network, int64_t rows)
{
    int32_t *words = allocate(2 * rows, sizeof *words);
    for (int64_t i = 0; i < 2 * rows; i++)
        words[i] = random_below(&network->trial->seed, INT32_MAX);
    segue_value *keys = network_integers(network, SEGUE_SHAPE(rows, 2), words);
    free(words);
    return keys;
}

static double gumbel_below(double x)
{
    return exp(-exp(-x));
}

static void check_gumbel(struct trial *trial)
{
    struct network network = network_create(trial, (segue_graph_params){0});
    segue_value *noise = segue_nn_gumbel(network.graph, add_keys(&network, ROWS), WIDTH);
    compare_distribution(trial, run_once(&network, noise), gumbel_below);
}

/* Choice c has the weight c + 1. */
static void check_sample(struct trial *trial)
{
    float *logits = allocate(DRAWS * CHOICES, sizeof *logits);
    for (int i = 0; i < DRAWS * CHOICES; i++)
        logits[i] = logf((float)(i % CHOICES + 1));
    struct network network = network_create(trial, (segue_graph_params){0});
    segue_value *given =
        segue_graph_input(network.graph, new_tensor(trial->context, SEGUE_FLOAT32,
                                                    SEGUE_SHAPE(DRAWS, CHOICES), logits));
    double *chosen =
        run_once(&network, segue_nn_sample(network.graph, given, add_keys(&network, DRAWS), NULL));
    for (int choice = 0; choice < CHOICES; choice++) {
        int64_t count = 0;
        for (int i = 0; i < DRAWS; i++)
            count += chosen[i] == choice;
        compare_frequency(trial, "counts", choice, count, DRAWS,
                          2.0 * (choice + 1) / (CHOICES * (CHOICES + 1)));
    }
    free(chosen);
    free(logits);
}

/* Two runs must drop independently. */
static void check_dropout(struct trial *trial)
{
    const float rate = 0.25f;
    struct network network = network_create(trial, (segue_graph_params){.training = true});
    double *x, *runs[2];
    segue_tensor *input = draw_tensor(trial, SEGUE_SHAPE(ROWS, WIDTH), 1, &x);
    segue_tensor *output = network_output(
        &network,
        segue_nn_dropout(network.graph, segue_graph_input(network.graph, input), rate, NULL));
    for (int run = 0; run < 2; run++) {
        check(trial->context, segue_graph_run(network.graph));
        runs[run] = download_numbers(trial, output);
    }
    int64_t once = 0, twice = 0;
    for (int i = 0; i < DRAWS; i++) {
        once += runs[0][i] == 0;
        twice += runs[0][i] == 0 && runs[1][i] == 0;
        if (runs[0][i] != 0)
            compare_number(trial, "result", i, runs[0][i], x[i] / (1 - rate), 1e-5);
    }
    compare_frequency(trial, "dropped", 0, once, DRAWS, rate);
    compare_frequency(trial, "dropped twice", 0, twice, DRAWS, rate * rate);
    free(runs[0]);
    free(runs[1]);
    free(x);
    network_destroy(&network);
}

void add_draw_checks(struct check_list *list)
{
    add_check(list, (struct check){"nn, random", "initial weights", check_initial, NULL});
    add_check(list, (struct check){"nn, random", "gumbel", check_gumbel, NULL});
    add_check(list, (struct check){"nn, random", "sample", check_sample, NULL});
    add_check(list, (struct check){"nn, random", "dropout", check_dropout, NULL});
}
