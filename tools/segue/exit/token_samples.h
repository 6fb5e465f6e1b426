/* Files of tokens and labels, as the samples of a multi-exit transformer. */
#ifndef SEGUE_TOOL_EXIT_TOKEN_SAMPLES_H
#define SEGUE_TOOL_EXIT_TOKEN_SAMPLES_H

#include "command.h"
#include "nn/encoder_inputs.h"

#include <jansson.h>
#include <segue/multi_exit.h>

struct sample_paths {
    struct encoder_paths encoder;
    const char *labels; /* may be NULL */
};

/* Three rows of a list of options. */
#define SAMPLE_OPTIONS(paths, is_required)                                                         \
    {"tokens", "FILE", "token ids, [N, T]", is_required, .text = &(paths).encoder.tokens},         \
        {"lengths", "FILE", "[N]; the rest of each row is padding",                                \
         .text = &(paths).encoder.lengths},                                                        \
    {                                                                                              \
        "mask", "FILE", "or an attention mask, [N, T]: ones, then zeros",                          \
            .text = &(paths).encoder.mask                                                          \
    }

/* Tokens must be within the body's vocabulary and positions, and labels below `classes`. */
segue_multi_exit_samples samples_read(const struct sample_paths *paths,
                                      const segue_pretrained *body, int64_t classes);
void samples_free(segue_multi_exit_samples samples);

int64_t samples_token_count(const segue_multi_exit_samples *samples);

/* What a server gave for some samples. */
struct served {
    int32_t *answers, *exits;
};

/* An object with `layer_share`, the mean share of the model's layers that a sample ran;
 * `token_layer_share`, the same for a token; `stops`, how many samples stopped at each exit; and
 * with labels, `accuracy`. */
json_t *describe_served(const segue_multi_exit *model, const segue_multi_exit_samples *samples,
                        struct served served);

/* Neither path may be overwritten later. A NULL path gives no policy. */
segue_multi_exit *load_multi_exit(segue_context *context, const char *path);
segue_exit_policy *load_exit_policy(const char *path);

#endif
