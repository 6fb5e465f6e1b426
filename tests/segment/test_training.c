#include "../io/files.h"
#include "gene_rules.h"
#include "models.h"
#include "network.h"

#include <stdio.h>
#include <string.h>

TestSuite(training, .init = make_folder, .fini = remove_folder);

static segue_segmenter_training_params for_steps(int64_t steps, int64_t batch)
{
    return (segue_segmenter_training_params){{.steps = steps, .learning_rate = 0.02},
                                             .batch = batch};
}

static void check_learning(segue_context *context, segue_segmenter_config config)
{
    corpus seen = {0}, unseen = {0};
    uint64_t random = 1;
    while (seen.count < 30)
        blur_labels(add_record(&seen, config.input, 100, 20, &random), 0.1, &random);
    add_record(&unseen, config.input, 1000, 20, &random);
    /* One segment of a hundred times K. */
    segue_segmenter_record *plain = add_record(&unseen, config.input, 400, 1000000, &(uint64_t){2});
    cr_assert_eq(plain->segment_count, 1);

    segue_segmenter *model = new_model(context, config, &seen);
    const double before = accuracy_of(model, &unseen);
    train(model, &seen, for_steps(40, 450));
    const double after = accuracy_of(model, &unseen);
    cr_expect(before < 0.75 && after > 0.88, "input %d, encoder %d: from %g to %g", config.input,
              config.encoder, before, after);
    free_corpus(&seen);
    free_corpus(&unseen);
    segue_segmenter_destroy(model);
}

FIRST_DEVICE_TEST(slow_training, teaches_each_encoder_and_each_input)
{
    segue_segmenter_config config = small_config(SEGUE_INPUT_VALUES);
    for (; config.encoder <= SEGUE_ENCODER_PAL; config.encoder++)
        check_learning(context, config);
    check_learning(context, small_config(SEGUE_INPUT_TOKENS));
    check_learning(context, small_config(SEGUE_INPUT_DNA));
}

static double share_found(const segue_segmenter_record *genome, const prediction *found)
{
    double hits = 0;
    for (int64_t truth = 0; truth < genome->segment_count; truth++)
        for (int64_t guess = 0; guess < found->count; guess++) {
            const segue_segment *a = &genome->segments[truth], *b = &found->segments[guess];
            hits += a->begin == b->begin && a->end == b->end && a->label == b->label;
        }
    return hits / (double)genome->segment_count;
}

/* The segments are up to ten times K. */
FIRST_DEVICE_TEST(slow_training, on_one_strand_finds_genes_on_both)
{
    corpus seen = {0}, unseen = {0};
    uint64_t random = 1;
    while (seen.count < 60) {
        corpus drawn = {0};
        const segue_segmenter_record *genome = add_random_genes(&drawn, 1, &random);
        const bool on_plus = genome->segments[1].label == SEGUE_GENE_CODING_PLUS;
        add_mirror(&seen, on_plus ? add_mirror(&drawn, genome) : genome);
        free_corpus(&drawn);
    }
    add_mirror(&unseen, add_random_genes(&unseen, 8, &random));
    segue_segmenter *model = new_model(context, small_config(SEGUE_INPUT_GENES), &seen);
    train(model, &seen, for_steps(20, 600));
    prediction *found = predict(model, unseen.records, unseen.count);
    for (int64_t index = 0; index < unseen.count; index++) {
        const double share = share_found(&unseen.records[index], &found[index]);
        cr_expect_gt(share, 0.8, "%g of the segments were found", share);
    }
    free_predictions(found, unseen.count);
    free_corpus(&seen);
    free_corpus(&unseen);
    segue_segmenter_destroy(model);
}

static void expect_genes(segue_context *context, const corpus *set, int64_t genes, int64_t left_out)
{
    segue_segmenter *model = new_model(context, small_config(SEGUE_INPUT_GENES), set);
    segue_segmenter_trainer *trainer;
    OK(segue_segmenter_trainer_create(model, set->records, set->count, NULL, &trainer));
    const segue_segmenter_training_info *info = segue_segmenter_trainer_describe(trainer);
    cr_expect(info->genes == genes && info->genes_left_out == left_out, "%ld of %ld are left out",
              info->genes_left_out, info->genes);
    segue_segmenter_trainer_destroy(trainer);
    segue_segmenter_destroy(model);
}

