/* The labels' probabilities by position, from the states' by step. A state's mass goes to all the
 * positions of its step; then the mass of each entry moves to the other label, for the positions
 * between the step's beginning and where the label really changes. */
#include "prediction.h"

#include <segue/nn.h>
#include <stdlib.h>

/* All the entries of a step that are less likely than this are lost in rounding a sum near 1. */
#define NEGLIGIBLE 1e-10F

enum { PIECE_BYTES = 32 << 20 };

/* States that do the same to the labels form a group, and only its sum comes to the host. */
typedef struct marginal_sink {
    const segment_problem *problem;
    const segue_marginals_request *requests;
    bool of_entries;
    int64_t sequence; /* of the latest step */
    int32_t groups;
    int32_t first_states[SEGUE_SEGMENTER_MAX_LABELS]; /* of each group */
    int64_t piece_steps;
    float *host_sums; /* [piece_steps, groups] */
    /* All NULL if each state is a group. */
    segue_graph *graph;
    segue_tensor *states, *members, *sums;
} marginal_sink;

static void add_mass(const segue_marginals_request *request, int32_t labels, int64_t begin,
                     int64_t end, int32_t label, float mass)
{
    for (int64_t position = begin > request->begin ? begin : request->begin;
         position < end && position < request->end; position++)
        request->marginals[(position - request->begin) * labels + label] += mass;
}

static void add_states(const marginal_sink *sink, const segue_marginals_request *request,
                       int64_t first, const float *sums)
{
    const segment_grammar *grammar = &sink->problem->model->grammar;
    for (int32_t group = 0; group < sink->groups; group++)
        add_mass(request, grammar->labels, first, first + grammar->stride,
                 class_of(grammar, sink->first_states[group])->label, sums[group]);
}

static void move_entries(const marginal_sink *sink, const segue_marginals_request *request,
                         int64_t first, int64_t length, const float *sums)
{
    const segment_grammar *grammar = &sink->problem->model->grammar;
    for (int32_t group = 0; group < sink->groups && first >= 0; group++) {
        if (sums[group] < NEGLIGIBLE)
            continue;
        const int32_t state = sink->first_states[group];
        const segment_class *own = class_of(grammar, state);
        const int64_t edge = visible_edge(own, first + offset_of(grammar, state), length),
                      begin = edge < first ? edge : first, end = edge < first ? first : edge;
        const float gain = edge < first ? sums[group] : -sums[group];
        add_mass(request, grammar->labels, begin, end, own->label, gain);
        add_mass(request, grammar->labels, begin, end, own->label_before, -gain);
    }
}

static void take_step(marginal_sink *sink, int64_t step, const float *sums)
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
        move_entries(sink, request, first, sequence->stretch.scored_end, sums);
    else
        add_states(sink, request, first, sums);
}

static void take_states(segue_work *work, void *user, int64_t first, segue_span part)
{
    marginal_sink *sink = user;
    const int64_t states = sink->problem->model->grammar.states, row_bytes = 4 * states;
    const int64_t steps = (int64_t)part.bytes / row_bytes;
    for (int64_t done = 0; done < steps && work->status == SEGUE_OK; done += sink->piece_steps) {
        const int64_t count = (int64_t)least(sink->piece_steps, steps - done);
        segue_span sums = segue_span_slice(part, done * row_bytes, count * row_bytes);
        if (sink->graph) {
            segue_work_copy(work, segue_tensor_span(sink->states), sums);
            if (work->status == SEGUE_OK)
                work->status = segue_graph_run(sink->graph);
            sums = segue_span_slice(segue_tensor_span(sink->sums), 0, 4 * count * sink->groups);
        }
        segue_work_read(work, sink->host_sums, sums);
        for (int64_t step = 0; step < count; step++)
            take_step(sink, first / states + done + step, sink->host_sums + step * sink->groups);
    }
}

static bool do_the_same(const marginal_sink *sink, int32_t state, int32_t other)
{
    const segment_grammar *grammar = &sink->problem->model->grammar;
    const segment_class *a = class_of(grammar, state), *b = class_of(grammar, other);
    return a->label == b->label &&
           (!sink->of_entries || (a->label_before == b->label_before && a->shift == b->shift &&
                                  offset_of(grammar, state) == offset_of(grammar, other)));
}

