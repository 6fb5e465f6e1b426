/* A tiny classifier with its trainer. It learns to give each token the next as its class. */
#ifndef TESTS_NN_TRAINING_TOY_H
#define TESTS_NN_TRAINING_TOY_H

#include "tests/devices.h"

enum { TOY_TOKENS = 4, TOY_WIDTH = 8, TOY_ROWS = 8, TOY_MOST_FLOATS = 128 };

/* The parameters are "table", "head" and "bias", and "idle", which no graph uses. */
typedef struct toy_recipe {
    segue_trainer_params params;
    segue_graph_params graph_params;
    float dropout;
    int more_classes;
    const char *frozen, *extra; /* a parameter's name, or NULL */
    float table_rate_factor;    /* or 0 */
    float idle;
    bool two_graphs; /* odd steps take a batch of twice the rows */
} toy_recipe;

typedef struct toy_model {
    segue_context *context;
    toy_recipe recipe;
    segue_weights *weights;
    segue_trainer *trainer;
    segue_graph *graphs[2];
    segue_tensor *tokens[2], *targets[2], *loss_factor;
    int64_t bad_token_step, bad_loss_step; /* 0 for none */
} toy_model;

/* From -1 to 1, in few enough bits to be scaled exactly. */
float toy_draw(uint64_t *random);

toy_model *toy_open(segue_context *context, toy_recipe recipe);
void toy_close(toy_model *toy);

/* A graph over any weights, on the inputs of the toy's graph `bucket`. */
segue_graph *toy_graph(const toy_model *toy, segue_graph_params params, int bucket,
                       segue_value **loss);

segue_training_fill toy_fill;
segue_status toy_run(toy_model *toy, int64_t until, const char *checkpoint);
segue_training_progress toy_progress(const toy_model *toy);

typedef struct toy_values {
    float of[TOY_MOST_FLOATS];
} toy_values;

/* All the parameters, then zeros. */
toy_values toy_read(segue_weights *weights);
bool toy_values_equal(toy_values first, toy_values second);

#endif