/* Every codon, split at each place, on each strand, at offsets that take turns. */
static corpus split_codons(void)
{
    corpus set = {0};
    for (int codon = 0; codon < 64; codon++) {
        const char letters[] = {"ACGT"[codon / 16], "ACGT"[codon / 4 % 4], "ACGT"[codon % 4], '\0'};
        segue_segmenter_record *genome = add_genome(&set, 250);
        for (int index = 0; index < 6; index++) {
            char gene[40];
            snprintf(gene, sizeof gene, "ATG%.*sg%cccccaag%sCCCTGA", index / 2, letters,
                     codon % 5 ? 't' : 'c', letters + index / 2);
            add_spacer(genome, &"CCCCCCCCCCC"[(codon + index) % 3]);
            add_gene(genome, gene, index % 2);
        }
        add_spacer(genome, "CCCCCCCCC");
    }
    return set;
}

DEVICE_TEST(training, leaves_out_just_the_genes_that_break_a_rule)
{
    corpus set = split_codons();
    expect_genes(context, &set, INT64_C(64) * 6, INT64_C(3) * 6);
    free_corpus(&set);

    static const char *const BROKEN[] = {
        "CTGCCCTAA",          "ATGCCCTAC",          "ATGCCTAA",        "ATGTGACCCTAA",
        "ATGatcccccagCCCTAA", "ATGgtcccccacCCCTAA", "ATGgtccagCCCTAA", "ATgtcccccagGCCCTAA",
        "ATGgtcccccagTAA",    "ATGCCCTgtcccccagAA", "gtcccccagCCCTAA", "ATGCCCgtcccccag"};
    segue_segmenter_record *genome = add_genome(&set, 1000);
    for (int64_t index = 0; index < 2 * COUNT(BROKEN); index++) {
        add_spacer(genome, "CCCCCCCCCC");
        add_gene(genome, BROKEN[index / 2], index % 2);
    }
    /* The second and third are too close to each other, and the last to the end. */
    for (int index = 0; index < 5; index++) {
        add_spacer(genome, &"CCCCCCCCC"[index == 2]);
        add_gene(genome, "ATGTAA", index % 2);
    }
    expect_genes(context, &set, 2 * COUNT(BROKEN) + 5, 2 * COUNT(BROKEN) + 3);
    free_corpus(&set);
}

/* A target with no path has an infinite loss, which ends the training. */
static void expect_finite_loss(segue_context *context, segue_segmenter_config config, corpus *set,
                               int64_t steps)
{
    segue_segmenter *model = new_model(context, config, set);
    const float loss = train(model, set, for_steps(steps, 2400)).smooth_loss;
    cr_expect(loss > 0 && loss < 1000, "the loss is %g", loss);
    segue_segmenter_destroy(model);
    free_corpus(set);
}

FIRST_DEVICE_TEST(slow_training, any_annotation_of_genes_has_a_path)
{
    corpus set = split_codons();
    expect_finite_loss(context, small_config(SEGUE_INPUT_GENES), &set, 4);
    uint64_t random = 1;
    segue_segmenter_record *genome = add_random_genes(&set, 60, &random);
    for (int64_t position = 0; position < genome->length; position++)
        if (random_chance(&random, 0.01))
            ((char *)genome->data)[position] = "ACGTN"[random_bits(&random) % 5];
    blur_labels(genome, 0.05, &random);
    for (int64_t index = 0; index < genome->segment_count; index += 23)
        ((segue_segment *)genome->segments)[index].label = (int32_t)random_between(&random, 0, 4);
    expect_finite_loss(context, small_config(SEGUE_INPUT_GENES), &set, 4);

    /* Windows begin inside these genes, in every frame. */
    char gene[3001] = "ATG";
    memset(gene + 3, 'C', sizeof gene - 7);
    memcpy(gene + sizeof gene - 4, "TAA", 4);
    genome = add_genome(&set, 3 * (int64_t)sizeof gene);
    for (int on_minus = 0; on_minus < 2; on_minus++) {
        add_spacer(genome, "CCCCCCCCCC");
        add_gene(genome, gene, on_minus);
    }
    add_spacer(genome, "CCCCCCCCCC");
    expect_finite_loss(context, small_config(SEGUE_INPUT_GENES), &set, 4);
}

