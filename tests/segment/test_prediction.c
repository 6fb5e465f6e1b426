#include "../allocate.h"
#include "gene_rules.h"
#include "models.h"
#include "paths.h"

#include <string.h>

#define TOLERANCE 3e-4

static void check_record(const network *net, const segue_segmenter_record *record,
                         const prediction *found, const char *name)
{
    lattice all = build_lattice(net, record);
    int64_t *path = allocate(all.count + 1, sizeof *path);
    const double score = best_score(&all, (knowledge){found->segments, found->count, true}, path),
                 best = best_score(&all, (knowledge){0}, NULL);
    cr_assert_float_eq(score, best, TOLERANCE, "%s: the path scores %g, and the best %g", name,
                       score, best);

    double *probabilities = arc_probabilities(&all),
           *marginals = label_marginals(&all, probabilities);
    const segue_segment *segment = found->segments;
    for (const int64_t *from = path; *from < all.count; from++) {
        if (all.sites[from[0]].edge >= all.sites[from[1]].edge)
            continue;
        const double expected = all.stride > 1 && segment->label == SEGUE_GENE_NONE
                                    ? 0
                                    : posterior_of(&all, probabilities, from[0], from[1]);
        cr_expect_float_eq(segment->posterior, expected, TOLERANCE,
                           "%s: label %d from %ld to %ld has %g; expected %g", name, segment->label,
                           segment->begin, segment->end, segment->posterior, expected);
        segment++;
    }
    for (int64_t cell = 0; cell < all.length * all.labels; cell++)
        if (!(fabs(found->marginals[cell] - marginals[cell]) < TOLERANCE))
            cr_assert_fail("%s: label %ld at %ld has %g; expected %g", name, cell % all.labels,
                           cell / all.labels, found->marginals[cell], marginals[cell]);
    free(path);
    free(probabilities);
    free(marginals);
    free_lattice(&all);
}

static void check_predictions(segue_context *context, segue_segmenter_config config, uint64_t seed)
{
    static const int64_t LENGTHS[] = {1, 0, 2, 3, 5, 7, 11, 22, 0, 36, 47, 61, 90};
    segue_segmenter *model = noisy_model(context, config, seed);
    /* So that many a record is one segment, with both ends cut. */
    if (seed % 4 == 2) {
        fill_parameter(model, "tables.junctions", -5);
        fill_parameter(model, "tables.durations", 0);
        fill_parameter(model, "tables.decays", -3);
        fill_parameter(model, "head.bias", 1);
    }
    corpus set = {0};
    uint64_t random = ~seed;
    for (int64_t index = 0; index < COUNT(LENGTHS); index++)
        if (config.input == SEGUE_INPUT_GENES)
            add_messy_dna(&set, LENGTHS[index], &random);
        else
            add_record(&set, config.input, LENGTHS[index], 9, &random);
    /* A wild reading, and a token that training never saw. */
    void *data = (void *)set.records[set.count - 1].data;
    if (config.input == SEGUE_INPUT_VALUES)
        ((float *)data)[40] = -3e38F;
    if (config.input == SEGUE_INPUT_TOKENS)
        ((int32_t *)data)[40] = VOCABULARY - 1;

    network net = read_network(model);
    prediction *found = predict(model, set.records, set.count);
    for (int64_t index = 0; index < set.count; index++) {
        char name[100];
        snprintf(name, sizeof name, "%s, input %d, seed %lu, length %ld", device_id(context),
                 config.input, seed, LENGTHS[index]);
        if (LENGTHS[index] > 0)
            check_record(&net, &set.records[index], &found[index], name);
    }
    free_predictions(found, set.count);
    free_network(&net);
    free_corpus(&set);
    segue_segmenter_destroy(model);
}

DEVICE_TEST(prediction, matches_the_reference)
{
    for (uint64_t seed = 0; seed < 8; seed++) {
        segue_segmenter_config config = small_config(SEGUE_INPUT_VALUES);
        config.whole_ends = seed % 2;
        config.centre = seed / 2 % 2;
        check_predictions(context, config, seed);
    }
}

DEVICE_TEST(slow_prediction, of_every_input_matches_the_reference)
{
    for (uint64_t seed = 0; seed < 12; seed++) {
        segue_segmenter_config config = small_config(seed % 3);
        config.whole_ends = seed / 3 % 2;
        config.durations = seed < 6 ? config.durations : 1;
        check_predictions(context, config, seed);
    }
}

DEVICE_TEST(slow_prediction, of_genes_matches_the_reference)
{
    for (uint64_t seed = 0; seed < 7; seed++) {
        segue_segmenter_config config = small_config(SEGUE_INPUT_GENES);
        config.centre = seed == 1;
        check_predictions(context, config, seed);
    }
}

