/* Cascades: which of several models to run next, and when to stop and answer, by T-Tamer's dynamic
 * indices and by the policies that it is compared with. Everything is on the host and needs no
 * context. See docs/cascades.md. */
#ifndef SEGUE_CASCADE_H
#define SEGUE_CASCADE_H

#include <segue/notes.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SEGUE_CASCADE_MAX_NODES 64
#define SEGUE_CASCADE_MAX_LOSSES 512
#define SEGUE_CASCADE_MIN_ROWS 50      /* of a log to fit to */
#define SEGUE_CASCADE_USED_ROWS 100000 /* of a longer one, fitting takes so many at random */
#define SEGUE_CASCADE_CLASSES 1024     /* from 0, that are each calibrated on their own */
#define SEGUE_CASCADE_POINTS 48        /* of a frontier */
#define SEGUE_CASCADE_STOP (-1)

typedef enum segue_topology {
    SEGUE_TOPOLOGY_LINE, /* the nodes run in order, from the first */
    SEGUE_TOPOLOGY_TREE, /* a node may run once its parent has; there may be several roots */
    SEGUE_TOPOLOGY_SKIP, /* in order, but any may be left out */
} segue_topology;

/* A node is a model, or the layers from one exit of a network to the next. */
typedef struct segue_cascade_graph {
    segue_topology topology;
    int32_t nodes;
    const double *costs;    /* [nodes], at least 0, in any unit */
    const int32_t *parents; /* [nodes], of a tree only: an earlier node, or -1 for a root */
    /* [nodes, nodes], with skips only, or NULL. Element [i, j], for i < j, is the cost of j
     * straight after i. The first node that runs costs what `costs` says. */
    const double *edge_costs;
} segue_cascade_graph;

typedef enum segue_cascade_kind {
    SEGUE_CASCADE_BEST,       /* for fitting: whichever of the others cross-validates best */
    SEGUE_CASCADE_SINGLE,     /* always one node's answer */
    SEGUE_CASCADE_PATIENCE,   /* stops when enough nodes in a row agree */
    SEGUE_CASCADE_THRESHOLDS, /* stops at the first node that is confident enough */
    SEGUE_CASCADE_NO_RECALL,  /* the best policy that must give the last node's answer */
    SEGUE_CASCADE_INDEX,      /* T-Tamer: gives the answer of least loss among those seen */
    SEGUE_CASCADE_AGREEMENT,  /* its recursion, on a loss that weighs whether the nodes agree */
    SEGUE_CASCADE_KINDS,
} segue_cascade_kind;

/* A policy. It never changes, so threads may share it. */
typedef struct segue_cascade segue_cascade;

/* NULL is ignored. */
SEGUE_API void segue_cascade_destroy(segue_cascade *policy);

/* Serving. Neither call allocates or fails.
 *
 *     segue_cascade_run run = {0};
 *     for (int32_t node; (node = segue_cascade_next(policy, &run)) != SEGUE_CASCADE_STOP;) {
 *         ... run the model `node` ...
 *         segue_cascade_observe(policy, &run, prediction, confidence);
 *     }
 *     ... answer with run.prediction ...
 */

/* One request. The zero value has run nothing. */
typedef struct segue_cascade_run {
    int32_t steps;      /* the nodes that have run */
    int32_t node;       /* whose answer is the one to give, once any has run */
    int32_t prediction; /* that answer */
    struct segue_cascade_memory {
        int32_t next, stage, streak, rival, rival_node;
        double score, rival_score;
        uint64_t open;
        uint16_t rows[SEGUE_CASCADE_MAX_NODES];
    } memory; /* the library's own */
} segue_cascade_run;

/* The node to run, or SEGUE_CASCADE_STOP. */
SEGUE_API int32_t segue_cascade_next(const segue_cascade *policy, const segue_cascade_run *run);

/* Takes what that node returned, and does nothing after a stop. `value` is its confidence for a
 * fitted policy, and its loss for a solved one. A value that was never seen counts as the nearest
 * that was, and NaN as the least confidence or the greatest loss. A class that was never seen
 * counts as an average one or, if the log had classes outside 0 to 1,023, may count as those. */
