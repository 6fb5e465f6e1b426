/* Samples from a device, and all that the float64 process can give. */
#ifndef TESTS_INSERTION_SAMPLES_H
#define TESTS_INSERTION_SAMPLES_H

#include "model.h"

typedef struct sample {
    int length;
    int32_t tokens[MAX_TOKENS], steps[MAX_TOKENS];
    bool reached_limit;
} sample;

segue_tokens tokens_of(const sample *given);
bool same_samples(const sample *a, const sample *b);

/* In the requests' order, each received exactly once. To be freed. */
sample *generate(segue_context *context, segue_insertion_model *model,
                 const segue_insertion_request *requests, int64_t count,
                 segue_insertion_sampling_params params);

typedef void sample_visitor(void *user, const sample *possible, double probability);

/* Visits the end of each trajectory that the request can take. */
void enumerate_samples(host_model *host, segue_insertion_request request,
                       segue_insertion_sampling_params params, sample_visitor *visit, void *user);

#endif
