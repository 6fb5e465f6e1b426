/* The Insertion Process: a model that builds a sequence by choosing where to insert, what, and when
 * to stop, and that learns a good order to do it in. Tokens are numbers below the vocabulary's
 * size. The calls wait for their work, and describe a failure in segue_context_error. */
#ifndef SEGUE_INSERTION_H
#define SEGUE_INSERTION_H

#include <segue/insertion_pieces.h>
#include <segue/training.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SEGUE_INSERTION_MAX_PROMPT 4096
#define SEGUE_INSERTION_MAX_VOCABULARY 262144
#define SEGUE_INSERTION_MAX_EXACT 16 /* tokens, for an exact likelihood */
#define SEGUE_INSERTION_MAX_LAYERS 256
#define SEGUE_INSERTION_MAX_WIDTH 16384
#define SEGUE_INSERTION_MAX_HIDDEN 65536
#define SEGUE_INSERTION_MAX_BATCH 65536
#define SEGUE_INSERTION_MAX_TRAINING_DRAWS 64
#define SEGUE_INSERTION_MAX_SCORE_DRAWS (1 << 20)

typedef struct segue_tokens {
    const int32_t *ids;
    int64_t length; /* may be 0 */
} segue_tokens;

typedef struct segue_insertion_example {
    segue_tokens prompt, target;
} segue_insertion_example;

/* The model */

typedef struct segue_insertion_model segue_insertion_model;

/* Pre-norm blocks with RMSNorm, RoPE and SwiGLU, without biases. A head's width must be even. */
typedef struct segue_insertion_network {
    int64_t layers, width, heads, hidden;
} segue_insertion_network;

typedef struct segue_insertion_config {
    int64_t vocabulary;
    int64_t max_length, max_prompt; /* in tokens */
    segue_insertion_network decoder;
    segue_insertion_network posterior; /* only for a learned order */
    segue_insertion_order order;
    segue_insertion_stop stop;
} segue_insertion_config;

/* Replaces each size that is 0 by one that suits these training examples and the device. */
SEGUE_API segue_status segue_insertion_suggest(segue_context *context,
                                               const segue_insertion_example *examples,
                                               int64_t count, segue_insertion_config *config);

/* An untrained model. */
SEGUE_API segue_status segue_insertion_create(segue_context *context,
                                              const segue_insertion_config *config, uint64_t seed,
                                              segue_insertion_model **model);

/* Call it before destroying the context. NULL is ignored. */
SEGUE_API void segue_insertion_destroy(segue_insertion_model *model);

SEGUE_API const segue_insertion_config *
segue_insertion_describe(const segue_insertion_model *model);

/* They belong to the model. For NAME "decoder" and, with a learned order, "posterior":
 *
 *   NAME.tokens [vocabulary + 2, W]   the last two rows are the begin and the end token
 *   NAME.places [max_prompt + max_length + 2, W]
 *   NAME.marks [vocabulary + 2, 16]   NAME.neighbours [3,W,W]     NAME.tallies, a dense layer
 *   NAME.layers.0 and so on           NAME.norm
 *
 * with the dense layers decoder.content and, without biases, decoder.location and posterior.score,
 * whose result counts 4 times. The three tables count 8 times.
 *
 * A network reads the prompt, the begin token, t tokens and the end token. A row's place is its
 * position up to the begin token, and after it max_prompt + 1 + t. With e = token + place, the
 * first block gets e, plus its convolution with NAME.neighbours, plus tanh of NAME.tallies of two
 * sums of marks: up to the row, and from it on. */
SEGUE_API segue_weights *segue_insertion_weights(segue_insertion_model *model);

/* One safetensors file, replaced atomically. `notes`, such as a vocabulary, may be NULL; keys that
 * begin with "insertion." are the model's own. */
SEGUE_API segue_status segue_insertion_save(segue_insertion_model *model, const char *path,
                                            const segue_note *notes);

/* `notes`, unless NULL, gets a list for segue_notes_destroy. */
SEGUE_API segue_status segue_insertion_load(segue_context *context, const char *path,
                                            segue_insertion_model **model, segue_note **notes);

/* Training. The loss is the negative ELBO for each token, a stop counting as one. */

typedef struct segue_insertion_trainer segue_insertion_trainer;

