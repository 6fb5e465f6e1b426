#include "toy.h"

#include "samples.h"

#include <stdlib.h>
#include <string.h>

void fill_toy_data(toy_data *data)
{
    for (int i = 0; i < TOY_COUNT; i++) {
        const segue_tokens prompt = numbered_sequence(i, data->ids[i][0]);
        for (int64_t at = 0; at < prompt.length; at++)
            data->ids[i][1][at] = prompt.ids[prompt.length - 1 - at];
        data->examples[i] = (segue_insertion_example){prompt, {data->ids[i][1], prompt.length}};
    }
}

int count_reversed(segue_context *context, segue_insertion_model *model, int count,
                   segue_precision precision)
{
    toy_data data;
    fill_toy_data(&data);
    segue_insertion_request requests[TOY_COUNT];
    for (int i = 0; i < count; i++)
        requests[i] = (segue_insertion_request){.prompt = data.examples[i].prompt};
    sample *samples =
        generate(context, model, requests, count,
                 (segue_insertion_sampling_params){.choice.greedy = true, .precision = precision});
    int right = 0;
    for (int i = 0; i < count; i++)
        right += !samples[i].reached_limit &&
                 same_tokens(tokens_of(&samples[i]), data.examples[i].target);
    free(samples);
    return right;
}

segue_insertion_trainer *new_trainer(segue_context *context, segue_insertion_model *model,
                                     const segue_insertion_example *examples, int64_t count,
                                     segue_insertion_training_params params)
{
    segue_insertion_trainer *trainer;
    OK(segue_insertion_trainer_create(model, examples, count, &params, &trainer));
    if (getenv("SEGUE_TEST_TENSOR_CORES"))
        cr_assert_eq(segue_insertion_trainer_describe(trainer)->precision, params.precision);
    return trainer;
}

void train_on_toy(segue_context *context, segue_insertion_model *model, int count,
                  segue_insertion_training_params params)
{
    toy_data data;
    fill_toy_data(&data);
    segue_insertion_trainer *trainer = new_trainer(context, model, data.examples, count, params);
    segue_training_progress progress;
    OK(segue_insertion_train(trainer, NULL, &progress));
    cr_expect_eq(progress.step, params.optimizer.steps);
    segue_insertion_trainer_destroy(trainer);
}

bool same_weights(segue_context *context, segue_insertion_model *first,
                  segue_insertion_model *second, const char *prefix)
{
    host_model a = copy_to_host(context, first), b = copy_to_host(context, second);
    bool same = a.weights.count == b.weights.count;
    for (size_t array = 0; same && array < a.weights.count; array++) {
        const char *name = a.weights.names[array];
        const double *other = parameter_values(&b.weights, name);
        same = strncmp(name, prefix, strlen(prefix)) != 0 ||
               (other && memcmp(a.weights.arrays[array], other,
                                count_of(a.weights.shapes[array]) * sizeof *other) == 0);
    }
    free_host_model(&a);
    free_host_model(&b);
    return same;
}
