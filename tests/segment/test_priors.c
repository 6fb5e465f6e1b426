/* What a new model takes from its records. */
#include "models.h"
#include "network.h"

static double chance_of_length(const network *net, int label, int64_t length)
{
    const int64_t rows = net->config.durations, beyond = length > rows ? length - rows : 0;
    return exp(
        find_parameter(net, "prior.durations")->values[(length - beyond - 1) * LABELS + label] -
        (double)beyond * exp(find_parameter(net, "prior.decays")->values[label]));
}

/* The lengths are uniform from 3 to 50. */
DEVICE_TEST(priors, durations_follow_the_lengths)
{
    corpus set = {0};
    add_record(&set, SEGUE_INPUT_VALUES, 60000, 50, &(uint64_t){1});
    static const int64_t DURATIONS[] = {0, 1, 10};
    for (int64_t index = 0; index < COUNT(DURATIONS); index++) {
        segue_segmenter_config config = small_config(SEGUE_INPUT_VALUES);
        config.durations = DURATIONS[index];
        segue_segmenter *model = new_model(context, config, &set);
        network net = read_network(model);
        const int64_t rows = net.config.durations;
        cr_expect(config.durations ? rows == config.durations : rows >= 50 && rows <= 64);
        for (int label = 0; label < LABELS; label++) {
            double total = 0, mean = 0;
            for (int64_t length = 1; length < 3000; length++) {
                total += chance_of_length(&net, label, length);
                mean += chance_of_length(&net, label, length) * (double)length;
            }
            cr_expect(fabs(total - 1) < 1e-4 && fabs(mean - 26.5) < 2, "K %ld: sum %g, mean %g",
                      rows, total, mean);
        }
        free_network(&net);
        segue_segmenter_destroy(model);
    }
    free_corpus(&set);
}

DEVICE_TEST(priors, scale_values_and_allow_what_may_have_met)
{
    const float values[][COLUMNS] = {{1, 7}, {NAN, 7}, {5, 7},  {1, NAN},
                                     {5, 7}, {NAN, 7}, {NAN, 7}};
    /* Two of one label around a gap may be one segment. */
    const segue_segment segments[] = {{0, 1, .label = 0},
                                      {1, 2, .label = 1},
                                      {2, 3, .label = 1},
                                      {4, 5, .label = 2},
                                      {6, 7, .label = 2}};
    const corpus set = {{{COUNT(values), values, segments, COUNT(segments)}}, 1};
    segue_segmenter *model = new_model(context, small_config(SEGUE_INPUT_VALUES), &set);
    network net = read_network(model);
    const double scaling[] = {3, 7, 0.5, 0}, chances[] = {0, 1, 0, 0, 0.5, 0.5, 0, 0, 0};
    for (int64_t cell = 0; cell < COUNT(scaling); cell++)
        cr_expect_float_eq(find_parameter(&net, "prior.scaling")->values[cell], scaling[cell],
                           1e-6);
    for (int64_t cell = 0; cell < COUNT(chances); cell++)
        cr_expect_float_eq(exp(find_parameter(&net, "prior.junctions")->values[cell]),
                           chances[cell], 1e-6 * chances[cell]);
    free_network(&net);
    segue_segmenter_destroy(model);
}
