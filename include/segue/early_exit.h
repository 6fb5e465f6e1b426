/* When to leave a classifier that has several exits: scores of the exits, and policies fitted on a
 * log of any model's logits. Exits are numbered from 0. See docs/early-exit.md. */
#ifndef SEGUE_EARLY_EXIT_H
#define SEGUE_EARLY_EXIT_H

#include <segue/cascade.h>
#include <segue/graph.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SEGUE_EXIT_MAX_SAMPLES 100000000
#define SEGUE_EXIT_MAX_EXITS SEGUE_CASCADE_MAX_NODES
#define SEGUE_EXIT_MAX_CLASSES 524288
#define SEGUE_EXIT_MAX_TOP 8 /* probabilities that a meta-classifier takes from each exit */
#define SEGUE_EXIT_MAX_HIDDEN 128

/* What every exit gave for some labelled samples. The arrays are on the host. */
typedef struct segue_exit_log {
    int64_t samples, exits, classes;
    const float *logits;   /* [samples, exits, classes]; -inf rules a class out */
    const int32_t *labels; /* [samples] */
    /* [exits]: all that it costs to get each exit's logits, so they never fall. NULL means
     * (m + 1) / exits for exit m. */
    const double *costs;
} segue_exit_log;

/* Every call that takes a log checks it so. NaN, +inf, a row of only -inf and a label that is no
 * class are SEGUE_BAD_VALUE. */
SEGUE_API segue_status segue_exit_log_check(const segue_exit_log *log, segue_error *error);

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

/* Fitting, to a log of samples that the network was not trained on. Thresholds, patience and
 * indices are tuned as for a line of segue/cascade.h, whose goals and outcomes these calls share.
 */

typedef struct segue_exit_params {
    unsigned rules; /* bit 1 << rule for each to fit. 0, or the bit of the best: all */
    int32_t top;    /* the probabilities that a meta-classifier takes from an exit. 0: 5 */
    int32_t hidden; /* the units of each of the five networks that it averages. 0: 8 */
    uint64_t seed;
} segue_exit_params;

/* What was learnt from a log, from which policies for any goal are quickly made. It keeps neither
 * the log nor the context, and serves one thread at a time. */
typedef struct segue_exit_fitter segue_exit_fitter;

/* The log needs two exits and SEGUE_CASCADE_MIN_ROWS samples. The EEFP rules' meta-classifiers are
 * trained on `context`, which may be NULL without those rules. `params` may be NULL. */
SEGUE_API segue_status segue_exit_fitter_create(segue_context *context, const segue_exit_log *log,
                                                const segue_exit_params *params,
                                                segue_exit_fitter **fitter, segue_error *error);

/* NULL is ignored. */
SEGUE_API void segue_exit_fitter_destroy(segue_exit_fitter *fitter);

typedef struct segue_exit_goal {
    segue_exit_rule rule;
    segue_cascade_aim aim;
    double value;
} segue_exit_goal;

/* `trials`, unless NULL, gets how each rule did in cross-validation. A goal that no policy meets is
 * SEGUE_BAD_VALUE, and the message says what can be had. If no trial meets a floor that one exit
 * alone meets, the policy always takes the first such exit, and its rule is SEGUE_EXIT_CONFIDENCE.
 */
SEGUE_API segue_status segue_exit_fit(segue_exit_fitter *fitter, segue_exit_goal goal,
                                      segue_exit_policy **policy,
                                      segue_cascade_trial trials[SEGUE_EXIT_RULES],
                                      segue_error *error);

/* Evaluating, on a log that was kept out of fitting. */

typedef struct segue_exit_frontier {
    bool tried;                                       /* false for a rule that was left out */
    segue_cascade_point points[SEGUE_CASCADE_POINTS]; /* by ascending lambda */
    /* The EEFP score of what the rule's thresholds are set on; NaN for other rules. */
    double eefp[SEGUE_EXIT_MAX_EXITS];
} segue_exit_frontier;

/* Fits each rule for a range of lambdas, and serves `held_out` under it. The costs are those of
 * fitting. */
SEGUE_API segue_status segue_exit_frontiers(segue_exit_fitter *fitter,
                                            const segue_exit_log *held_out,
                                            segue_exit_frontier frontiers[SEGUE_EXIT_RULES],
                                            segue_error *error);

/* The frontier of an oracle that knows which exits are right. */
SEGUE_API segue_status segue_exit_oracle(const segue_exit_log *log,
                                         segue_cascade_point points[SEGUE_CASCADE_POINTS],
                                         segue_error *error);

/* Serves every sample. `stops`, [exits], unless NULL, gets the share that stop at each exit. */
SEGUE_API segue_status segue_exit_replay(const segue_exit_policy *policy, const segue_exit_log *log,
                                         segue_cascade_outcome *outcome, double *stops,
                                         segue_error *error);

/* Serving one sample on the host */

typedef struct segue_exit_state {
    int32_t exits;  /* how many have been seen; set it to 0 to begin a sample */
    int32_t answer; /* the class to return on stopping here */
    float memory[SEGUE_EXIT_MAX_EXITS * SEGUE_EXIT_MAX_TOP]; /* the policy's own */
} segue_exit_state;

/* Takes the next exit's logits, [classes], and returns whether to stop, as it always does at the
 * last exit. It allocates nothing and cannot fail: NaN rules a class out, as -inf does. */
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
 * copy of what it needs of the policy. It is one launch, in float32 at either precision, and
 * differs from the host only within rounding of a threshold. */
SEGUE_API segue_exit_decision segue_exit_decide_batch(segue_graph *graph,
                                                      const segue_exit_policy *policy, int64_t exit,
                                                      segue_value *logits, segue_value *memory);

#ifdef __cplusplus
}
#endif
#endif