/* The binding holds 64 positions, so the record is cut into pieces. */
LIMITED_DEVICE_TEST(checked, prediction, FLOOR_LIMITS, .binding_bytes = 16384)
{
    segue_segmenter *model = noisy_model(context, small_config(SEGUE_INPUT_VALUES), 1);
    network net = read_network(model);
    corpus set = {0};
    prediction *found =
        predict(model, add_record(&set, SEGUE_INPUT_VALUES, 70, 9, &(uint64_t){1}), 1);
    check_record(&net, set.records, found, device_id(context));
    free_predictions(found, 1);
    free_corpus(&set);
    free_network(&net);
    segue_segmenter_destroy(model);
}

FIRST_DEVICE_TEST(slow_prediction, of_genes_obeys_the_rules)
{
    int64_t seen[SEGUE_GENE_LABELS][3] = {{0}};
    for (uint64_t seed = 0; seed < 6; seed++) {
        segue_segmenter *model = noisy_model(context, small_config(SEGUE_INPUT_GENES), seed);
        corpus set = {0};
        uint64_t random = seed;
        while (set.count < 24)
            add_messy_dna(&set, random_between(&random, 1, set.count % 4 ? 40 : 600), &random);
        prediction *found = predict(model, set.records, set.count);
        for (int64_t index = 0; index < set.count; index++) {
            const prediction *own = &found[index];
            const char *fault = broken_rule(&set.records[index], own->segments, own->count, 7);
            cr_expect_null(fault, "seed %lu, record %ld: %s", seed, index, fault);
            for (int64_t part = 0; part < own->count; part++)
                seen[own->segments[part].label][own->segments[part].phase]++;
        }
        free_predictions(found, set.count);
        free_corpus(&set);
        segue_segmenter_destroy(model);
    }
    for (int label = 0; label < SEGUE_GENE_LABELS; label++)
        for (int phase = 0; phase < 3; phase++)
            cr_expect(label % 2 || phase == 0 ? seen[label][phase] > 10 : seen[label][phase] == 0,
                      "label %d had phase %d %ld times", label, phase, seen[label][phase]);
}

DEVICE_TEST(prediction, never_has_a_transition_that_training_lacks)
{
    corpus set = {0};
    uint64_t random = 1;
    add_record(&set, SEGUE_INPUT_VALUES, 900, 6, &random);
    segue_segmenter *model = new_model(context, small_config(SEGUE_INPUT_VALUES), &set);
    fill_parameter(model, "tables.junctions", 50);
    prediction *found = predict(model, set.records, 1);
    cr_expect_eq(found->count, 900);
    for (int64_t index = 1; index < found->count; index++)
        cr_assert_neq(found->segments[index - 1].label == 0, found->segments[index].label == 0);
    free_predictions(found, 1);
    free_corpus(&set);
    segue_segmenter_destroy(model);
}

typedef struct listener {
    int64_t received, wanted;
    double posteriors;
} listener;

static bool listen_until(void *user, int64_t record, const segue_segment *segments, int64_t count)
{
    listener *own = user;
    cr_expect_eq(record, own->received);
    for (int64_t index = 0; index < count; index++)
        own->posteriors += segments[index].posterior;
    return ++own->received < own->wanted;
}

DEVICE_TEST(prediction, gives_only_what_is_asked_for)
{
    segue_segmenter *model = noisy_model(context, small_config(SEGUE_INPUT_VALUES), 1);
    corpus set = {0};
    uint64_t random = 1;
    while (set.count < 5)
        add_record(&set, SEGUE_INPUT_VALUES, set.count % 2 ? 30 : 0, 6, &random);
    for (int64_t wanted = 1; wanted <= set.count; wanted++) {
        listener own = {.wanted = wanted};
        OK(segue_segmenter_predict(
            model, set.records, set.count,
            &(segue_segmenter_prediction_params){true, NULL, listen_until, &own}));
        cr_expect(own.received == wanted && own.posteriors == 0);
    }
    OK(segue_segmenter_predict(model, NULL, 0, &(segue_segmenter_prediction_params){0}));

    float part[7][LABELS];
    const segue_marginals_request requests[5] = {[3] = {11, 18, part[0]}};
    OK(segue_segmenter_predict(model, set.records, set.count,
                               &(segue_segmenter_prediction_params){.requests = requests}));
    prediction *found = predict(model, set.records, set.count);
    cr_expect_arr_eq(part, &found[3].marginals[requests[3].begin * LABELS], sizeof part);
    free_predictions(found, set.count);
    free_corpus(&set);
    segue_segmenter_destroy(model);
}
