/* The labels' probabilities by position, from the states' by step. A state's mass goes to all the
 * positions of its step; then the mass of each entry moves to the other label, for the positions
 * between the step's beginning and where the label really changes. */
#include "prediction.h"

#include <string.h>

/* All the entries of a step that are less likely than this are lost in rounding a sum near 1. */
#define NEGLIGIBLE 1e-10F

typedef struct marginal_sink {
    const segment_problem *problem;
    const segue_marginals_request *requests;
    bool of_entries;
    int64_t sequence;                      /* of the latest step */
    float row[SEGUE_SEGMENTER_MAX_LABELS]; /* which may arrive in two parts */
} marginal_sink;

static void add_mass(const segue_marginals_request *request, int32_t labels, int64_t begin,
                     int64_t end, int32_t label, float mass)
{
    for (int64_t position = begin > request->begin ? begin : request->begin;
         position < end && position < request->end; position++)
        request->marginals[(position - request->begin) * labels + label] += mass;
}

static void add_states(const marginal_sink *sink, const segue_marginals_request *request,
                       int64_t first)
{
    const segment_grammar *grammar = &sink->problem->model->grammar;
    float by_label[SEGUE_SEGMENTER_MAX_LABELS];
    for (int32_t label = 0; label < grammar->labels; label++)
        by_label[label] = 0;
    for (int32_t class_id = 0; class_id < grammar->classes; class_id++) {
        float mass = 0;
        for (int32_t state = class_id; state < grammar->states; state += grammar->classes)
            mass += sink->row[state];
        by_label[grammar->class_list[class_id].label] += mass;
    }
    for (int32_t label = 0; label < grammar->labels; label++)
        add_mass(request, grammar->labels, first, first + grammar->stride, label, by_label[label]);
}

static void move_entries(const marginal_sink *sink, const segue_marginals_request *request,
                         int64_t first, int64_t length)
{
    const segment_grammar *grammar = &sink->problem->model->grammar;
    for (int32_t state = 0; state < grammar->states && first >= 0; state++) {
        if (sink->row[state] < NEGLIGIBLE)
            continue;
        const segment_class *own = class_of(grammar, state);
        const int64_t edge = visible_edge(own, first + offset_of(grammar, state), length),
                      begin = edge < first ? edge : first, end = edge < first ? first : edge;
        const float gain = edge < first ? sink->row[state] : -sink->row[state];
        add_mass(request, grammar->labels, begin, end, own->label, gain);
        add_mass(request, grammar->labels, begin, end, own->label_before, -gain);
    }
}

static void take_step(marginal_sink *sink, int64_t step)
{
    const segment_problem *problem = sink->problem;
    const segment_grammar *grammar = &problem->model->grammar;
    const int64_t row = step * grammar->stride;
    while (problem->sequences[sink->sequence].row > row)
        sink->sequence--;
    while (sink->sequence + 1 < problem->count && problem->sequences[sink->sequence + 1].row <= row)
        sink->sequence++;
    const segment_sequence *sequence = &problem->sequences[sink->sequence];
    const segue_marginals_request *request = &sink->requests[sequence->record];
    const int64_t first = sequence->stretch.begin + row - sequence->row;
    if (first + 2 * grammar->stride < request->begin || first - grammar->stride > request->end)
        return;
    if (sink->of_entries)
        move_entries(sink, request, first, sequence->stretch.scored_end);
    else
        add_states(sink, request, first);
}

static segue_status take_states(void *user, int64_t first, int64_t count, const void *from,
                                segue_error *error)
{
    (void)error;
    marginal_sink *sink = user;
    const int64_t states = sink->problem->model->grammar.states;
    for (int64_t done = 0, part; done < count; done += part) {
        const int64_t state = (first + done) % states;
        part = (int64_t)least(states - state, count - done);
        memcpy(sink->row + state, (const float *)from + done, part * sizeof(float));
        if (state + part == states)
            take_step(sink, (first + done) / states);
    }
    return SEGUE_OK;
}

static segue_status scan(const segment_problem *problem, const segue_marginals_request *requests)
{
    segue_context *context = problem->model->context;
    const segue_shape shape = segue_tensor_shape(problem->crf.emission);
    marginal_sink sinks[2] = {{problem, requests, .of_entries = false},
                              {problem, requests, .of_entries = true}};
    segue_semicrf_gradients gradients = {0};
    segue_status status = segue_tensor_create_hosted(
        context, SEGUE_FLOAT32, shape, (segue_host_store){.write = take_states, .user = &sinks[0]},
        &gradients.emission);
    if (status == SEGUE_OK && problem->model->grammar.of_genes)
        status = segue_tensor_create_hosted(
            context, SEGUE_FLOAT32, shape,
            (segue_host_store){.write = take_states, .user = &sinks[1]}, &gradients.start);
    if (status == SEGUE_OK)
        status = segue_semicrf_marginals(context, &problem->crf, NULL, NULL, &gradients);
    segue_tensor_destroy(gradients.emission);
    segue_tensor_destroy(gradients.start);
    return status == SEGUE_OK ? segue_wait(context) : status;
}

segue_status segue_segment_find_marginals(const segment_problem *problem,
                                          const segue_marginals_request *requests)
{
    const int64_t labels = problem->model->grammar.labels;
    bool is_wanted = false;
    for (int64_t index = 0; index < problem->count; index++) {
        const segue_marginals_request *request = &requests[problem->sequences[index].record];
        is_wanted |= request->begin < request->end;
        for (int64_t cell = 0; cell < (request->end - request->begin) * labels; cell++)
            request->marginals[cell] = 0;
    }
    if (!is_wanted)
        return SEGUE_OK;
    SEGUE_TRY(scan(problem, requests));
    for (int64_t index = 0; index < problem->count; index++) {
        const segue_marginals_request *request = &requests[problem->sequences[index].record];
        for (int64_t cell = 0; cell < (request->end - request->begin) * labels; cell++) {
            const float sum = request->marginals[cell];
            request->marginals[cell] = sum < 0 ? 0 : sum > 1 ? 1 : sum;
        }
    }
    return SEGUE_OK;
}