typedef struct segue_insertion_training_params {
    /* Where 0, the steps, the learning rate, the final share, beta2 and the weight decay suit the
     * data, the model and the device. No moving average is kept. */
    segue_trainer_params optimizer;
    /* The mean number of examples in a step, which takes as many as fill its rows. 0 suits the data
     * and the device. */
    int64_t batch;
    int64_t draws; /* RLOO's prefixes for each example, with a learned order; 0 means 2 */
    /* A learned order stays uniform for this share of the steps, so that the decoder has tried
     * every order before the posterior favours some. 0 means a default; or SEGUE_NONE. */
    double uniform_share;
    float dropout;
    segue_precision precision;
    uint64_t seed;
} segue_insertion_training_params;

/* The examples must outlast the trainer. `params` may be NULL, for the defaults. */
SEGUE_API segue_status segue_insertion_trainer_create(segue_insertion_model *model,
                                                      const segue_insertion_example *examples,
                                                      int64_t count,
                                                      const segue_insertion_training_params *params,
                                                      segue_insertion_trainer **trainer);

/* Call it before destroying the model. NULL is ignored. */
SEGUE_API void segue_insertion_trainer_destroy(segue_insertion_trainer *trainer);

/* With the defaults filled in, and the precision that is in use. */
SEGUE_API const segue_insertion_training_params *
segue_insertion_trainer_describe(const segue_insertion_trainer *trainer);

/* segue_trainer_run, with batches of its own: `loop`, which may be NULL, has no `fill`. Between two
 * calls the model can be used. */
SEGUE_API segue_status segue_insertion_train(segue_insertion_trainer *trainer,
                                             const segue_training_loop *loop,
                                             segue_training_progress *progress);

/* How many examples the steps so far have taken, with repeats. */
SEGUE_API int64_t segue_insertion_examples_seen(const segue_insertion_trainer *trainer);

/* Scoring */

typedef struct segue_insertion_scoring_params {
    /* The sum over all orders, from 2^length passes of the decoder. Otherwise the ELBO. */
    bool exact;
    /* The orders that the ELBO is averaged over, each with all length + 1 of its steps. 0 means 8,
     * or 1 from left to right; but for up to 8 tokens, the mean over all orders, without noise. */
    int64_t draws;
    uint64_t seed;
    segue_precision precision;
    /* Told how many examples are done. Returning false stops the call, with SEGUE_OK. May be NULL.
     */
    bool (*report)(void *user, int64_t done);
    void *user;
} segue_insertion_scoring_params;

/* log p(target | prompt) of each example, in nats. `params` may be NULL. */
SEGUE_API segue_status segue_insertion_score(segue_insertion_model *model,
                                             const segue_insertion_example *examples, int64_t count,
                                             const segue_insertion_scoring_params *params,
                                             double *scores);

/* Generating */

#define SEGUE_INSERTION_GAP (-1)

typedef struct segue_insertion_request {
    segue_tokens prompt;
    /* Fixed tokens, which stay in order, with SEGUE_INSERTION_GAP wherever others may go, the two
     * ends included. An empty pattern is one gap. */
    segue_tokens pattern;
} segue_insertion_request;

typedef struct segue_insertion_sample {
    int64_t index; /* of its request */
    segue_tokens tokens;
    const int32_t *steps; /* the one that inserted each token, from 1; 0 for a fixed token */
    bool reached_limit;   /* the model chose to insert at the length limit, so this is unfinished */
} segue_insertion_sample;

typedef struct segue_insertion_sampling_params {
    segue_sample_params choice; /* of each move, and then of its token */
    int64_t max_length;         /* 0 means the model's */
    int64_t min_insertions;     /* stopping is ruled out until so many, if there is a gap */
    uint64_t seed;              /* with a request's index, decides its random numbers */
    segue_precision precision;
    /* Gets each sample once, in the order in which they finish. The arrays last for the call.
     * Returning false stops the generation, with SEGUE_OK. */
    bool (*receive)(void *user, const segue_insertion_sample *sample);
    void *user;
} segue_insertion_sampling_params;

/* One sample for each request. NULL asks for `count` free samples. The model keeps the graphs and
 * their working memory for later calls. */
SEGUE_API segue_status segue_insertion_generate(segue_insertion_model *model,
                                                const segue_insertion_request *requests,
                                                int64_t count,
                                                const segue_insertion_sampling_params *params);

#ifdef __cplusplus
}
#endif
#endif
