#include "runner.h"

#include "src/core/error.h"
#include "src/core/sizes.h"
#include "src/nn/graph.h"

#include <math.h>
#include <stdlib.h>

enum { USUAL_BATCH = 256, USUAL_LENGTH = 64, ROUND_BYTES = 8 << 20 };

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

segue_status segue_exit_complete_plan(exit_plan *plan, segue_multi_exit_batching batching)
{
    SEGUE_TRY(segue_exit_resolve_batch(plan->model, USUAL_BATCH, &batching.batch));
    if (batching.like)
        SEGUE_TRY(segue_exit_check_samples(plan->model, batching.like, NEEDS_LENGTHS));
    plan->precision = batching.precision;
    plan->batch = choose_batch(plan->model, batching.batch, batching.like);
    uint64_t words = exit_batch_words(plan->batch) + plan->planes * batching.batch * plan->width;
    plan->round_batches =
        (int64_t)between(ROUND_BYTES / sizeof(int32_t) / words, 1, MAX_ROUND_BATCHES);
    return SEGUE_OK;
}

segue_status segue_exit_store_open(exit_store *store, const exit_plan *plan, segue_dtype dtype,
                                   int64_t rows, int64_t width)
{
    segue_context *context = plan->model->context;
    SEGUE_TRY(segue_tensor_create(context, dtype, SEGUE_SHAPE(rows, width), NULL, &store->batch));
    return segue_tensor_create(context, dtype, SEGUE_SHAPE(plan->round_batches * rows, width), NULL,
                               &store->round);
}

void segue_exit_store_close(exit_store *store)
{
    segue_tensor_destroy(store->batch);
    segue_tensor_destroy(store->round);
}

segue_status segue_exit_runner_open(exit_runner *runner, const exit_plan *plan,
                                    const exit_handover *from)
{
    const segue_multi_exit *model = plan->model;
    *runner = (exit_runner){.round_batches = plan->round_batches};
    SEGUE_TRY(segue_exit_network_open(&runner->network, model, plan->batch,
                                      (segue_graph_params){.precision = plan->precision}, from));
    SEGUE_TRY(segue_tensor_create(model->context, SEGUE_INT32,
                                  SEGUE_SHAPE(plan->round_batches, exit_batch_words(plan->batch)),
                                  NULL, &runner->inputs));
    SEGUE_TRY(segue_exit_store_open(&runner->output, plan, plan->dtype,
                                    plan->planes * plan->batch.samples, plan->width));
    runner->host_inputs = malloc(segue_tensor_bytes(runner->inputs));
    runner->host_outputs = malloc(segue_tensor_bytes(runner->output.round));
    return runner->host_inputs && runner->host_outputs ? SEGUE_OK
                                                       : segue_error_no_host_memory(model->error);
}

void segue_exit_runner_close(exit_runner *runner)
{
    segue_exit_network_close(&runner->network);
    segue_tensor_destroy(runner->inputs);
    segue_exit_store_close(&runner->output);
    free(runner->host_inputs);
    free(runner->host_outputs);
}

void segue_exit_runner_output(exit_runner *runner, int64_t plane, segue_value *value)
{
    segue_graph *graph = runner->network.graph;
    segue_shape shape = segue_value_shape(value);
    segue_tensor *view = NULL;
    if (segue_graph_status(graph) == SEGUE_OK)
        segue_graph_adopt(graph,
                          segue_tensor_view(runner->output.batch,
                                            plane * segue_shape_elements(shape), shape, &view));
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

static void keep(segue_work *work, const exit_store *store, int64_t batch)
{
    if (store)
        segue_work_copy(work, items_of(store->round, store->batch, batch, 1),
                        segue_tensor_span(store->batch));
}

static void pack_round(exit_runner *runner, segue_multi_exit_samples *left)
{
    exit_batch room = runner->network.batch;
    int64_t taken = 0, batches = 0;
    while (batches < runner->round_batches && taken < left->count) {
        exit_packing packing =
            segue_exit_begin_packing(room, runner->host_inputs + batches * exit_batch_words(room));
        while (taken < left->count && segue_exit_pack(&packing, left->tokens, left->lengths[taken],
                                                      left->labels ? left->labels[taken] : -1))
            left->tokens += left->lengths[taken++];
        runner->firsts[++batches] = taken;
    }
    runner->batches = batches;
    left->count -= taken;
    left->lengths += taken;
    left->labels = left->labels ? left->labels + taken : NULL;
}

segue_status segue_exit_run_round(exit_runner *runner, segue_multi_exit_samples *samples)
{
    const exit_network *network = &runner->network;
    pack_round(runner, samples);
    segue_work work = segue_work_begin(network->model->context);
    segue_work_write(&work, items_of(runner->inputs, network->input, 0, runner->batches),
                     runner->host_inputs);
    for (int64_t index = 0; index < runner->batches && work.status == SEGUE_OK; index++) {
        segue_work_copy(&work, segue_tensor_span(network->input),
                        items_of(runner->inputs, network->input, index, 1));
        if (work.status == SEGUE_OK)
            work.status = segue_graph_run(network->graph);
        keep(&work, &runner->output, index);
        keep(&work, runner->hidden, index);
        keep(&work, runner->memory, index);
    }
    segue_work_read(&work, runner->host_outputs,
                    items_of(runner->output.round, runner->output.batch, 0, runner->batches));
    return segue_work_end(&work);
}

segue_status segue_exit_run(exit_runner *runner, const segue_multi_exit_samples *samples,
                            exit_receiver *receive, void *user)
{
    segue_context *context = runner->network.model->context;
    segue_multi_exit_samples left = {samples->count, samples->lengths, .tokens = samples->tokens};
    while (left.count) {
        int64_t first = samples->count - left.count;
        SEGUE_TRY(segue_exit_run_round(runner, &left));
        SEGUE_TRY(receive(user, runner, first));
        segue_work work = segue_work_begin(context);
        segue_work_progress(&work, "samples", (uint64_t)(samples->count - left.count),
                            (uint64_t)samples->count);
    }
    return segue_wait(context);
}
