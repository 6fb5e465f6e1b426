/* A toy task: the target is the prompt, reversed. */
#ifndef TESTS_INSERTION_TOY_H
#define TESTS_INSERTION_TOY_H

#include "model.h"

enum { TOY_LONGEST = 3, TOY_COUNT = 40 };

/* Every prompt, shortest first. */
typedef struct toy_data {
    int32_t ids[TOY_COUNT][2][TOY_LONGEST];
    segue_insertion_example examples[TOY_COUNT];
} toy_data;

void fill_toy_data(toy_data *data);

/* How many of the first `count` prompts the model reverses greedily. */
int count_reversed(segue_context *context, segue_insertion_model *model, int count,
                   segue_precision precision);

segue_insertion_trainer *new_trainer(segue_context *context, segue_insertion_model *model,
                                     const segue_insertion_example *examples, int64_t count,
                                     segue_insertion_training_params params);

/* Takes all the steps, on the first `count` examples. */
void train_on_toy(segue_context *context, segue_insertion_model *model, int count,
                  segue_insertion_training_params params);

bool same_weights(segue_context *context, segue_insertion_model *first,
                  segue_insertion_model *second, const char *prefix);

#endif