/* The state's group, or the number of groups if it has none yet. */
static int32_t find_group(const marginal_sink *sink, int32_t state)
{
    int32_t group = 0;
    while (group < sink->groups && !do_the_same(sink, state, sink->first_states[group]))
        group++;
    return group;
}

/* Sums the groups by a product with a matrix that has a 1 for each member. */
static segue_status build_sums(marginal_sink *sink)
{
    const segue_segmenter *model = sink->problem->model;
    const int32_t states = model->grammar.states;
    float *members = calloc((size_t)states * states, sizeof *members);
    if (!members)
        return segue_error_no_host_memory(model->error);
    for (int32_t state = 0; state < states; state++)
        members[state * sink->groups + find_group(sink, state)] = 1;
    segue_status status = segue_tensor_create(
        model->context, SEGUE_FLOAT32, SEGUE_SHAPE(states, sink->groups), members, &sink->members);
    free(members);
    SEGUE_TRY(status);
    SEGUE_TRY(segue_tensor_create(model->context, SEGUE_FLOAT32,
                                  SEGUE_SHAPE(sink->piece_steps, states), NULL, &sink->states));
    SEGUE_TRY(segue_tensor_create(model->context, SEGUE_FLOAT32,
                                  SEGUE_SHAPE(sink->piece_steps, sink->groups), NULL, &sink->sums));
    SEGUE_TRY(segue_graph_create(model->context, NULL, &sink->graph));
    segue_graph *graph = sink->graph;
    segue_value *given = segue_graph_input(graph, sink->states);
    return segue_graph_output(
        graph, segue_nn_linear(graph, given, segue_graph_input(graph, sink->members), NULL),
        sink->sums);
}

/* It comes with its first three fields, and is to be closed, even after a failure. */
static segue_status open_sink(marginal_sink *sink, segue_tensor **output)
{
    const segue_segmenter *model = sink->problem->model;
    const segue_shape shape = segue_tensor_shape(sink->problem->crf.emission);
    for (int32_t state = 0; state < model->grammar.states; state++)
        if (find_group(sink, state) == sink->groups)
            sink->first_states[sink->groups++] = state;
    const segue_limits *limits = &segue_context_device(model->context)->limits;
    const uint64_t bytes =
        least(least(limits->memory_bytes / 256, limits->binding_bytes), PIECE_BYTES);
    sink->piece_steps =
        (int64_t)between(bytes / sizeof(float) / model->grammar.states, 1, shape.size[0]);
    sink->host_sums = malloc(most(sink->piece_steps * sink->groups, 1) * sizeof(float));
    if (!sink->host_sums)
        return segue_error_no_host_memory(model->error);
    if (sink->groups < model->grammar.states)
        SEGUE_TRY(build_sums(sink));
    return segue_tensor_create_computed(model->context, shape, take_states, sink, output);
}

static void close_sink(marginal_sink *sink)
{
    segue_graph_destroy(sink->graph);
    segue_tensor_destroy(sink->states);
    segue_tensor_destroy(sink->members);
    segue_tensor_destroy(sink->sums);
    free(sink->host_sums);
}

static segue_status scan(const segment_problem *problem, const segue_marginals_request *requests)
{
    segue_context *context = problem->model->context;
    marginal_sink states = {problem, requests, .of_entries = false},
                  entries = {problem, requests, .of_entries = true};
    segue_semicrf_gradients gradients = {0};
    segue_status status = open_sink(&states, &gradients.emission);
    if (status == SEGUE_OK && problem->model->grammar.of_genes)
        status = open_sink(&entries, &gradients.start);
    if (status == SEGUE_OK)
        status = segue_semicrf_marginals(context, &problem->crf, NULL, NULL, &gradients);
    segue_tensor_destroy(gradients.emission);
    segue_tensor_destroy(gradients.start);
    close_sink(&states);
    close_sink(&entries);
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
