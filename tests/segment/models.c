#include "models.h"

#include "../allocate.h"
#include "../nn/harness.h"
#include "src/segment/model.h"

#include <string.h>

segue_segmenter_config small_config(segue_segmenter_input input)
{
    const bool of_genes = input == SEGUE_INPUT_GENES;
    return (segue_segmenter_config){input,
                                    COLUMNS,
                                    VOCABULARY,
                                    of_genes ? 0 : LABELS,
                                    .width = 16,
                                    .layers = 2,
                                    .durations = of_genes ? 1 : 4};
}

segue_segmenter *new_model(segue_context *context, segue_segmenter_config config, const corpus *set)
{
    segue_segmenter *model;
    OK(segue_segmenter_create(context, &config, set->records, set->count, 1, &model));
    return model;
}

static void draw_parameter(segue_segmenter *model, const char *name, double mean, double deviation,
                           uint64_t *random)
{
    segue_shape shape;
    cr_assert(segue_weights_find(model->weights, name, &shape), "%s", name);
    float *values = allocate(count_of(shape), sizeof *values);
    for (size_t cell = 0; cell < count_of(shape); cell++)
        values[cell] = (float)(mean + deviation * random_normal(random));
    require_ok(model->context, segue_weights_write(model->weights, name, shape, values));
    free(values);
}

void fill_parameter(segue_segmenter *model, const char *name, float value)
{
    draw_parameter(model, name, value, 0, &(uint64_t){0});
}

segue_segmenter *noisy_model(segue_context *context, segue_segmenter_config config, uint64_t seed)
{
    corpus set = {0};
    const bool of_genes = config.input == SEGUE_INPUT_GENES;
    if (of_genes)
        add_random_genes(&set, 8, &seed);
    else
        blur_labels(add_record(&set, config.input, 1500, 6, &seed), 0.2, &seed);
    segue_segmenter *model = new_model(context, config, &set);
    free_corpus(&set);
    for (size_t index = 0; index < segue_weights_count(model->weights); index++) {
        const char *name = segue_weights_name(model->weights, index);
        /* Genes are rewarded, or random DNA would have few. */
        const double mean = strstr(name, "scale")                   ? 1
                            : of_genes && strstr(name, "junctions") ? 4
                                                                    : 0;
        if (!strstr(name, PRIOR))
            draw_parameter(model, name, mean, 0.3, &seed);
    }
    return model;
}

segue_training_progress train(segue_segmenter *model, const corpus *set,
                              segue_segmenter_training_params params)
{
    segue_context *context = model->context;
    segue_segmenter_trainer *trainer;
    segue_training_progress progress;
    OK(segue_segmenter_trainer_create(model, set->records, set->count, &params, &trainer));
    OK(segue_segmenter_train(trainer, NULL, &progress));
    segue_segmenter_trainer_destroy(trainer);
    return progress;
}

typedef struct receiver {
    prediction *found;
    int64_t received;
} receiver;

static bool receive(void *user, int64_t record, const segue_segment *segments, int64_t count)
{
    receiver *own = user;
    cr_assert_eq(record, own->received++);
    prediction *found = &own->found[record];
    found->segments = allocate(count, sizeof *segments);
    for (; found->count < count; found->count++)
        found->segments[found->count] = segments[found->count];
    return true;
}

static void check_prediction(const prediction *found, int64_t length, int64_t labels)
{
    int64_t end = 0, faults = 0;
    for (int64_t index = 0; index < found->count; end = found->segments[index++].end) {
        const segue_segment *segment = &found->segments[index];
        faults += segment->begin != end || segment->end <= end || segment->label < 0 ||
                  segment->label >= labels || !(segment->posterior >= 0 && segment->posterior <= 1);
    }
    cr_assert(faults == 0 && end == length, "the segments do not cover %ld positions", length);
    for (int64_t position = 0; position < length; position++) {
        double sum = 0;
        for (int64_t label = 0; label < labels; label++)
            sum += found->marginals[position * labels + label];
        if (!(fabs(sum - 1) < 1e-3))
            cr_assert_fail("the marginals at %ld of %ld sum to %g", position, length, sum);
    }
}

prediction *predict(segue_segmenter *model, const segue_segmenter_record *records, int64_t count)
{
    const int64_t labels = model->config.labels;
    receiver own = {.found = allocate(count, sizeof(prediction))};
    segue_marginals_request *requests = allocate(count, sizeof *requests);
    for (int64_t index = 0; index < count; index++) {
        const int64_t length = records[index].length;
        own.found[index].marginals = allocate(length * labels, sizeof(float));
        memset(own.found[index].marginals, -1, length * labels * sizeof(float));
        requests[index] = (segue_marginals_request){0, length, own.found[index].marginals};
    }
    require_ok(model->context, segue_segmenter_predict(
                                   model, records, count,
                                   &(segue_segmenter_prediction_params){
                                       .requests = requests, .receive = receive, .user = &own}));
    free(requests);
    cr_assert_eq(own.received, count);
    for (int64_t index = 0; index < count; index++)
        check_prediction(&own.found[index], records[index].length, labels);
    return own.found;
}

void free_predictions(prediction *found, int64_t count)
{
    for (int64_t index = 0; index < count; index++) {
        free(found[index].segments);
        free(found[index].marginals);
    }
    free(found);
}

void expect_same(const segue_segmenter *model, const prediction *first, const prediction *second,
                 double tolerance)
{
    const char *device = device_id(model->context);
    cr_assert_eq(first->count, second->count, "%s: %ld segments, and %ld", device, first->count,
                 second->count);
    double worst = 0;
    for (int64_t index = 0; index < first->count; index++) {
        const segue_segment *a = &first->segments[index], *b = &second->segments[index];
        if (a->end != b->end || a->label != b->label || a->phase != b->phase)
            cr_assert_fail("%s: the segments from %ld differ", device, a->begin);
        worst = fmax(worst, fabsf(a->posterior - b->posterior));
        for (int64_t cell = a->begin * model->config.labels; cell < a->end * model->config.labels;
             cell++)
            worst = fmax(worst, fabsf(first->marginals[cell] - second->marginals[cell]));
    }
    cr_expect_leq(worst, tolerance, "%s: probabilities differ by %g", device, worst);
}

double accuracy_of(segue_segmenter *model, const corpus *set)
{
    prediction *found = predict(model, set->records, set->count);
    double right = 0, total = 0;
    for (int64_t index = 0; index < set->count; index++) {
        const segue_segment *truth = set->records[index].segments, *guess = found[index].segments;
        for (int64_t position = 0; position < set->records[index].length; position++) {
            total++;
            truth += truth->end == position;
            guess += guess->end == position;
            right += truth->label == guess->label;
        }
    }
    free_predictions(found, set->count);
    return right / total;
}
