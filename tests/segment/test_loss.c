#include "../allocate.h"
#include "../nn/harness.h"
#include "models.h"
#include "paths.h"
#include "src/segment/batch.h"
#include "src/segment/defaults.h"

#include <string.h>

enum { COPIES = 2 };

/* Along a random direction. */
static void check_gradient(const network *net, const parameter *own,
                           const segue_segmenter_record *record, const float *gradient)
{
    const double step = 1e-5;
    double slope = 0, size = 0, losses[2];
    for (int side = 0; side < 3; side++) {
        uint64_t random = 1;
        for (size_t cell = 0; cell < own->count; cell++) {
            const double direction = random_normal(&random);
            own->values[cell] += (side == 1 ? -2 : 1) * step * direction;
            slope += side ? 0 : direction * gradient[cell];
            size += side ? 0 : (double)gradient[cell] * gradient[cell];
        }
        if (side < 2)
            losses[side] = COPIES * reference_loss(net, record);
    }
    const double expected = (losses[0] - losses[1]) / (2 * step);
    cr_expect_float_eq(slope, expected, 1e-4 + 1e-3 * sqrt(size), "%s: %g; expected %g", own->name,
                       slope, expected);
}

/* The batch is filled with copies of the record, and then the noise is taken out of them. */
static void check_loss(segue_context *context, segue_segmenter_config config,
                       const segue_segmenter_record *record, bool with_gradient)
{
    segue_segmenter *model = noisy_model(context, config, record->length);
    const segment_stretch stretch = stretch_of(model, record, 0, record->length);
    segment_targets targets;
    segment_batch batch;
    OK(segue_segment_find_targets(&model->config, &model->grammar, record, 1, &targets,
                                  model->error));
    OK(segue_segment_create_batch(model, &targets, COPIES * (stretch.end - stretch.begin), &batch));
    OK(segue_segment_fill_batch(&batch, 1, 0));
    for (int copy = 0; copy < COPIES; copy++)
        segue_segment_add_stretch(&batch.rows, stretch, (segment_noise){0});
    OK(segue_segment_send_rows(&batch.rows));

    network net = read_network(model);
    segue_graph *graph = make_graph(context, (segue_graph_params){.weights = model->weights});
    segue_value *loss = segue_segment_loss(graph, &batch, 0);
    OK(segue_graph_differentiate(graph, loss, NULL));
    segue_tensor *gradients[MOST_PARAMETERS] = {0};
    for (size_t index = 0; index < net.count && with_gradient; index++) {
        const parameter *own = &net.parameters[index];
        if (strstr(own->name, PRIOR))
            continue;
        gradients[index] = floats(context, own->shape, NULL);
        OK(segue_graph_output_gradient(
            graph, segue_graph_parameter(graph, own->name, own->shape, (segue_initial){0}),
            gradients[index]));
    }
    float *found = read_floats(context, evaluate(context, graph, loss));
    const double expected = COPIES * reference_loss(&net, record);
    cr_expect_float_eq(*found, expected, 1e-4 * (1 + expected),
                       "input %d, length %ld: %g; expected %g", config.input, record->length,
                       *found, expected);
    for (size_t index = 0; index < net.count; index++)
        if (gradients[index]) {
            float *gradient = read_floats(context, gradients[index]);
            check_gradient(&net, &net.parameters[index], record, gradient);
            free(gradient);
        }
    free(found);
    free_network(&net);
    segue_segment_destroy_batch(&batch);
    segue_segment_free_targets(&targets);
    segue_segmenter_destroy(model);
}

static void check_plain_loss(segue_context *context, segue_segmenter_config config, uint64_t seed)
{
    corpus set = {0};
    segue_segmenter_record *record = add_record(&set, config.input, 40, 9, &seed);
    blur_labels(record, 0.25, &seed);
    check_loss(context, config, record, true);
    free_corpus(&set);
}

DEVICE_TEST(loss, and_its_gradient_match_the_reference)
{
    for (uint64_t seed = 0; seed < 4; seed++) {
        segue_segmenter_config config = small_config(SEGUE_INPUT_VALUES);
        config.whole_ends = seed % 2;
        config.centre = seed / 2;
        check_plain_loss(context, config, seed);
    }
}

DEVICE_TEST(slow_loss, of_tokens_and_of_dna_matches_the_reference)
{
    check_plain_loss(context, small_config(SEGUE_INPUT_TOKENS), 1);
    check_plain_loss(context, small_config(SEGUE_INPUT_DNA), 2);
}

DEVICE_TEST(slow_loss, of_genes_matches_the_reference)
{
    for (int offset = 0; offset < 3; offset++) {
        corpus set = {0};
        segue_segmenter_record *genome = add_genome(&set, 200);
        add_spacer(genome, &"CCCCCCCCCCCC"[offset]);
        add_gene(genome, "ATGCNCTgtaagcccagACAAGTGgcatgnttagGCATTAA", offset % 2);
        add_spacer(genome, "CTTACATGC");
        add_gene(genome, "ATGAGGgtccccaagCTATGA", offset == 0);
        add_spacer(genome, "CCCCCCCCCC");
        check_loss(context, small_config(SEGUE_INPUT_GENES), genome, offset == 0);
        free_corpus(&set);
    }
}

/* An encoder that is blind to its input ignores the noise, and sees a window as a whole record. */
DEVICE_TEST(slow_loss, of_a_window_scores_its_ends_as_cut)
{
    segue_segmenter *model = noisy_model(context, small_config(SEGUE_INPUT_VALUES), 1);
    fill_parameter(model, "input.weight", 0);
    network net = read_network(model);
    const int64_t window = segue_segment_window(model);
    corpus set = {0};
    segue_segmenter_record *record =
        add_record(&set, SEGUE_INPUT_VALUES, window + 1, 9, &(uint64_t){1});
    const segue_segment known[] = {
        {0, 3, .label = 1}, {3, window - 2, .label = 0}, {window - 2, window + 1, .label = 2}};
    memcpy((void *)record->segments, known, sizeof known);
    record->segment_count = COUNT(known);
    const float found = train(model, &set,
                              (segue_segmenter_training_params){
                                  {.steps = 1}, .batch = window, .dropout = SEGUE_NONE})
                            .loss;

    /* The loss is for each segment that the batch's rows would hold. */
    const double segments =
        (double)((window + 2 * net.config.durations) * COUNT(known)) / (double)record->length;
    double nearest = INFINITY;
    for (int64_t begin = 0; begin < 2; begin++) {
        const segue_segment cut[] = {{0, 3 - begin, .label = 1},
                                     {3 - begin, window - 2 - begin, .label = 0},
                                     {window - 2 - begin, window, .label = 2}};
        lattice all = build_lattice(&net, &(segue_segmenter_record){window, .data = record->data});
        const double total = log_weight(&all, (knowledge){0});
        /* A segment that was seen before the window does not begin with it. */
        if (begin > 0)
            forbid_sites(&all, 0, 1);
        const double expected = total - log_weight(&all, (knowledge){cut, .count = COUNT(cut)});
        nearest = fmin(nearest, fabs(found * segments - expected));
        free_lattice(&all);
    }
    cr_expect_lt(nearest, 5e-3, "the loss is off by %g", nearest);
    free_corpus(&set);
    free_network(&net);
    segue_segmenter_destroy(model);
}
