/* The Semi-CRF's samples, n best and streams. */
#include "device.h"
#include "semicrf.h"

#include <segue/alternatives.h>
#include <segue/stream.h>
#include <stdlib.h>

enum { SAMPLES = 4000 };

static segue_semicrf_paths new_paths(const struct solved *solved, int64_t count)
{
    segue_context *context = solved->problem.context;
    struct sizes sizes = solved->host.sizes;
    segue_shape rows = SEGUE_SHAPE(count, sizes.batch, sizes.length);
    return (segue_semicrf_paths){
        .count = count,
        .scores = new_tensor(context, SEGUE_FLOAT64, SEGUE_SHAPE(count, sizes.batch), NULL),
        .labels = new_tensor(context, SEGUE_INT32, rows, NULL),
        .boundaries = new_tensor(context, SEGUE_INT32, rows, NULL),
    };
}

/* Each segmentation must have the score that came with it. */
static void compare_path_scores(struct trial *trial, const struct solved *solved,
                                const segue_semicrf_paths *paths)
{
    struct sizes sizes = solved->host.sizes;
    double *scores = download_numbers(trial, paths->scores);
    int32_t *labels = download(trial->context, paths->labels);
    int32_t *boundaries = download(trial->context, paths->boundaries);
    for (int64_t i = 0; i < paths->count * sizes.batch; i++)
        compare_total(trial, "scores", i, scores[i],
                      score_path(&solved->host, i % sizes.batch, labels + i * sizes.length,
                                 boundaries + i * sizes.length, NULL));
    free(boundaries);
    free(labels);
    free(scores);
}

void check_samples(struct trial *trial)
{
    struct solved solved = solved_draw(trial);
    segue_semicrf_paths samples = new_paths(&solved, SAMPLES);
    check(trial->context,
          segue_semicrf_sample(trial->context, &solved.model, trial->seed, NULL, &samples));
    compare_path_scores(trial, &solved, &samples);

    int32_t *labels = download(trial->context, samples.labels);
    int64_t positions = problem_positions(&solved.problem), choices = solved.host.sizes.labels;
    for (int64_t i = 0; i < positions * choices; i++) {
        int64_t count = 0;
        for (int64_t sample = 0; sample < SAMPLES; sample++)
            count += labels[sample * positions + i / choices] == i % choices;
        compare_frequency(trial, "frequencies", i, count, SAMPLES,
                          solved.answers.gradients[EMISSION][i]);
    }
    free(labels);
    solved_finish(trial, &solved);
}

void check_n_best(struct trial *trial)
{
    struct solved solved = solved_draw(trial);
    segue_semicrf_paths best = new_paths(&solved, RANKS);
    check(trial->context, segue_semicrf_n_best(trial->context, &solved.model, &best));
    compare_path_scores(trial, &solved, &best);

    double *scores = download_numbers(trial, best.scores);
    for (int64_t i = 0, batch = solved.problem.batch; i < RANKS * batch; i++)
        compare_total(trial, "ranked scores", i, scores[i],
                      solved.answers.ranked_scores[i % batch * RANKS + i / batch]);
    free(scores);
    solved_finish(trial, &solved);
}

/* Of the first sequence. */
static void push_rows(segue_stream *stream, const struct solved *solved, int64_t begin, int64_t end)
{
    segue_context *context = solved->problem.context;
    float *const *scores = solved->host.scores;
    int64_t labels = solved->host.sizes.labels;
    segue_shape shape = SEGUE_SHAPE(end - begin, labels);
    segue_stream_scores rows = {
        .emission = new_tensor(context, SEGUE_FLOAT32, shape, scores[EMISSION] + begin * labels),
        .start = new_tensor(context, SEGUE_FLOAT32, shape, scores[START] + begin * labels),
        .end = new_tensor(context, SEGUE_FLOAT32, shape, scores[END] + begin * labels),
    };
    check(context, segue_stream_push(stream, &rows));
}

void check_stream(struct trial *trial)
{
    segue_context *context = trial->context;
    struct solved solved = solved_draw(trial);
    const segue_semicrf *model = &solved.model;
    const struct known_answers *answers = &solved.answers;
    segue_stream_tables tables = {model->duration, model->transition, model->tail, model->initial,
                                  model->final};
    segue_stream *stream;
    check(context, segue_stream_create(context, &tables, &stream));
    int64_t length = solved.host.sizes.length;
    push_rows(stream, &solved, 0, length / 2);
    push_rows(stream, &solved, length / 2, length);

    segue_stream_reading reading;
    check(context, segue_stream_read(stream, &reading));
    compare_total(trial, "log_z", 0, reading.log_z, answers->log_z[0]);
    compare_total(trial, "best_score", 0, reading.best_score, answers->best_score[0]);

    check(context, segue_stream_finish(stream, NULL));
    for (int64_t begin = 0; begin < length; begin = answers->best_ends[begin]) {
        segue_stream_segment segment = {0};
        size_t count;
        check(context, segue_stream_take(stream, &segment, 1, &count));
        compare_number(trial, "ends", begin, (double)segment.end, answers->best_ends[begin], 0);
        compare_number(trial, "labels", begin, segment.label, answers->best_labels[begin], 0);
    }
    segue_stream_destroy(stream);
    solved_finish(trial, &solved);
}
