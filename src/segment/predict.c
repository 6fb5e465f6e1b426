#include "genes.h"
#include "prediction.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Records are scanned together up to so many scores in each array: on a GPU, and on a CPU. */
static const int64_t SCORES_TOGETHER[2] = {INT64_C(1) << 29, INT64_C(1) << 25};

typedef struct growing_list {
    int32_t *words;
    int64_t capacity;
} growing_list;

static segue_status write_words(void *user, int64_t first, int64_t count, const void *from,
                                segue_error *error)
{
    growing_list *list = user;
    if (first + count > list->capacity) {
        int32_t *grown = realloc(list->words, 2 * (first + count) * sizeof *grown);
        if (!grown)
            return segue_error_no_host_memory(error);
        *list = (growing_list){grown, 2 * (first + count)};
    }
    memcpy(list->words + first, from, count * sizeof *list->words);
    return SEGUE_OK;
}

static segue_status decode(const segment_problem *problem, segment_path *path)
{
    segue_context *context = problem->model->context;
    growing_list list = {0};
    segue_semicrf_decoding decoding = {0};
    int32_t count = 0;
    segue_status status = segue_tensor_create_hosted(
        context, SEGUE_INT32, SEGUE_SHAPE(problem->rows / problem->model->grammar.stride, 4),
        (segue_host_store){.write = write_words, .user = &list}, &decoding.segments);
    if (status == SEGUE_OK)
        status = segue_tensor_create(context, SEGUE_INT32, SEGUE_SHAPE(1), NULL,
                                     &decoding.segment_count);
    if (status == SEGUE_OK)
        status = segue_semicrf_decode(context, &problem->crf, &decoding);
    if (status == SEGUE_OK)
        status = segue_tensor_read(decoding.segment_count, &count, sizeof count);
    segue_tensor_destroy(decoding.segments);
    segue_tensor_destroy(decoding.segment_count);
    *path = (segment_path){(hidden_segment *)list.words, .count = count};
    return status;
}

/* Sound weights forbid nothing outright, so every record has a segmentation. */
static segue_status check_path(const segment_problem *problem, const segment_path *path)
{
    int64_t decoded = 0;
    for (int64_t index = 0; index < path->count; index++)
        decoded += path->hidden[index].begin == 0;
    if (decoded < problem->count)
        return segue_error_set(problem->model->error, SEGUE_BAD_VALUE,
                               "the model forbids every segmentation of a record, so its weights "
                               "are damaged");
    return SEGUE_OK;
}

static int64_t edge_before(const segment_problem *problem, const hidden_segment *hidden)
{
    return visible_edge(class_of(&problem->model->grammar, hidden->state),
                        position_of(problem, hidden->sequence, hidden->begin, hidden->state),
                        problem->sequences[hidden->sequence].stretch.scored_end);
}

static segue_status make_visible(const segment_problem *problem, segment_path *path)
{
    const segment_grammar *grammar = &problem->model->grammar;
    path->visible = malloc((path->count + 1) * sizeof *path->visible);
    if (!path->visible)
        return segue_error_no_host_memory(problem->model->error);
    for (int64_t index = 0; index < path->count; index++) {
        const hidden_segment *hidden = &path->hidden[index];
        const bool is_last = index + 1 == path->count || hidden[1].sequence != hidden->sequence;
        segue_segment segment = {edge_before(problem, hidden),
                                 is_last ? problem->sequences[hidden->sequence].stretch.scored_end
                                         : edge_before(problem, hidden + 1),
                                 .label = class_of(grammar, hidden->state)->label};
        if (grammar->of_genes && is_coding(segment.label)) {
            const int64_t frame = position_of(problem, hidden->sequence, 0, hidden->state),
                          ahead = is_on_minus(segment.label) ? segment.end - frame
                                                             : frame - segment.begin;
            segment.phase = (int32_t)((ahead % CODON + CODON) % CODON);
        }
        path->visible[index] = segment;
    }
    return SEGUE_OK;
}

typedef struct prediction_job {
    const segue_segmenter_prediction_params *params;
    int64_t delivered; /* records */
    bool is_stopped;
} prediction_job;

