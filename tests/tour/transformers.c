/* Transformers: blocks, training with checkpoints, and pretrained models. */
#include "networks.h"

#include <stdio.h>

void tour_transformer(tour *at)
{
    tour_network network = tour_network_begin(at, false);
    segue_graph *graph = network.graph;
    segue_value *x = tour_input(at, graph, SEGUE_SHAPE(ROWS, WIDTH));
    segue_block_params block = {.norm.rms = true,
                                .causal = true,
                                .rotary = true,
                                .memory = x,
                                .hidden = WIDTH,
                                .swiglu = true};
    block.sequences = block.memory_sequences = tour_lengths(at, graph);
    tour_differentiate(at, graph, x, segue_transformer_stack(graph, "stack", x, 1, &block));
    tour_network_end(network);
}

typedef struct course {
    tour_network network;
    segue_trainer *trainer;
} course;

static course begin_course(tour *at)
{
    course made = {.network = tour_network_begin(at, true)};
    segue_graph *graph = made.network.graph;
    at->random = 0;
    segue_value *x = tour_input(at, graph, SEGUE_SHAPE(ROWS, WIDTH));
    segue_value *targets = tour_ids(at, graph, SEGUE_SHAPE(ROWS), TOKENS);
    x = segue_nn_dropout(graph, segue_layer_dense(graph, "dense", x, WIDTH, NULL), 0.25f, NULL);
    segue_value *loss = segue_nn_reduce(graph, segue_nn_cross_entropy(graph, x, targets),
                                        SEGUE_MEAN, SEGUE_ALL_AXES);
    const segue_note settings[] = {{"data", "drawn"}, {0}};
    segue_trainer_params params = {.steps = 6, .average_decay = 0.5, .settings = settings};
    DO(segue_trainer_create(made.network.weights, &params, &made.trainer));
    DO(segue_trainer_add_graph(made.trainer, graph, loss));
    return made;
}

static void end_course(course made)
{
    segue_trainer_destroy(made.trainer);
    tour_network_end(made.network);
}

void tour_training(tour *at)
{
    tour_file file = tour_file_named(at, "checkpoint.safetensors");
    course first = begin_course(at);
    for (int step = 0; step < 3; step++)
        DO(segue_trainer_step(first.trainer, NULL));
    DO(segue_trainer_save(first.trainer, file.path));
    end_course(first);

    course second = begin_course(at);
    segue_training_progress progress;
    segue_weights *average = NULL;
    DO(segue_trainer_run(second.trainer, &(segue_training_loop){.checkpoint = file.path}, NULL));
    DO(segue_trainer_load(second.trainer, file.path));
    DO(segue_trainer_progress(second.trainer, &progress));
    DO(segue_trainer_average(second.trainer, &average));
    DIGEST(progress.loss);
    tour_digest_weights(at, average);
    end_course(second);
}

static void store(tour *at, segue_weights *stored, const char *layer, const char *part,
                  segue_shape shape)
{
    char name[128];
    float values[WIDTH * WIDTH];
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = tour_draw(at) / 4;
    snprintf(name, sizeof name, "%s.%s", layer, part);
    DO(segue_weights_write(stored, name, shape, values));
}

static void store_layer(tour *at, segue_weights *stored, const char *layer, segue_shape weight)
{
    store(at, stored, layer, "weight", weight);
    store(at, stored, layer, "bias", SEGUE_SHAPE(WIDTH));
}

static segue_status write_config(const char *path)
{
    FILE *file = fopen(path, "w");
    if (!file)
        return SEGUE_BAD_FILE;
    fprintf(file,
            "{\"model_type\": \"vit\", \"hidden_size\": %d, \"intermediate_size\": %d, "
            "\"num_hidden_layers\": 1, \"num_attention_heads\": 2, \"num_channels\": 1, "
            "\"image_size\": [4, 20], \"patch_size\": 4}",
            WIDTH, WIDTH);
    return fclose(file) == 0 ? SEGUE_OK : SEGUE_BAD_FILE;
}

static void write_vit(tour *at)
{
    static const char *const DENSE[] = {"layers.0.attention.q_proj", "layers.0.attention.k_proj",
                                        "layers.0.attention.v_proj", "layers.0.attention.o_proj",
                                        "layers.0.mlp.fc1",          "layers.0.mlp.fc2"};
    static const char *const NORMS[] = {"layers.0.layernorm_before", "layers.0.layernorm_after",
                                        "layernorm"};
    segue_weights *stored = NULL;
    DO(segue_weights_create(at->context, 0, &stored));
    store(at, stored, "embeddings", "position_embeddings", SEGUE_SHAPE(1, LENGTH, WIDTH));
    store(at, stored, "embeddings", "cls_token", SEGUE_SHAPE(1, 1, WIDTH));
    store_layer(at, stored, "embeddings.patch_embeddings.projection", SEGUE_SHAPE(WIDTH, 1, 4, 4));
    for (size_t i = 0; i < COUNT_OF(DENSE); i++)
        store_layer(at, stored, DENSE[i], SEGUE_SHAPE(WIDTH, WIDTH));
    for (size_t i = 0; i < COUNT_OF(NORMS); i++)
        store_layer(at, stored, NORMS[i], SEGUE_SHAPE(WIDTH));
    DO(segue_weights_save(stored, tour_file_named(at, "model.safetensors").path, NULL));
    DO(write_config(tour_file_named(at, "config.json").path));
    segue_weights_destroy(stored);
}

void tour_pretrained(tour *at)
{
    write_vit(at);
    tour_network network = tour_network_begin(at, false);
    segue_graph *graph = network.graph;
    segue_pretrained model = {0};
    DO(segue_pretrained_load(network.weights, at->params.folder, NULL, &model));
    segue_pretrained_inputs inputs = {.pixels =
                                          tour_input(at, graph, SEGUE_SHAPE(BATCH, 1, 4, 20))};
    if (tour_is_well(at))
        tour_differentiate(at, graph, inputs.pixels,
                           segue_pretrained_forward(graph, &model, &inputs));
    tour_network_end(network);
}
