/* Small models, and their forward pass in float64 from the documented weights. */
#ifndef TESTS_INSERTION_MODEL_H
#define TESTS_INSERTION_MODEL_H

#include "../nn/harness.h"
#include "process.h"

enum { V = 3, MAX_TOKENS = 80, MAX_ROWS = 128, MAX_WIDTH = 16 };

#define TOKENS(...)                                                                                \
    ((segue_tokens){(const int32_t[]){__VA_ARGS__},                                                \
                    sizeof((int32_t[]){__VA_ARGS__}) / sizeof(int32_t)})
#define NO_TOKENS ((segue_tokens){0})

/* All have heads of one width, as each width compiles its own kernels. */
segue_insertion_config small_config(segue_insertion_order order, segue_insertion_stop stop);

segue_insertion_model *new_model(segue_context *context, segue_insertion_config config,
                                 uint64_t seed);

/* An untrained model chooses evenly, which would hide mistakes, so this one's weights are noisy. */
segue_insertion_model *noisy_model(segue_context *context, segue_insertion_config config,
                                   uint64_t seed);

typedef struct host_model {
    segue_insertion_config config;
    test_data weights;
    segue_tokens prompt;
    double location[MAX_ROWS], content[MAX_ROWS * (V + 1)];
} host_model;

host_model copy_to_host(segue_context *context, segue_insertion_model *model);
void copy_to_device(segue_context *context, const host_model *host, segue_insertion_model *model);
void free_host_model(host_model *host);

/* After the host model's prompt. The result lasts until the next call. */
reading decode_tokens(host_model *host, const int32_t *tokens, int count);

/* For any length from left to right, where the likelihood is then left out. */
enumerated enumerate_example(host_model *host, segue_insertion_example example);

/* Every sequence of up to `longest` tokens, shortest first, is numbered. */
int sequences_up_to(int longest);
int number_of_sequence(segue_tokens tokens);
segue_tokens numbered_sequence(int number, int32_t *ids);

segue_tokens random_tokens(int32_t *ids, int64_t length, uint64_t *random);
bool same_tokens(segue_tokens a, segue_tokens b);

/* To be freed. */
double *scores_of(segue_context *context, segue_insertion_model *model,
                  const segue_insertion_example *examples, int64_t count,
                  segue_insertion_scoring_params params);

#endif