static void deliver(prediction_job *job, const segue_segment *segments, int64_t count)
{
    if (!job->is_stopped && job->params->receive)
        job->is_stopped = !job->params->receive(job->params->user, job->delivered, segments, count);
    job->delivered++;
}

static void deliver_empty_before(prediction_job *job, int64_t record)
{
    while (job->delivered < record)
        deliver(job, NULL, 0);
}

static void deliver_path(prediction_job *job, const segment_problem *problem, segment_path *path)
{
    for (int64_t sequence = 0, index = 0; sequence < problem->count; sequence++) {
        segue_segment *segments = path->visible + index;
        int64_t count = 0;
        for (; index < path->count && path->hidden[index].sequence == sequence; index++)
            if (path->visible[index].begin < path->visible[index].end)
                segments[count++] = path->visible[index];
        deliver_empty_before(job, problem->sequences[sequence].record);
        deliver(job, segments, count);
    }
}

static segue_status predict_together(prediction_job *job, segment_problem *problem)
{
    segment_path path = {0};
    segue_status status = segue_segment_open_problem(problem);
    if (status == SEGUE_OK)
        status = decode(problem, &path);
    if (status == SEGUE_OK)
        status = check_path(problem, &path);
    if (status == SEGUE_OK)
        status = make_visible(problem, &path);
    if (status == SEGUE_OK && !job->params->no_posteriors)
        status = segue_segment_add_posteriors(problem, &path);
    if (status == SEGUE_OK && job->params->requests)
        status = segue_segment_find_marginals(problem, job->params->requests);
    if (status == SEGUE_OK)
        deliver_path(job, problem, &path);
    segue_segment_close_problem(problem);
    free(path.hidden);
    free(path.visible);
    return status;
}

static segue_status check_requests(const segue_segmenter_record *records, int64_t count,
                                   const segue_marginals_request *requests, segue_error *error)
{
    for (int64_t index = 0; requests && index < count; index++) {
        const segue_marginals_request *request = &requests[index];
        if (request->begin < 0 || request->begin > request->end ||
            request->end > records[index].length)
            return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                                   "requests[%" PRId64 "] is from %" PRId64 " to %" PRId64
                                   "; expected a part of the record's %" PRId64 " positions",
                                   index, request->begin, request->end, records[index].length);
        if (request->begin < request->end && !request->marginals)
            return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                                   "requests[%" PRId64 "].marginals is NULL", index);
    }
    return SEGUE_OK;
}

segue_status segue_segmenter_predict(segue_segmenter *model, const segue_segmenter_record *records,
                                     int64_t count, const segue_segmenter_prediction_params *params)
{
    if (!model)
        return SEGUE_BAD_ARGUMENT;
    if (!params)
        return segue_error_set(model->error, SEGUE_BAD_ARGUMENT, "params is NULL");
    SEGUE_TRY(segue_context_check_not_recording(model->context, __func__));
    SEGUE_TRY(segue_segment_check_records(&model->config, records, count, false, model->error));
    SEGUE_TRY(check_requests(records, count, params->requests, model->error));
    segment_sequence *sequences = malloc((count + 1) * sizeof *sequences);
    if (!sequences)
        return segue_error_no_host_memory(model->error);
    const int64_t most_rows = SCORES_TOGETHER[is_on_cpu(model)] / model->grammar.classes;
    prediction_job job = {.params = params};
    segue_status status = SEGUE_OK;
    for (int64_t next = 0; next < count && status == SEGUE_OK && !job.is_stopped;) {
        segment_problem problem = {model, .sequences = sequences};
        for (; next < count; next++) {
            const segment_stretch stretch =
                stretch_of(model, &records[next], 0, records[next].length);
            if (records[next].length == 0)
                continue;
            if (problem.count > 0 && problem.rows + stretch.end - stretch.begin > most_rows)
                break;
            sequences[problem.count++] = (segment_sequence){stretch, problem.rows, next};
            problem.rows += stretch.end - stretch.begin;
        }
        if (problem.count > 0)
            status = predict_together(&job, &problem);
    }
    if (status == SEGUE_OK)
        deliver_empty_before(&job, count);
    free(sequences);
    return status;
}