SEGUE_API void segue_cascade_observe(const segue_cascade *policy, segue_cascade_run *run,
                                     int32_t prediction, double value);

/* Solving a given model. A node's loss depends on the past only through its parent's. */

typedef struct segue_cascade_problem {
    segue_cascade_graph graph;
    int32_t loss_count;   /* K */
    const double *losses; /* [K], in any order, and already scaled by lambda */
    /* [nodes, K, K]. Row [v, r] is the distribution of v's loss when its parent's is losses[r]. Of
     * a root only the first row is read. */
    const double *transitions;
    bool no_recall; /* the answer must be the last node's; in a tree, a child follows its parent */
} segue_cascade_problem;

/* Finds the policy of least E[the answer's loss + the costs paid]. */
SEGUE_API segue_status segue_cascade_solve(const segue_cascade_problem *problem,
                                           segue_cascade **policy, segue_error *error);

/* Fitting to a log of what every node returned for each request. */

/* The arrays are [rows, nodes]. */
typedef struct segue_cascade_log {
    int64_t rows;
    const int32_t *predictions; /* classes from 0, or any numbers that equal answers share */
    const double *confidences;  /* finite, on each node's own scale; more is surer */
    const bool *correct;
    const double *costs; /* or NULL. What a request really cost; plans still use the graph's */
} segue_cascade_log;

/* Means over the rows of a log. */
typedef struct segue_cascade_outcome {
    double cost, accuracy;
} segue_cascade_outcome;

typedef struct segue_cascade_params {
    int32_t bins;        /* of index and no-recall policies' loss, from 2 to 128. 0: 32 */
    bool ignore_classes; /* calibrate each node as a whole, and not for each predicted class */
    uint64_t seed;       /* of the order in which rows are taken and dealt to folds */
    /* With skips and no edge costs: the nodes may run in any order. They are then taken from the
     * cheapest to the dearest, and the less accurate of equals first. */
    bool any_order;
} segue_cascade_params;

/* What was learnt from a log, from which policies for any goal are quickly made. It keeps copies
 * of the graph and of the rows, and serves one thread at a time. */
typedef struct segue_cascade_fitter segue_cascade_fitter;

/* `params` may be NULL, for the defaults. */
SEGUE_API segue_status segue_cascade_fitter_create(const segue_cascade_graph *graph,
                                                   const segue_cascade_log *log,
                                                   const segue_cascade_params *params,
                                                   segue_cascade_fitter **fitter,
                                                   segue_error *error);
SEGUE_API void segue_cascade_fitter_destroy(segue_cascade_fitter *fitter);

typedef enum segue_cascade_aim {
    SEGUE_CASCADE_LAMBDA,   /* the least lambda * error rate + (1 - lambda) * cost */
    SEGUE_CASCADE_BUDGET,   /* the most accuracy for a mean cost of at most `value` */
    SEGUE_CASCADE_ACCURACY, /* the least cost for a cross-validated accuracy of at least `value` */
} segue_cascade_aim;

typedef struct segue_cascade_goal {
    segue_cascade_kind kind;
    segue_cascade_aim aim;
    double value;
} segue_cascade_goal;

/* How a kind of policy did in cross-validation. One that cannot meet the goal gives the nearest
 * that it came. */
typedef struct segue_cascade_trial {
    bool tried, meets_goal;
    segue_cascade_outcome outcome;
} segue_cascade_trial;

/* `trials`, unless NULL, gets one for each kind. A goal that no policy meets is SEGUE_BAD_VALUE,
 * and the message says what can be had. If the goal's kind misses a floor that one node alone
 * meets, the policy is the cheapest such node, of the kind SEGUE_CASCADE_SINGLE. */
SEGUE_API segue_status segue_cascade_fit(segue_cascade_fitter *fitter, segue_cascade_goal goal,
                                         segue_cascade **policy,
                                         segue_cascade_trial trials[SEGUE_CASCADE_KINDS],
                                         segue_error *error);

/* Evaluating, on a log of the same nodes that was best kept out of fitting. */