FIRST_DEVICE_TEST(slow_training, any_labelling_has_a_path)
{
    for (uint64_t seed = 0; seed < 6; seed++) {
        segue_segmenter_config config = small_config(SEGUE_INPUT_VALUES);
        config.whole_ends = seed % 2;
        config.durations = seed < 4 ? config.durations : 1;
        corpus set = {0};
        uint64_t random = seed;
        /* Few segments leave most transitions forbidden. */
        for (int64_t length = 0; length < 2000; length = 3 * length + 1)
            blur_labels(add_record(&set, config.input, length, seed / 2 == 1 ? 900 : 5, &random),
                        0.3, &random);
        expect_finite_loss(context, config, &set, 4);
    }
}

static bool stop_at_once(void *user, const segue_training_progress *progress)
{
    *(int64_t *)user = progress->step;
    return false;
}

/* Returns the weights that a new model and trainer have after the loop. */
static network run_loop(segue_context *context, const corpus *set, segue_training_loop loop,
                        int64_t expected_step)
{
    segue_segmenter *model = new_model(context, small_config(SEGUE_INPUT_VALUES), set);
    const segue_segmenter_training_params params = for_steps(6, 100);
    segue_segmenter_trainer *trainer;
    segue_training_progress progress;
    OK(segue_segmenter_trainer_create(model, set->records, set->count, &params, &trainer));
    OK(segue_segmenter_train(trainer, &loop, &progress));
    cr_expect_eq(progress.step, expected_step);
    const network net = read_network(model);
    segue_segmenter_trainer_destroy(trainer);
    segue_segmenter_destroy(model);
    return net;
}

DEVICE_TEST(training, resumes_exactly_and_only_with_the_same_records)
{
    corpus set = {0};
    uint64_t random = 1;
    while (set.count < 9)
        add_record(&set, SEGUE_INPUT_VALUES, 40, 9, &random);
    const path file = path_of(device_id(context));
    int64_t reported = -1;
    network nets[] = {
        run_loop(context, &set, (segue_training_loop){0}, 6),
        run_loop(context, &set, (segue_training_loop){.until = 2, .checkpoint = file.text}, 2),
        run_loop(context, &set,
                 (segue_training_loop){.report = stop_at_once, &reported, .checkpoint = file.text},
                 2),
        run_loop(context, &set, (segue_training_loop){.checkpoint = file.text}, 6)};
    cr_expect_eq(reported, 2);
    for (size_t index = 0; index < nets[0].count; index++) {
        const parameter *own = &nets[0].parameters[index];
        const size_t bytes = own->count * sizeof *own->values;
        cr_expect_arr_eq(own->values, nets[3].parameters[index].values, bytes, "%s", own->name);
        cr_expect_eq(memcmp(own->values, nets[1].parameters[index].values, bytes) == 0,
                     strstr(own->name, "prior.") != NULL, "%s", own->name);
    }
    for (int64_t index = 0; index < COUNT(nets); index++)
        free_network(&nets[index]);

    segue_segmenter *model = new_model(context, small_config(SEGUE_INPUT_VALUES), &set);
    ((float *)set.records[4].data)[9] = 1;
    const segue_segmenter_training_params params = for_steps(6, 100);
    segue_segmenter_trainer *trainer;
    OK(segue_segmenter_trainer_create(model, set.records, set.count, &params, &trainer));
    FAILS(segue_segmenter_train(trainer, &(segue_training_loop){.checkpoint = file.text}, NULL),
          SEGUE_BAD_FILE, "segmenter.data");
    segue_segmenter_trainer_destroy(trainer);
    segue_segmenter_destroy(model);
    free_corpus(&set);
}
