#include "runner.h"

#include "src/core/error.h"
#include "src/core/sizes.h"
#include "src/nn/graph.h"

#include <math.h>
#include <stdlib.h>

enum { USUAL_BATCH = 256, USUAL_LENGTH = 64, MAX_ROUND_BATCHES = 32, ROUND_BYTES = 8 << 20 };

/* As many as the widest value can have, and as leave room for several of those at once. */
static uint64_t most_rows(const segue_multi_exit *model)
{
    enum { VALUES_AT_ONCE = 16 };
    const segue_pretrained *body = &model->info.body;
    const segue_limits *limits = &segue_context_device(model->context)->limits;
    uint64_t bytes = least(limits->binding_bytes, limits->memory_bytes / VALUES_AT_ONCE);
    return least(bytes / sizeof(float), INT32_MAX) / most(3 * body->width, body->hidden);
}

/* Room for the longest batch of `like`, and for any one sample. */
static exit_batch choose_batch(const segue_multi_exit *model, int64_t batch,
                               const segue_multi_exit_samples *like)
{
    uint64_t positions = (uint64_t)model->info.body.positions;
    uint64_t usual = batch * least(USUAL_LENGTH, positions), longest = usual;
    if (like && like->count) {
        uint64_t all = 0, sum = longest = 0;
        for (int64_t i = 0; i < like->count; i++) {
            sum = (i % batch ? sum : 0) + (uint64_t)like->lengths[i];
            all += (uint64_t)like->lengths[i];
            longest = most(longest, sum);
        }
        usual = (uint64_t)((double)all / fmax((double)like->count / (double)batch, 1));
    }
    uint64_t rows = between(longest, positions, most_rows(model));
    return (exit_batch){batch, (int64_t)rows, (double)between(usual, 1, rows) / (double)rows};
}

segue_status segue_exit_runner_open(exit_runner *runner, const segue_multi_exit *model,
                                    segue_multi_exit_batching batching, segue_dtype dtype,
                                    int64_t planes, int64_t width)
{
    segue_context *context = model->context;
    *runner = (exit_runner){0};
    SEGUE_TRY(segue_exit_resolve_batch(model, USUAL_BATCH, &batching.batch));
    if (batching.like)
        SEGUE_TRY(segue_exit_check_samples(model, batching.like, NEEDS_LENGTHS));
    exit_batch batch = choose_batch(model, batching.batch, batching.like);
    SEGUE_TRY(segue_exit_network_open(&runner->network, model, batch,
                                      (segue_graph_params){.precision = batching.precision}));
    SEGUE_TRY(segue_tensor_create(context, dtype, SEGUE_SHAPE(planes, batch.samples, width), NULL,
                                  &runner->output));
    uint64_t bytes = segue_tensor_bytes(runner->network.input) + segue_tensor_bytes(runner->output);
    int64_t count = runner->round_batches =
        (int64_t)between(ROUND_BYTES / bytes, 1, MAX_ROUND_BATCHES);
    SEGUE_TRY(segue_tensor_create(context, SEGUE_INT32, SEGUE_SHAPE(count, exit_batch_words(batch)),
                                  NULL, &runner->inputs));
    SEGUE_TRY(segue_tensor_create(context, dtype, SEGUE_SHAPE(count, planes, batch.samples, width),
                                  NULL, &runner->outputs));
    runner->host_inputs = malloc(segue_tensor_bytes(runner->inputs));
    runner->host_outputs = malloc(segue_tensor_bytes(runner->outputs));
    return runner->host_inputs && runner->host_outputs ? SEGUE_OK
                                                       : segue_error_no_host_memory(model->error);
}

void segue_exit_runner_close(exit_runner *runner)
{
    segue_exit_network_close(&runner->network);
    segue_tensor_destroy(runner->output);
    segue_tensor_destroy(runner->inputs);
    segue_tensor_destroy(runner->outputs);
    free(runner->host_inputs);
    free(runner->host_outputs);
}

void segue_exit_runner_output(exit_runner *runner, int64_t plane, segue_value *value)
{
    segue_graph *graph = runner->network.graph;
    segue_shape shape = segue_value_shape(value);
    segue_tensor *view = NULL;
    if (segue_graph_status(graph) == SEGUE_OK)
        segue_graph_adopt(
            graph,
            segue_tensor_view(runner->output, plane * segue_shape_elements(shape), shape, &view));
    segue_graph_output(graph, value, view);
    segue_tensor_destroy(view);
}

/* `count` items of `item`'s size, from the `first` on. */
static segue_span items_of(const segue_tensor *list, const segue_tensor *item, int64_t first,
                           int64_t count)
{
    uint64_t bytes = segue_tensor_bytes(item);
    return segue_span_slice(segue_tensor_span(list), (uint64_t)first * bytes,
                            (uint64_t)count * bytes);
}

/* From the host's inputs to its outputs, with one transfer each way. */
static segue_status run_round(exit_runner *runner, int64_t batches)
{
    const exit_network *network = &runner->network;
    segue_work work = segue_work_begin(network->model->context);
    segue_work_write(&work, items_of(runner->inputs, network->input, 0, batches),
                     runner->host_inputs);
    for (int64_t index = 0; index < batches && work.status == SEGUE_OK; index++) {
        segue_work_copy(&work, segue_tensor_span(network->input),
                        items_of(runner->inputs, network->input, index, 1));
        if (work.status == SEGUE_OK)
            work.status = segue_graph_run(network->graph);
        segue_work_copy(&work, items_of(runner->outputs, runner->output, index, 1),
                        segue_tensor_span(runner->output));
    }
    segue_work_read(&work, runner->host_outputs,
                    items_of(runner->outputs, runner->output, 0, batches));
    return segue_work_end(&work);
}

segue_status segue_exit_run(exit_runner *runner, const segue_multi_exit_samples *samples,
                            exit_receiver *receive, void *user)
{
    exit_batch room = runner->network.batch;
    segue_context *context = runner->network.model->context;
    const int32_t *tokens = samples->tokens;
    for (int64_t next = 0; next < samples->count;) {
        int64_t firsts[MAX_ROUND_BATCHES + 1] = {next}, batches = 0;
        while (batches < runner->round_batches && next < samples->count) {
            exit_packing packing = segue_exit_begin_packing(
                room, runner->host_inputs + batches * exit_batch_words(room));
            while (next < samples->count &&
                   segue_exit_pack(&packing, tokens, samples->lengths[next]))
                tokens += samples->lengths[next++];
            firsts[++batches] = next;
        }
        SEGUE_TRY(run_round(runner, batches));
        for (int64_t i = 0; i < batches; i++)
            receive(user, runner, runner->host_outputs + i * segue_tensor_bytes(runner->output),
                    firsts[i], firsts[i + 1] - firsts[i]);
        segue_work work = segue_work_begin(context);
        segue_work_progress(&work, "samples", (uint64_t)next, (uint64_t)samples->count);
    }
    return segue_wait(context);
}
