/* A segmenter's parameters and its convolutional encoder, in float64. */
#ifndef TESTS_SEGMENT_NETWORK_H
#define TESTS_SEGMENT_NETWORK_H

#include <segue/segmenter.h>

enum { MOST_PARAMETERS = 40 };

typedef struct parameter {
    char name[40];
    segue_shape shape;
    size_t count;
    double *values;
} parameter;

typedef struct network {
    segue_segmenter_config config;
    parameter parameters[MOST_PARAMETERS];
    size_t count;
} network;

network read_network(segue_segmenter *model);
void free_network(network *net);

const parameter *find_parameter(const network *net, const char *name);

/* The scores of `rows` positions of a strand from `first` on, which may lie beyond the record. To
 * be freed. */
double *encode(const network *net, const segue_segmenter_record *record, bool on_minus,
               int64_t first, int64_t rows);

#endif
