/* A segmenter: an encoder whose emission and boundary scores feed a Semi-CRF, trained end to end on
 * labelled records. docs/segmenter.md defines the model. The calls wait for their work, and
 * describe a failure in segue_context_error. */
#ifndef SEGUE_SEGMENTER_H
#define SEGUE_SEGMENTER_H

#include <segue/training.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SEGUE_SEGMENTER_MAX_LENGTH 1000000000 /* positions in a record */
#define SEGUE_SEGMENTER_MAX_LABELS 256
#define SEGUE_SEGMENTER_MAX_COLUMNS 4096
#define SEGUE_SEGMENTER_MAX_DURATIONS 4096
#define SEGUE_SEGMENTER_MAX_VOCABULARY (1 << 22)
#define SEGUE_SEGMENTER_MAX_WIDTH 1024
#define SEGUE_SEGMENTER_MAX_LAYERS 24

typedef enum segue_segmenter_input {
    SEGUE_INPUT_VALUES, /* `columns` numbers at each position; NaN where one is missing */
    SEGUE_INPUT_TOKENS, /* `columns` features at each position, as ids; negative for none */
    SEGUE_INPUT_DNA,    /* letters: A, C, G and T or U in either case; any other is unknown */
    SEGUE_INPUT_GENES,  /* the same, with the labels below and the grammar of coding genes */
} segue_segmenter_input;

/* Coding parts include the stop codon, and an intron lies between two of them. */
typedef enum segue_gene_label {
    SEGUE_GENE_NONE,
    SEGUE_GENE_CODING_PLUS,
    SEGUE_GENE_INTRON_PLUS,
    SEGUE_GENE_CODING_MINUS,
    SEGUE_GENE_INTRON_MINUS,
    SEGUE_GENE_LABELS,
} segue_gene_label;

typedef struct segue_segment {
    int64_t begin, end; /* the end is exclusive */
    int32_t label;
    /* These two are set by prediction, and are not read. SEGUE_GENE_NONE has no posterior. A coding
     * part's phase is GFF3's: how many bases at its 5' end come before its first whole codon. Any
     * other segment's is 0. */
    int32_t phase;
    float posterior;
} segue_segment;

typedef struct segue_segmenter_record {
    int64_t length;   /* may be 0 */
    const void *data; /* float or int32_t [length, columns], or char [length] */
    /* For training: what is known, in order and without overlaps. Neighbours may share a label.
     * Positions that none covers are unknown, and a segment that touches one may go on into it. */
    const segue_segment *segments;
    int64_t segment_count;
} segue_segmenter_record;

/* The model */

typedef struct segue_segmenter segue_segmenter;

typedef enum segue_encoder_kind {
    SEGUE_ENCODER_CONVOLUTION, /* dilated */
    SEGUE_ENCODER_ATTENTION,   /* in a window */
    SEGUE_ENCODER_PAL,
} segue_encoder_kind;

typedef struct segue_segmenter_config {
    segue_segmenter_input input;
    int64_t columns;    /* of values or tokens */
    int64_t vocabulary; /* tokens are below it */
    int64_t labels;     /* for genes, SEGUE_GENE_LABELS or 0 */
    /* True if a record begins and ends with a segment, as a sentence does. Otherwise its ends may
     * cut through one. */
    bool whole_ends;

    /* Where 0, these three suit the input and the training data. */
    int64_t width, layers;
    /* K: the lengths up to it have scores of their own, and longer ones a geometric tail. So 1
     * gives a linear-chain CRF. */
    int64_t durations;
    segue_encoder_kind encoder;
    bool centre; /* as in segue_semicrf */
} segue_segmenter_config;

/* An untrained model for these training records. They decide the durations, the tails, which labels
 * may follow which, and how values are scaled. */
SEGUE_API segue_status segue_segmenter_create(segue_context *context,
                                              const segue_segmenter_config *config,
                                              const segue_segmenter_record *records, int64_t count,
                                              uint64_t seed, segue_segmenter **model);

/* Call it before destroying the context. NULL is ignored. */
SEGUE_API void segue_segmenter_destroy(segue_segmenter *model);

/* With the defaults filled in. */
SEGUE_API const segue_segmenter_config *segue_segmenter_describe(const segue_segmenter *model);

/* One safetensors file, replaced atomically. `notes`, such as the labels' names, may be NULL; keys
 * that begin with "segmenter." are the model's own. */
SEGUE_API segue_status segue_segmenter_save(segue_segmenter *model, const char *path,
                                            const segue_note *notes);

/* `notes`, unless NULL, gets a list for segue_notes_destroy. */
SEGUE_API segue_status segue_segmenter_load(segue_context *context, const char *path,
                                            segue_segmenter **model, segue_note **notes);

/* Training. The loss is the negative log-likelihood of what is known, for each segment. */

typedef struct segue_segmenter_trainer segue_segmenter_trainer;

typedef struct segue_segmenter_training_params {
    /* Where 0, the steps, the learning rate, the final share, beta2 and the weight decay suit the
     * data and the device. No moving average is kept. */
    segue_trainer_params optimizer;
    int64_t batch; /* positions in a step; 0 suits the data and the device */
    float dropout; /* in the encoder; 0 suits the input; or SEGUE_NONE */
    uint64_t seed;
} segue_segmenter_training_params;

/* The records must outlast the trainer. `params` may be NULL, for the defaults. A gene that the
 * grammar cannot express, such as one without a stop codon, counts as unknown. */
SEGUE_API segue_status segue_segmenter_trainer_create(segue_segmenter *model,
                                                      const segue_segmenter_record *records,
                                                      int64_t count,
                                                      const segue_segmenter_training_params *params,
                                                      segue_segmenter_trainer **trainer);

/* Call it before destroying the model. NULL is ignored. */
SEGUE_API void segue_segmenter_trainer_destroy(segue_segmenter_trainer *trainer);

typedef struct segue_segmenter_training_info {
    segue_segmenter_training_params params; /* with the defaults filled in */
    int64_t genes, genes_left_out;
} segue_segmenter_training_info;

SEGUE_API const segue_segmenter_training_info *
segue_segmenter_trainer_describe(const segue_segmenter_trainer *trainer);

/* segue_trainer_run, with batches of its own: `loop`, which may be NULL, has no `fill`. Between two
 * calls the model can be used. */
SEGUE_API segue_status segue_segmenter_train(segue_segmenter_trainer *trainer,
                                             const segue_training_loop *loop,
                                             segue_training_progress *progress);

/* Prediction */

/* Asks for the probability of each label at the positions from `begin` to `end` of a record. */
typedef struct segue_marginals_request {
    int64_t begin, end;
    float *marginals; /* [end - begin, labels] */
} segue_marginals_request;

typedef struct segue_segmenter_prediction_params {
    bool no_posteriors; /* leaves them at 0, which saves about two thirds of the time */
    const segue_marginals_request *requests; /* one for each record, or NULL */
    /* Gets each record's best segmentation, which covers it, in the records' order. The array lasts
     * for the call. Returning false stops the prediction, with SEGUE_OK. */
    bool (*receive)(void *user, int64_t record, const segue_segment *segments, int64_t count);
    void *user;
} segue_segmenter_prediction_params;

/* Decodes each record whole, and packs short ones together, so give many at once. A record's
 * marginals are there when it is received. The model keeps its graphs for later calls. */
SEGUE_API segue_status segue_segmenter_predict(segue_segmenter *model,
                                               const segue_segmenter_record *records, int64_t count,
                                               const segue_segmenter_prediction_params *params);

#ifdef __cplusplus
}
#endif
#endif
