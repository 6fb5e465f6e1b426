#include "token_samples.h"

#include "arrays.h"
#include "device.h"
#include "json_output.h"
#include "labels.h"
#include "report.h"

#include <stdlib.h>

segue_multi_exit_samples samples_read(const struct sample_paths *paths,
                                      const segue_pretrained *body, int64_t classes)
{
    if (paths->encoder.lengths && paths->encoder.mask)
        fail_usage("give either --lengths or --mask");
    struct encoder_inputs inputs = encoder_inputs_open(&paths->encoder, body);
    int32_t *lengths = allocate(inputs.batch, sizeof *lengths);
    segue_multi_exit_samples samples = {inputs.batch, .lengths = lengths};
    for (int64_t i = 0; i < samples.count; i++)
        lengths[i] = (int32_t)encoder_length(&inputs, i);
    /* Each sequence's padding is overwritten by the next. */
    int32_t *tokens = allocate(samples_token_count(&samples) + inputs.longest, sizeof *tokens);
    samples.tokens = tokens;
    for (int64_t i = 0; i < samples.count; tokens += lengths[i++])
        encoder_read_tokens(&inputs, i, tokens);
    encoder_inputs_close(&inputs);
    if (paths->labels)
        samples.labels = labels_read(
            paths->labels, &(segue_exit_log){.samples = samples.count, .classes = classes},
            (struct names){.path = paths->encoder.tokens});
    return samples;
}

void samples_free(segue_multi_exit_samples samples)
{
    free((void *)samples.lengths);
    free((void *)samples.tokens);
    free((void *)samples.labels);
}

int64_t samples_token_count(const segue_multi_exit_samples *samples)
{
    int64_t count = 0;
    for (int64_t i = 0; i < samples->count; i++)
        count += samples->lengths[i];
    return count;
}

json_t *describe_served(const segue_multi_exit *model, const segue_multi_exit_samples *samples,
                        struct served served)
{
    const segue_multi_exit_info *info = segue_multi_exit_describe(model);
    int64_t stops[SEGUE_EXIT_MAX_EXITS] = {0};
    double shares = 0, token_shares = 0, right = 0, count = (double)samples->count;
    for (int64_t i = 0; i < samples->count; i++) {
        double share =
            (double)info->depths[served.exits[i]] / (double)info->depths[info->exits - 1];
        stops[served.exits[i]]++;
        shares += share;
        token_shares += share * samples->lengths[i];
        right += samples->labels && served.answers[i] == samples->labels[i];
    }
    json_t *list = json_array();
    for (int64_t exit = 0; exit < info->exits; exit++)
        json_array_append_new(list, json_integer(stops[exit]));
    return json_pack(
        "{so so so so*}", "layer_share", json_number_or_null(shares / count), "token_layer_share",
        json_number_or_null(token_shares / (double)samples_token_count(samples)), "stops", list,
        "accuracy", samples->labels ? json_number_or_null(right / count) : NULL);
}

segue_multi_exit *load_multi_exit(segue_context *context, const char *path)
{
    segue_multi_exit *model;
    check(context, segue_multi_exit_load(context, path, &model, NULL));
    remember_read(path);
    return model;
}

segue_exit_policy *load_exit_policy(const char *path)
{
    if (!path)
        return NULL;
    segue_exit_policy *policy;
    segue_error error;
    if (segue_exit_policy_load(path, &policy, NULL, &error) != SEGUE_OK)
        fail("%s", error.message);
    remember_read(path);
    return policy;
}
