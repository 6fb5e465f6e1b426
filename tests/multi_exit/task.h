/* A toy task: each token votes for its number modulo the classes, and the lowest winner is the
 * label. The stored model was trained on it for 20 steps, so its exits often disagree. */
#ifndef TESTS_MULTI_EXIT_TASK_H
#define TESTS_MULTI_EXIT_TASK_H

#include "../devices.h"

enum { CLASSES = 4, VOCABULARY = 12, POSITIONS = 9, EXITS = 3, MAX_SAMPLES = 300 };

#define TASK_SIZES                                                                                 \
    .classes = CLASSES, .vocabulary = VOCABULARY, .positions = POSITIONS, .layers = EXITS,         \
    .width = 16, .heads = 2
#define STORED_MODEL FIXTURES "/multi_exit_v1.safetensors"

typedef struct task {
    segue_multi_exit_samples samples;
    int32_t lengths[MAX_SAMPLES], labels[MAX_SAMPLES], tokens[MAX_SAMPLES * POSITIONS];
    float logits[MAX_SAMPLES][EXITS][CLASSES];
} task;

/* Some sequences are empty. To be freed. */
task *draw_task(uint64_t seed, int64_t count);

segue_multi_exit *load_model(segue_context *context, const char *path);

/* Fills in the logits. */
void log_task(segue_context *context, const segue_multi_exit *model, task *data,
              segue_precision precision);

int32_t logged_answer(const task *data, int64_t sample, int exit);
double logged_accuracy(const task *data, int exit);

#endif
