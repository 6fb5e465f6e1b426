/* The Semi-CRF, its streams and its duration tables. */
#include "steps.h"

enum { B = 2, T = 12, K = 4, C = 3 };

static segue_semicrf model_of(tour *at, segue_tensor *emission)
{
    segue_semicrf model = {.emission = emission};
    model.duration = tour_floats(at, SEGUE_SHAPE(K, C));
    model.transition = tour_floats(at, SEGUE_SHAPE(C, C));
    model.tail = tour_tensor(at, SEGUE_FLOAT32, SEGUE_SHAPE(C), (const float[]){-1, -2, -1});
    return model;
}

static segue_semicrf small_model(tour *at)
{
    segue_semicrf model = model_of(at, tour_floats(at, SEGUE_SHAPE(B, T, C)));
    model.lengths = tour_tensor(at, SEGUE_INT32, SEGUE_SHAPE(B), (const int32_t[]){T, 5});
    return model;
}

static segue_tensor *totals(tour *at, int64_t sequences)
{
    return tour_output(at, SEGUE_FLOAT64, SEGUE_SHAPE(sequences));
}

static segue_tensor *like(tour *at, const segue_tensor *input)
{
    return input ? tour_output(at, SEGUE_FLOAT32, segue_tensor_shape(input)) : NULL;
}

static segue_semicrf_gradients gradients_of(tour *at, const segue_semicrf *model)
{
    segue_semicrf_gradients gradients = {.emission = like(at, model->emission)};
    gradients.duration = like(at, model->duration);
    gradients.transition = like(at, model->transition);
    gradients.tail = like(at, model->tail);
    gradients.start = like(at, model->start);
    gradients.initial = like(at, model->initial);
    return gradients;
}

static segue_semicrf_decoding decoding_of(tour *at, int64_t sequences, int64_t length)
{
    segue_semicrf_decoding decoding = {.score = totals(at, sequences)};
    decoding.labels = tour_output(at, SEGUE_INT32, SEGUE_SHAPE(sequences, length));
    decoding.boundaries = tour_output(at, SEGUE_INT32, SEGUE_SHAPE(sequences, length));
    decoding.segments = tour_output(at, SEGUE_INT32, SEGUE_SHAPE(sequences * length, 4));
    decoding.segment_count = tour_output(at, SEGUE_INT32, SEGUE_SHAPE(1));
    return decoding;
}

static segue_semicrf_decoding infer(tour *at, const segue_semicrf *model, int64_t sequences,
                                    int64_t length)
{
    segue_tensor *log_z = totals(at, sequences);
    segue_semicrf_gradients gradients = gradients_of(at, model);
    segue_semicrf_decoding decoding = decoding_of(at, sequences, length);
    DO(segue_semicrf_logz(at->context, model, log_z));
    DO(segue_semicrf_marginals(at->context, model, NULL, NULL, &gradients));
    DO(segue_semicrf_decode(at->context, model, &decoding));
    return decoding;
}

void tour_semicrf(tour *at)
{
    segue_semicrf model = small_model(at);
    model.start = tour_floats(at, SEGUE_SHAPE(B, T, C));
    model.initial = tour_floats(at, SEGUE_SHAPE(C));
    model.centre = true;
    segue_semicrf_decoding best = infer(at, &model, B, T);
    segue_semicrf_segmentation path = {best.labels, best.boundaries};
    segue_tensor *score = totals(at, B), *loss = totals(at, B), *partial = totals(at, B);
    segue_tensor *weights = tour_floats(at, SEGUE_SHAPE(B));
    segue_semicrf_gradients gradients = gradients_of(at, &model);
    DO(segue_semicrf_score(at->context, &model, &path, score));
    DO(segue_semicrf_loss(at->context, &model, &path, weights, loss, &gradients));
    gradients = gradients_of(at, &model);
    segue_semicrf_constraints known = {.labels = best.labels};
    DO(segue_semicrf_partial_loss(at->context, &model, &known, NULL, partial, &gradients));
    tour_read_outputs(at);
}

static void weigh_segment(tour *at, const segue_semicrf *model, int32_t end)
{
    segue_tensor *segment =
        tour_tensor(at, SEGUE_INT32, SEGUE_SHAPE(1, 4), (const int32_t[]){0, 2, end, 1});
    segue_tensor *posterior = tour_output(at, SEGUE_FLOAT32, SEGUE_SHAPE(1));
    DO(segue_semicrf_posteriors(at->context, model, segment, NULL, posterior));
}

static segue_semicrf_paths paths_of(tour *at)
{
    segue_semicrf_paths paths = {2, tour_output(at, SEGUE_FLOAT64, SEGUE_SHAPE(2, B)), NULL, NULL};
    paths.labels = tour_output(at, SEGUE_INT32, SEGUE_SHAPE(2, B, T));
    return paths;
}

