#include "task.h"

#include "../allocate.h"
#include "../semicrf/random.h"

static int32_t first_largest(const float *numbers)
{
    int32_t best = 0;
    for (int32_t c = 0; c < CLASSES; c++)
        best = numbers[c] > numbers[best] ? c : best;
    return best;
}

task *draw_task(uint64_t seed, int64_t count)
{
    task *data = allocate(1, sizeof *data);
    data->samples = (segue_multi_exit_samples){count, data->lengths, data->tokens, data->labels};
    int32_t *token = data->tokens;
    for (int64_t i = 0; i < count; i++) {
        float votes[CLASSES] = {0};
        data->lengths[i] = (int32_t)random_between(&seed, 0, POSITIONS);
        for (int32_t at = 0; at < data->lengths[i]; at++, token++) {
            *token = (int32_t)random_between(&seed, 0, VOCABULARY - 1);
            votes[*token % CLASSES]++;
        }
        data->labels[i] = first_largest(votes);
    }
    return data;
}

segue_multi_exit *load_model(segue_context *context, const char *path)
{
    segue_multi_exit *model;
    OK(segue_multi_exit_load(context, path, &model, NULL));
    return model;
}

void log_task(segue_context *context, const segue_multi_exit *model, task *data,
              segue_precision precision)
{
    segue_multi_exit_batching batching = {64, .precision = precision};
    OK(segue_multi_exit_log(model, &data->samples, &batching, (float *)data->logits));
}

int32_t logged_answer(const task *data, int64_t sample, int exit)
{
    return first_largest(data->logits[sample][exit]);
}

double logged_accuracy(const task *data, int exit)
{
    double right = 0;
    for (int64_t i = 0; i < data->samples.count; i++)
        right += logged_answer(data, i, exit) == data->labels[i];
    return right / (double)data->samples.count;
}
