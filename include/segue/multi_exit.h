/* A transformer that classifies sequences of tokens, with an exit after several of its layers. It
 * is served under any policy of early_exit.h, and finished samples leave the batch on the device.
 * See docs/multi-exit.md. */
#ifndef SEGUE_MULTI_EXIT_H
#define SEGUE_MULTI_EXIT_H

#include <segue/early_exit.h>
#include <segue/pretrained.h>
#include <segue/training.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SEGUE_MULTI_EXIT_MAX_LAYERS 1024
#define SEGUE_MULTI_EXIT_MAX_BATCH 65536

/* Models */

typedef struct segue_multi_exit segue_multi_exit;

typedef struct segue_multi_exit_params {
    int64_t classes;
    /* A BERT, DistilBERT or GPT-2, as segue_pretrained_load takes it. With NULL, the body is a new
     * pre-norm encoder of the five sizes that follow, which must otherwise be 0. */
    const char *folder;
    int64_t vocabulary, positions, layers, width, heads;
    /* [exits]: how many layers come before each exit, rising from 1 or more. With no exits given,
     * one follows every layer. */
    const int64_t *depths;
    int64_t exits;
    uint64_t seed; /* of the new parameters */
} segue_multi_exit_params;

SEGUE_API segue_status segue_multi_exit_create(segue_context *context,
                                               const segue_multi_exit_params *params,
                                               segue_multi_exit **model);

/* Call it after destroying what was made from the model, and before destroying the context. NULL is
 * ignored. */
SEGUE_API void segue_multi_exit_destroy(segue_multi_exit *model);

typedef struct segue_multi_exit_info {
    segue_pretrained body; /* named "body"; a new one's architecture is "segue" */
    int64_t classes, exits;
    int64_t depths[SEGUE_EXIT_MAX_EXITS];
    /* The body's parameters; and for exit M, exits.M.weight [classes,W] and exits.M.bias, which
     * take the mean of a sequence's rows. Unless the body is post-norm, exits.M.norm comes between.
     */
    segue_weights *weights;
} segue_multi_exit_info;

/* It belongs to the model. NULL for NULL. */
SEGUE_API const segue_multi_exit_info *segue_multi_exit_describe(const segue_multi_exit *model);

/* Waits, then writes one safetensors file, with `notes`, which may be NULL. The file is replaced
 * only once the new one is whole and on the disk. */
SEGUE_API segue_status segue_multi_exit_save(const segue_multi_exit *model, const char *path,
                                             const segue_note *notes);

/* `notes`, unless NULL, gets a list for segue_notes_destroy. */
SEGUE_API segue_status segue_multi_exit_load(segue_context *context, const char *path,
                                             segue_multi_exit **model, segue_note **notes);

/* Sequences of tokens, on the host. */
typedef struct segue_multi_exit_samples {
    int64_t count;
    const int32_t *lengths; /* [count], each from 0 to the body's positions */
    const int32_t *tokens;  /* one sequence after another */
    const int32_t *labels;  /* [count], only for training */
} segue_multi_exit_samples;

/* Training */

typedef struct segue_multi_exit_course segue_multi_exit_course;

typedef struct segue_multi_exit_course_params {
    int64_t batch; /* samples in a step; 0 means 64 */
    bool frozen;   /* only the exits are trained, and nothing is dropped out */
    segue_precision precision;
    uint64_t seed; /* of the samples' order, and of dropout */
    /* Of each earlier exit's loss, where the last one's is 1. 0 means 0.2 in fine-tuning, and
     * otherwise 1. */
    double early_weight;
} segue_multi_exit_course_params;

/* Gives `trainer`, which is over the model's weights, a graph whose loss is the weighted mean of
 * the exits' cross-entropies. In fine-tuning, which is of a pretrained body that is not frozen, the
 * exits learn at 30 times the trainer's rate. The samples' arrays must outlive the course. `params`
 * may be NULL. */
SEGUE_API segue_status segue_multi_exit_course_create(segue_multi_exit *model,
                                                      const segue_multi_exit_samples *samples,
                                                      const segue_multi_exit_course_params *params,
                                                      segue_trainer *trainer,
                                                      segue_multi_exit_course **course);

/* A segue_training_fill, whose `user` is the course. Each pass over the samples has its own order.
 */
SEGUE_API segue_status segue_multi_exit_fill(void *course, int64_t step, segue_graph **graph,
                                             segue_error *error);

/* Call it after destroying the trainer. NULL is ignored. */
SEGUE_API void segue_multi_exit_course_destroy(segue_multi_exit_course *course);

/* Running. Samples go through in packed batches, in the order given. */

typedef struct segue_multi_exit_batching {
    int64_t batch; /* the most samples in one; 0 means 256 */
    /* Samples like those to come, whose lengths decide a batch's rows. NULL means 64 tokens each; a
     * batch of longer ones holds fewer. If they have tokens, a server tries its policy on up to 256
     * of them, and takes kernels that suit the rows that go on. If they also fill several batches,
     * those that go on from a call's batches are regrouped into fewer. */
    const segue_multi_exit_samples *like;
    segue_precision precision;
} segue_multi_exit_batching;

/* Runs all the layers, waits, and fills `logits`, [count, exits, classes], for a segue_exit_log.
 * `batching` may be NULL, and its `like` is by default `samples`. */
SEGUE_API segue_status segue_multi_exit_log(const segue_multi_exit *model,
                                            const segue_multi_exit_samples *samples,
                                            const segue_multi_exit_batching *batching,
                                            float *logits);

typedef struct segue_multi_exit_server segue_multi_exit_server;

/* `policy` is needed only during the call. If it has fewer exits than the model, they are the
 * model's first. With NULL, only the last exit is computed, and it answers for every sample.
 * `batching` may be NULL. */
SEGUE_API segue_status segue_multi_exit_server_create(const segue_multi_exit *model,
                                                      const segue_exit_policy *policy,
                                                      const segue_multi_exit_batching *batching,
                                                      segue_multi_exit_server **server);

/* NULL is ignored. */
SEGUE_API void segue_multi_exit_server_destroy(segue_multi_exit_server *server);

/* The precision in use, after any fallback. */
SEGUE_API segue_precision segue_multi_exit_server_precision(const segue_multi_exit_server *server);

/* Waits, and fills `answers` with each sample's class, and `exits`, unless NULL, with the exit at
 * which it stopped. Both are [count]. */
SEGUE_API segue_status segue_multi_exit_predict(segue_multi_exit_server *server,
                                                const segue_multi_exit_samples *samples,
                                                int32_t *answers, int32_t *exits);

#ifdef __cplusplus
}
#endif
#endif