void tour_semicrf_paths(tour *at)
{
    segue_semicrf model = small_model(at);
    segue_semicrf_paths samples = paths_of(at), best = paths_of(at);
    DO(segue_semicrf_sample(at->context, &model, 1, NULL, &samples));
    DO(segue_semicrf_n_best(at->context, &model, &best));
    segue_semicrf_uncertainty uncertainty = {.entropy = totals(at, B)};
    uncertainty.boundary_entropy = totals(at, B);
    DO(segue_semicrf_entropy(at->context, &model, &uncertainty));
    weigh_segment(at, &model, 9);
    tour_read_outputs(at);
}

void tour_semicrf_dense(tour *at)
{
    segue_semicrf model = small_model(at);
    model.transition = tour_floats(at, SEGUE_SHAPE(K, C, C));
    infer(at, &model, B, T);
    weigh_segment(at, &model, 9);
    tour_read_outputs(at);
}

void tour_semicrf_hosted(tour *at)
{
    float emission[B * T * C], marginals[B * T * C];
    int32_t labels[B * T];
    for (size_t i = 0; i < COUNT_OF(emission); i++)
        emission[i] = tour_draw(at);
    segue_shape shape = SEGUE_SHAPE(B, T, C);
    segue_semicrf model = model_of(at, tour_hosted(at, SEGUE_FLOAT32, shape, emission));
    segue_semicrf_gradients gradients = {.emission =
                                             tour_hosted(at, SEGUE_FLOAT32, shape, marginals)};
    segue_semicrf_decoding decoding = {.labels =
                                           tour_hosted(at, SEGUE_INT32, SEGUE_SHAPE(B, T), labels)};
    DO(segue_semicrf_marginals(at->context, &model, NULL, NULL, &gradients));
    DO(segue_semicrf_decode(at->context, &model, &decoding));
    DO(segue_wait(at->context));
    DIGEST(marginals);
    DIGEST(labels);
}

/* It is cut into chunks on a device with many compute units. */
void tour_semicrf_chunks(tour *at)
{
    enum { LONG = 1500 };
    segue_semicrf model = model_of(at, tour_floats(at, SEGUE_SHAPE(1, LONG, C)));
    model.initial = tour_floats(at, SEGUE_SHAPE(C));
    infer(at, &model, 1, LONG);
    weigh_segment(at, &model, LONG);
    tour_read_outputs(at);
}

static void take_segments(tour *at, segue_stream *stream)
{
    segue_stream_segment segments[3 * T];
    size_t count = 0;
    DO(segue_stream_take(stream, segments, COUNT_OF(segments), &count));
    for (size_t i = 0; i < count; i++) {
        DIGEST(segments[i].end);
        DIGEST(segments[i].label);
    }
}

void tour_stream(tour *at)
{
    segue_semicrf model = model_of(at, tour_floats(at, SEGUE_SHAPE(T, C)));
    segue_stream_tables tables = {model.duration, model.transition, model.tail, NULL, NULL};
    segue_stream_scores scores = {.emission = model.emission};
    segue_stream *first = NULL, *second = NULL;
    DO(segue_stream_create(at->context, &tables, &first));
    DO(segue_stream_push(first, &scores));
    take_segments(at, first);
    DO(segue_stream_push(first, &scores));
    char saved[8192];
    size_t bytes = 0;
    DO(segue_stream_save(first, saved, sizeof saved, &bytes));
    tour_digest(at, saved, bytes);
    DO(segue_stream_restore(at->context, saved, bytes, &second));
    DO(segue_stream_push(second, &scores));
    segue_stream_reading reading;
    float filtered[C];
    DO(segue_stream_read(second, &reading));
    DO(segue_stream_probabilities(second, C, NULL, filtered));
    DO(segue_stream_finish(second, NULL));
    take_segments(at, second);
    DIGEST(reading.log_z);
    DIGEST(filtered);
    segue_stream_destroy(second);
    segue_stream_destroy(first);
}

static void make_durations(tour *at, const segue_durations *durations)
{
    segue_tensor *duration = tour_output(at, SEGUE_FLOAT32, SEGUE_SHAPE(K, C));
    segue_tensor *tail = tour_output(at, SEGUE_FLOAT32, SEGUE_SHAPE(C));
    segue_durations_gradients gradients = {.log_mean = like(at, durations->log_mean)};
    gradients.log_shape = like(at, durations->log_shape);
    gradients.table = like(at, durations->table);
    DO(segue_durations_table(at->context, durations, duration, tail));
    DO(segue_durations_backward(at->context, durations, duration, tail, &gradients));
}

void tour_durations(tour *at)
{
    segue_tensor *numbers = tour_floats(at, SEGUE_SHAPE(C));
    segue_tensor *table = tour_floats(at, SEGUE_SHAPE(K, C));
    make_durations(at, &(segue_durations){.family = SEGUE_DURATIONS_NEGATIVE_BINOMIAL,
                                          .log_mean = numbers,
                                          .log_shape = numbers});
    make_durations(at, &(segue_durations){
                           .family = SEGUE_DURATIONS_TABLE, .log_mean = numbers, .table = table});
    tour_read_outputs(at);
}
