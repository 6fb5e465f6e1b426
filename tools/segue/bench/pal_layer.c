/* segue bench pal --layer */
#include "arrays.h"
#include "graphs.h"
#include "pal/pal.h"

#include <segue/pal_layers.h>
#include <string.h>

static const char FLAG[] = "--layer";

struct command_option pal_layer_option(bool *given)
{
    return (struct command_option){
        FLAG + 2, NULL, "time an MPAL layer, which has options of its own", .flag = given};
}

bool asks_for_pal_layer(const struct invocation *call)
{
    for (int i = 1; i < call->argc; i++)
        if (strcmp(call->argv[i], FLAG) == 0)
            return true;
    return false;
}

static segue_value *build_layer(struct trial *trial)
{
    const int64_t *size = trial->sizes.size;
    segue_value *x = trial_input(trial, SEGUE_SHAPE(size[0], size[1], size[2]));
    return segue_layer_pal(trial->graph, "mix", x,
                           &(segue_pal_layer_params){.pal = {.heads = size[3], .levels = size[4]}});
}

static double layer_flops(const struct trial *trial)
{
    const int64_t *size = trial->sizes.size;
    return 4 * (double)(size[0] * size[1]) * (double)(size[2] * size[3]);
}

int run_bench_pal_layer(const struct invocation *call)
{
    static const struct sample_shape SAMPLES[] = {
        {"small", {5, {1, 1024, 512, 64, 64}}, ON_CPU},
        {"layer", {5, {1, 65536, 512, 64, 64}}, ON_GPU},
        {"training", {5, {64, 256, 512, 64, 64}}, ON_GPU},
    };
    bool given = true;
    const struct command_option selector = pal_layer_option(&given);
    const struct graph_part layer = {
        .axes = "B,T,W,H,L",
        .shape_help = "width W, H heads of L levels; or small, layer or training; may be repeated",
        .samples = SAMPLES,
        .sample_count = COUNT_OF(SAMPLES),
        .selector = &selector,
        .build = build_layer,
        .flops = layer_flops,
    };
    return run_graph_bench(call, &layer);
}
