#include "defaults.h"

#include "network.h"
#include "priors.h"

/* K times the states, which the cost of a step follows. */
enum { RING_ENTRIES = 8192, LONGEST_TABLE = 1024 };

typedef struct input_defaults {
    int64_t width, layers, window;
    float dropout;
    double noise, learning_rate, weight_decay;
    /* On a GPU, and on a CPU. Passes are over the known positions. */
    int64_t batch[2], passes[2], least_steps[2], most_steps[2];
} input_defaults;

/* clang-format off */
static const input_defaults DEFAULTS[] = {
    [SEGUE_INPUT_VALUES] = {32, 5, 512, 0.1F, 0.02, 0.01, 0.1,
                            {16384, 4096}, {40, 15}, {400, 150}, {20000, 2000}},
    [SEGUE_INPUT_TOKENS] = {32, 2, 512, 0.3F, 0.55, 0.01, 1,
                            {1024, 1024}, {7, 7}, {300, 300}, {40000, 4000}},
    [SEGUE_INPUT_DNA] =    {32, 6, 2048, 0.1F, 0.05, 0.005, 0.1,
                            {32768, 8192}, {40, 10}, {400, 150}, {20000, 2000}},
    [SEGUE_INPUT_GENES] =  {32, 7, 1152, 0.15F, 0.18, 0.01, 1,
                            {49152, 12288}, {140, 10}, {1000, 300}, {10000, 2000}},
};
/* clang-format on */

segue_status segue_segment_complete_config(segue_segmenter *model, const segment_targets *targets)
{
    segue_segmenter_config *config = &model->config;
    const input_defaults *usual = &DEFAULTS[config->input];
    config->width = config->width ? config->width : usual->width;
    config->layers = config->layers ? config->layers : usual->layers;
    if (config->durations)
        return SEGUE_OK;
    int64_t steps = 0;
    SEGUE_TRY(segue_segment_long_length(model, targets, 0.99, &steps));
    const uint64_t longest =
        round_down(least(RING_ENTRIES / model->grammar.states, LONGEST_TABLE), 8);
    config->durations =
        (int64_t)least(round_up(steps + steps / 8, 8), longest) * model->grammar.stride;
    return SEGUE_OK;
}

int64_t segue_segment_window(const segue_segmenter *model)
{
    return (int64_t)most(DEFAULTS[model->config.input].window, 4 * margin_of(model));
}

double segue_segment_noise_share(const segue_segmenter *model)
{
    return DEFAULTS[model->config.input].noise;
}

static double or_usual(double given, double usual)
{
    return given != 0 ? given : usual;
}

void segue_segment_complete_training(const segue_segmenter *model, const segment_targets *targets,
                                     segue_segmenter_training_params *params)
{
    const input_defaults *usual = &DEFAULTS[model->config.input];
    const int device = is_on_cpu(model);
    segue_trainer_params *optimizer = &params->optimizer;
    if (params->batch == 0)
        params->batch = (int64_t)least(usual->batch[device], segue_segment_most_rows(model));
    params->dropout = (float)or_usual(params->dropout, usual->dropout);
    if (optimizer->steps == 0)
        optimizer->steps =
            (int64_t)between(usual->passes[device] * targets->known_positions / params->batch,
                             usual->least_steps[device], usual->most_steps[device]);
    optimizer->learning_rate = or_usual(optimizer->learning_rate, usual->learning_rate);
    optimizer->final_share = or_usual(optimizer->final_share, 0.01);
    optimizer->beta2 = or_usual(optimizer->beta2, 0.98);
    optimizer->weight_decay = or_usual(optimizer->weight_decay, usual->weight_decay);
}
