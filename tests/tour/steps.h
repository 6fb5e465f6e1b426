/* What jobs are written with. After a failure every step does nothing, so a job is a straight list
 * of steps, followed by the calls that destroy what it made. */
#ifndef TESTS_TOUR_STEPS_H
#define TESTS_TOUR_STEPS_H

#include "src/core/sizes.h"
#include "tour.h"

enum { TOUR_MAX_TENSORS = 128 };

struct tour {
    segue_context *context;
    tour_params params;
    tour_result result;
    segue_error error; /* for the calls that have no context */
    segue_tensor *tensors[TOUR_MAX_TENSORS];
    bool is_output[TOUR_MAX_TENSORS];
    size_t tensor_count;
    uint64_t random;
};

#define DO(call)                                                                                   \
    do {                                                                                           \
    } while (tour_is_well(at) && tour_retries(at, (call), #call))

static inline bool tour_is_well(const tour *at)
{
    return at->result.status == SEGUE_OK;
}

bool tour_retries(tour *at, segue_status status, const char *call);

/* From -1 to 1, and the same in every run. */
float tour_draw(tour *at);

typedef struct tour_file {
    char path[512];
} tour_file;

tour_file tour_file_named(const tour *at, const char *name);

/* The tour owns these tensors. */
segue_tensor *tour_tensor(tour *at, segue_dtype dtype, segue_shape shape, const void *data);
segue_tensor *tour_floats(tour *at, segue_shape shape);
/* Each element's number, modulo `bound`. */
segue_tensor *tour_integers(tour *at, segue_shape shape, int32_t bound);
/* `words`, which holds the contents, must outlast the job's calls. */
segue_tensor *tour_hosted(tour *at, segue_dtype dtype, segue_shape shape, void *words);
/* One that tour_read_outputs adds to the digest. */
segue_tensor *tour_output(tour *at, segue_dtype dtype, segue_shape shape);
/* Has the graph write a value to such a tensor. */
void tour_keep(tour *at, segue_graph *graph, segue_value *value);

void tour_read_outputs(tour *at);
void tour_digest(tour *at, const void *data, size_t bytes);
void tour_digest_weights(tour *at, segue_weights *weights);

#define DIGEST(variable) tour_digest(at, &(variable), sizeof(variable))

/* The jobs, by file. */
typedef void tour_function(tour *at);
tour_function tour_tensors, tour_recording, tour_npy, tour_weights_file;
tour_function tour_semicrf, tour_semicrf_paths, tour_semicrf_dense, tour_semicrf_hosted,
    tour_semicrf_chunks, tour_stream, tour_durations;
tour_function tour_pal, tour_pal_state, tour_pal_layers, tour_pal_memory, tour_hysteresis;
tour_function tour_elements, tour_rows, tour_sequences, tour_semicrf_layer, tour_transformer,
    tour_training, tour_pretrained;
tour_function tour_insertion, tour_segmenter, tour_gene_finder;
tour_function tour_cascade, tour_early_exit, tour_exit_networks, tour_multi_exit;

#endif
