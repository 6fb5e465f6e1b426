#include "steps.h"

const tour_job TOUR_JOBS[] = {
    {"tensors", tour_tensors, false},
    {"recording", tour_recording, false},
    {"npy", tour_npy, false},
    {"weights file", tour_weights_file, false},
    {"semicrf", tour_semicrf, false},
    {"semicrf paths", tour_semicrf_paths, false},
    {"semicrf dense", tour_semicrf_dense, false},
    {"semicrf hosted", tour_semicrf_hosted, false},
    {"semicrf chunks", tour_semicrf_chunks, false},
    {"stream", tour_stream, false},
    {"durations", tour_durations, false},
    {"pal", tour_pal, false},
    {"pal state", tour_pal_state, false},
    {"pal layers", tour_pal_layers, true},
    {"pal memory", tour_pal_memory, true},
    {"hysteresis", tour_hysteresis, false},
    {"elements", tour_elements, false},
    {"rows", tour_rows, false},
    {"sequences", tour_sequences, true},
    {"semicrf layer", tour_semicrf_layer, false},
    {"transformer", tour_transformer, true},
    {"training", tour_training, true},
    {"pretrained", tour_pretrained, true},
    {"insertion", tour_insertion, true},
    {"segmenter", tour_segmenter, false},
    {"gene finder", tour_gene_finder, false},
    {"cascade", tour_cascade, false},
    {"early exit", tour_early_exit, false},
    {"exit networks", tour_exit_networks, false},
    {"multi-exit", tour_multi_exit, true},
    {0},
};

tour_result tour_run(const tour_job *job, tour_params params)
{
    tour at = {.context = params.context, .params = params};
    job->run(&at);
    for (size_t i = 0; i < at.tensor_count; i++)
        segue_tensor_destroy(at.tensors[i]);
    return at.result;
}