/* Serves every row. `runs`, unless NULL, gets the share of rows that each node ran for. */
SEGUE_API segue_status segue_cascade_replay(const segue_cascade *policy,
                                            const segue_cascade_log *log,
                                            segue_cascade_outcome *outcome, double *runs,
                                            segue_error *error);

typedef struct segue_cascade_point {
    segue_cascade_kind kind;
    double lambda;
    segue_cascade_outcome outcome;
} segue_cascade_point;

/* Fits a policy for each of a range of lambdas, which ascend, and replays `held_out` under it. */
SEGUE_API segue_status segue_cascade_frontier(segue_cascade_fitter *fitter, segue_cascade_kind kind,
                                              const segue_cascade_log *held_out,
                                              segue_cascade_point points[SEGUE_CASCADE_POINTS],
                                              segue_error *error);

/* The same for an oracle that knows which nodes are right, which no policy can beat. */
SEGUE_API segue_status segue_cascade_oracle(const segue_cascade_graph *graph,
                                            const segue_cascade_log *log,
                                            segue_cascade_point points[SEGUE_CASCADE_POINTS],
                                            segue_error *error);

/* Each node's own accuracy, and the least cost of getting its answer. `outcomes` is [nodes]. */
SEGUE_API segue_status segue_cascade_singles(const segue_cascade_graph *graph,
                                             const segue_cascade_log *log,
                                             segue_cascade_outcome *outcomes, segue_error *error);

/* Reading a policy. The arrays live as long as it does. */

typedef struct segue_cascade_info {
    segue_cascade_kind kind;
    segue_cascade_graph graph; /* `parents` is there for every topology */
    bool fitted;
    double lambda;    /* of a fitted policy; NaN for one that a goal chose without it */
    double objective; /* of a solved policy */
    int32_t first;    /* the node that runs first */
    /* [nodes]: each node's number in serving and in logs. Only `any_order` makes that differ from
     * its number in this structure. */
    const int32_t *order;

    /* Of index and no-recall policies. The number of a loss is its bin. */
    int32_t bins;
    const double *losses; /* [bins], ascending */
    /* [nodes, bins], of index policies on lines and trees, by the parent's bin. A node is worth
     * running while the least loss so far is above its index. */
    const double *indices;
    /* [nodes, bins, bins], except for index policies on trees. What follows a node, given its own
     * bin and the least bin so far, its own included: a node, or SEGUE_CASCADE_STOP. Of equal
     * bins, the later node's answer is given. */
    const int32_t *moves;

    /* Of fitted policies. A confidence's cell is the number of its node's cuts that are at or below
     * it. A prediction's group is itself if it is from 0 to classes - 1, and otherwise `classes`.
     */
    int32_t cells, classes;
    const double *cuts;       /* [nodes, cells - 1], ascending; unused ones are infinite */
    const int32_t *cell_bins; /* [nodes, classes + 1, cells], of index and no-recall policies */

    /* Of single, patience and threshold policies. */
    const int32_t *route;     /* [nodes]: what follows each, or SEGUE_CASCADE_STOP */
    const double *thresholds; /* [nodes]: it stops at this confidence or more */
    int32_t patience;         /* or at so many equal predictions in a row, unless 0 */
} segue_cascade_info;

SEGUE_API const segue_cascade_info *segue_cascade_describe(const segue_cascade *policy);

/* Such as "no-recall" and "skip", or NULL for a value that is none. */
SEGUE_API const char *segue_cascade_kind_name(segue_cascade_kind kind);
SEGUE_API const char *segue_topology_name(segue_topology topology);

/* Writes a safetensors file, with `notes`, which may be NULL. The file is replaced only once the
 * new one is whole and on the disk. */
SEGUE_API segue_status segue_cascade_save(const segue_cascade *policy, const char *path,
                                          const segue_note *notes, segue_error *error);

/* `notes`, unless NULL, gets a list for segue_notes_destroy. */
SEGUE_API segue_status segue_cascade_load(const char *path, segue_cascade **policy,
                                          segue_note **notes, segue_error *error);

#ifdef __cplusplus
}
#endif
#endif
