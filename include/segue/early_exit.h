/* When to leave a classifier that has several exits: scores of the exits, and policies fitted on a
 * log of any model's logits. Exits are numbered from 0. See docs/early-exit.md. */
#ifndef SEGUE_EARLY_EXIT_H
#define SEGUE_EARLY_EXIT_H

#include <segue/graph.h>
#include <segue/notes.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SEGUE_EXIT_MAX_EXITS 64
#define SEGUE_EXIT_MAX_TOP 8 /* probabilities that a meta-classifier takes from each exit */

/* What every exit gave for some labelled samples. The arrays are on the host. */
typedef struct segue_exit_log {
    int64_t samples, exits, classes;
    const float *logits;   /* [samples, exits, classes]; -inf rules a class out */
    const int32_t *labels; /* [samples] */
    /* [exits]: all that it costs to get each exit's logits, so they never fall. NULL means
     * (m + 1) / exits for exit m. */
    const double *costs;
} segue_exit_log;

/* Scores */

/* `targets`, [samples, exits], gets whether to stop: the exit is right, or no later one is. */
SEGUE_API segue_status segue_exit_targets(const segue_exit_log *log, bool *targets,
                                          segue_error *error);

/* The confidence is the top softmax probability. */
typedef struct segue_exit_scores {
    double accuracy;
    double ece; /* the expected calibration error, over 15 bins of equal width */
    /* The AUROC of the confidence against the target, ties counting half. NaN where all targets
     * are equal, as at the last exit. */
    double eefp;
} segue_exit_scores;

/* Fills `scores`, [exits]. Logits are first divided by `temperatures`, [exits], unless NULL. */
SEGUE_API segue_status segue_exit_score(const segue_exit_log *log, const double *temperatures,
                                        segue_exit_scores *scores, segue_error *error);

/* `temperatures`, [exits], gets those under which the labels are likeliest. */
SEGUE_API segue_status segue_exit_calibrate(const segue_exit_log *log, double *temperatures,
                                            segue_error *error);

/* Policies. One never changes, needs no device, and may be shared by threads. */

typedef enum segue_exit_rule {
    SEGUE_EXIT_BEST,         /* for fitting: whichever of the others cross-validates best */
    SEGUE_EXIT_CONFIDENCE,   /* stop once the top probability reaches a threshold */
    SEGUE_EXIT_CALIBRATED,   /* the same after temperature scaling */
    SEGUE_EXIT_PATIENCE,     /* stop once enough exits in a row agree */
    SEGUE_EXIT_EEFP_CURRENT, /* a meta-classifier predicts the target from this exit */
    SEGUE_EXIT_EEFP_HISTORY, /* or from all exits so far */
    SEGUE_EXIT_T_TAMER,      /* the index policy of a line, which may recall an earlier answer */
    SEGUE_EXIT_RULES,
} segue_exit_rule;

/* Such as "eefp-history"; NULL for what is no rule. */
SEGUE_API const char *segue_exit_rule_name(segue_exit_rule rule);

typedef struct segue_exit_policy segue_exit_policy;

typedef struct segue_exit_policy_info {
    segue_exit_rule rule;
    int64_t exits, classes;
} segue_exit_policy_info;

SEGUE_API segue_exit_policy_info segue_exit_policy_describe(const segue_exit_policy *policy);

/* Writes a safetensors file, with `notes`, which may be NULL. The file is replaced only once the
 * new one is whole and on the disk. */
SEGUE_API segue_status segue_exit_policy_save(const segue_exit_policy *policy, const char *path,
                                              const segue_note *notes, segue_error *error);

/* `notes`, unless NULL, gets a list for segue_notes_destroy. */
SEGUE_API segue_status segue_exit_policy_load(const char *path, segue_exit_policy **policy,
                                              segue_note **notes, segue_error *error);

/* NULL is ignored. */
SEGUE_API void segue_exit_policy_destroy(segue_exit_policy *policy);

/* Serving one sample on the host */

typedef struct segue_exit_state {
    int32_t exits;  /* how many have been seen; set it to 0 to begin a sample */
    int32_t answer; /* the class to return on stopping here */
    float memory[SEGUE_EXIT_MAX_EXITS * SEGUE_EXIT_MAX_TOP]; /* the policy's own */
} segue_exit_state;

/* Takes the next exit's logits, [classes], and returns whether to stop, as it always does at the
 * last exit. It allocates nothing and cannot fail. */
SEGUE_API bool segue_exit_decide(const segue_exit_policy *policy, segue_exit_state *state,
                                 const float *logits);

/* Serving a batch on the device */

typedef struct segue_exit_decision {
    segue_value *stop;   /* [B] int32, 1 or 0; NULL at the last exit, where all rows stop */
    segue_value *answer; /* [B] int32 */
    /* [B, some width] float32, for the next exit; NULL if the policy needs none. If rows leave the
     * batch, the same must leave this. */
    segue_value *memory;
} segue_exit_decision;

/* Adds to a graph what segue_exit_decide does, for each row of `logits`, [B, classes]. `memory` is
 * from the exit before. Each row is decided alone, so padding may hold anything. The graph keeps a
 * copy of what it needs of the policy. The two may differ only within rounding of a threshold. */
SEGUE_API segue_exit_decision segue_exit_decide_batch(segue_graph *graph,
                                                      const segue_exit_policy *policy, int64_t exit,
                                                      segue_value *logits, segue_value *memory);

#ifdef __cplusplus
}
#endif
#endif
