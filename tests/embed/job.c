#include "job.h"

#include "src/core/error.h"

#include <math.h>

enum { T = 12, C = 2 };

typedef struct job {
    segue_context *context;
    float scores[T][C];
    segue_tensor *emission, *duration, *transition, *log_z, *gradient;
    segue_recording *recording;
    segue_weights *weights;
    segue_graph *graph;
} job;

static segue_status make(job *state, segue_shape shape, const void *data, segue_tensor **tensor)
{
    return segue_tensor_create(state->context, SEGUE_FLOAT32, shape, data, tensor);
}

/* With segments of one position and no transition scores, the positions are independent. */
static segue_status replay_scan(job *state, double *error)
{
    SEGUE_TRY(make(state, SEGUE_SHAPE(1, C), NULL, &state->duration));
    SEGUE_TRY(make(state, SEGUE_SHAPE(C, C), NULL, &state->transition));
    SEGUE_TRY(make(state, SEGUE_SHAPE(1), NULL, &state->log_z));
    segue_semicrf model = {
        .emission = state->emission, .duration = state->duration, .transition = state->transition};
    SEGUE_TRY(segue_recording_begin(state->context));
    SEGUE_TRY(segue_semicrf_logz(state->context, &model, state->log_z));
    SEGUE_TRY(segue_recording_end(state->context, &state->recording));
    SEGUE_TRY(segue_recording_replay(state->recording));
    float log_z;
    SEGUE_TRY(segue_tensor_read(state->log_z, &log_z, sizeof log_z));
    double expected = 0;
    for (int t = 0; t < T; t++)
        expected += log(exp((double)state->scores[t][0]) + exp((double)state->scores[t][1]));
    *error += fabs(log_z - expected);
    return SEGUE_OK;
}

/* exp(x + emission) is its own gradient. A graph's second run replays a recording. */
static segue_status run_graph(job *state, double *error)
{
    const segue_shape shape = SEGUE_SHAPE(1, T, C);
    SEGUE_TRY(make(state, shape, NULL, &state->gradient));
    SEGUE_TRY(segue_weights_create(state->context, 0, &state->weights));
    SEGUE_TRY(segue_weights_write(state->weights, "x", shape, &state->scores[0][0]));
    SEGUE_TRY(segue_graph_create(state->context, &(segue_graph_params){.weights = state->weights},
                                 &state->graph));
    segue_graph *graph = state->graph;
    segue_value *x = segue_graph_parameter(graph, "x", shape, (segue_initial){0});
    segue_value *sum = segue_nn_add(graph, x, segue_graph_input(graph, state->emission));
    segue_graph_differentiate(graph, segue_nn_exp(graph, sum), NULL);
    segue_graph_output_gradient(graph, x, state->gradient);
    SEGUE_TRY(segue_graph_run(graph));
    SEGUE_TRY(segue_graph_run(graph));
    float gradient[T][C];
    SEGUE_TRY(segue_tensor_read(state->gradient, gradient, sizeof gradient));
    for (int t = 0; t < T; t++)
        for (int c = 0; c < C; c++)
            *error += fabs(gradient[t][c] - exp(2.0 * state->scores[t][c]));
    return SEGUE_OK;
}

segue_status run_job(segue_context *context, int seed, double *error)
{
    job state = {.context = context};
    for (int t = 0; t < T; t++)
        for (int c = 0; c < C; c++)
            state.scores[t][c] = (float)sin(seed + t * C + c);
    *error = 0;
    segue_status status = make(&state, SEGUE_SHAPE(1, T, C), state.scores, &state.emission);
    if (status == SEGUE_OK)
        status = replay_scan(&state, error);
    if (status == SEGUE_OK)
        status = run_graph(&state, error);
    segue_graph_destroy(state.graph);
    segue_weights_destroy(state.weights);
    segue_recording_destroy(state.recording);
    segue_tensor *tensors[] = {state.emission, state.duration, state.transition, state.log_z,
                               state.gradient};
    for (size_t index = 0; index < sizeof tensors / sizeof(segue_tensor *); index++)
        segue_tensor_destroy(tensors[index]);
    return status;
}
