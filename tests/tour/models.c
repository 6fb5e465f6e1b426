/* The whole models that train on batches of their own: insertion and the segmenter. */
#include "networks.h"

#include <string.h>

static bool receive_sample(void *user, const segue_insertion_sample *sample)
{
    int32_t(*samples)[LENGTH] = user;
    for (int64_t i = 0; i < sample->tokens.length; i++)
        samples[sample->index][i] = 1 + sample->tokens.ids[i];
    return true;
}

void tour_insertion(tour *at)
{
    const int32_t ids[] = {1, 2, 3, 4};
    const segue_insertion_example examples[] = {{{ids, 1}, {ids, 3}}, {{ids, 0}, {ids + 2, 2}}};
    segue_insertion_network network = {1, WIDTH, 2, WIDTH};
    segue_insertion_config config = {TOKENS, 4, .decoder = network, .posterior = network};
    segue_insertion_training_params params = {
        .optimizer.steps = 2, .batch = BATCH, .precision = at->params.precision};
    tour_file file = tour_file_named(at, "insertion.safetensors");
    segue_insertion_model *trained = NULL, *model = NULL;
    segue_insertion_trainer *trainer = NULL;
    DO(segue_insertion_suggest(at->context, examples, 2, &config));
    DO(segue_insertion_create(at->context, &config, 1, &trained));
    DO(segue_insertion_trainer_create(trained, examples, 2, &params, &trainer));
    DO(segue_insertion_train(trainer, NULL, NULL));
    DO(segue_insertion_save(trained, file.path, NULL));
    segue_insertion_trainer_destroy(trainer);
    segue_insertion_destroy(trained);

    double scores[2];
    int32_t samples[BATCH][LENGTH] = {0};
    segue_insertion_scoring_params scoring = {.precision = at->params.precision};
    segue_insertion_sampling_params sampling = {
        .precision = at->params.precision, .receive = receive_sample, .user = samples};
    DO(segue_insertion_load(at->context, file.path, &model, NULL));
    DO(segue_insertion_score(model, examples, 2, &scoring, scores));
    DO(segue_insertion_generate(model, NULL, BATCH, &sampling));
    DIGEST(scores);
    DIGEST(samples);
    segue_insertion_destroy(model);
}

enum { POSITIONS = 72, MOST_LABELS = SEGUE_GENE_LABELS };

typedef struct prediction {
    segue_segment segments[POSITIONS];
    int64_t count;
} prediction;

static bool receive_segments(void *user, int64_t record, const segue_segment *segments,
                             int64_t count)
{
    (void)record;
    prediction *found = user;
    memcpy(found->segments, segments, (size_t)count * sizeof *segments);
    found->count = count;
    return true;
}

static void segment(tour *at, segue_segmenter_config config, const segue_segmenter_record *record)
{
    config.width = WIDTH;
    config.layers = 1;
    config.durations = 4;
    segue_segmenter_training_params params = {.optimizer.steps = 2, .batch = 128};
    tour_file file = tour_file_named(at, "segmenter.safetensors");
    segue_segmenter *trained = NULL, *model = NULL;
    segue_segmenter_trainer *trainer = NULL;
    DO(segue_segmenter_create(at->context, &config, record, 1, 1, &trained));
    DO(segue_segmenter_trainer_create(trained, record, 1, &params, &trainer));
    DO(segue_segmenter_train(trainer, NULL, NULL));
    DO(segue_segmenter_save(trained, file.path, NULL));
    segue_segmenter_trainer_destroy(trainer);
    segue_segmenter_destroy(trained);

    prediction found = {0};
    float marginals[POSITIONS * MOST_LABELS] = {0};
    segue_marginals_request request = {0, POSITIONS, marginals};
    segue_segmenter_prediction_params asked = {false, &request, receive_segments, &found};
    segue_segment_tally tally = {.labels = MOST_LABELS, .background = SEGUE_NONE};
    DO(segue_segmenter_load(at->context, file.path, &model, NULL));
    DO(segue_segmenter_predict(model, record, 1, &asked));
    DO(segue_segment_tally_add(&tally, record, found.segments, found.count, &at->error));
    DIGEST(marginals);
    DIGEST(tally.boundaries);
    for (int64_t i = 0; i < found.count; i++)
        DIGEST(found.segments[i].posterior);
    segue_segmenter_destroy(model);
}

void tour_segmenter(tour *at)
{
    float values[POSITIONS];
    for (size_t i = 0; i < POSITIONS; i++)
        values[i] = tour_draw(at);
    const segue_segment known[] = {{.end = 5}, {5, 12, .label = 1}, {15, POSITIONS, .label = 2}};
    segment(at, (segue_segmenter_config){.columns = 1, .labels = 3},
            &(segue_segmenter_record){POSITIONS, values, known, COUNT_OF(known)});
}

void tour_gene_finder(tour *at)
{
    const char *bases = "CCGTCACCGTCACCGTCACCGTCACCGTCA"
                        "ATGGCAAAGTAA"
                        "CGTCGACGTCGACGTCGACGTCGACGTCGA";
    const segue_segment known[] = {
        {.end = 30}, {30, 42, .label = SEGUE_GENE_CODING_PLUS}, {.begin = 42, .end = POSITIONS}};
    segment(at, (segue_segmenter_config){.input = SEGUE_INPUT_GENES},
            &(segue_segmenter_record){POSITIONS, bases, known, COUNT_OF(known)});
}
