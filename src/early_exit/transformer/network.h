/* The forward pass of a model over a packed batch, built one exit at a time. */
#ifndef SEGUE_MULTI_EXIT_NETWORK_H
#define SEGUE_MULTI_EXIT_NETWORK_H

#include "samples.h"

typedef struct exit_network {
    const segue_multi_exit *model;
    exit_batch batch;
    segue_graph *graph;
    segue_tensor *input; /* a batch, as exit_batch lays it out */
    int64_t exit;        /* the next to be built */
    segue_value *labels, *hidden;
    segue_sequences sequences;
} exit_network;

/* Where a network takes samples over from another. Its tokens are then numbers of rows. */
typedef struct exit_handover {
    int64_t exit;         /* the next that they meet */
    segue_tensor *hidden; /* [rows, width] */
    double share;         /* of a usual batch that is expected */
} exit_handover;

/* Builds the embedding, unless it starts `from` a handover. Fills in `weights`. Close the network
 * even after a failure. */
segue_status segue_exit_network_open(exit_network *network, const segue_multi_exit *model,
                                     exit_batch batch, segue_graph_params params,
                                     const exit_handover *from);
void segue_exit_network_close(exit_network *network);

/* Builds the layers up to the next exit, and returns its logits, [samples, classes]. */
segue_value *segue_exit_network_advance(exit_network *network);

/* Takes the samples for which `stop` is not 0 out of the later layers. About `share` of the batch
 * is expected to go on. */
void segue_exit_network_dismiss(exit_network *network, segue_value *stop, double share);

#endif
