/* Logs of what every node returned. */
#ifndef SEGUE_CASCADE_LOG_H
#define SEGUE_CASCADE_LOG_H

#include "src/cascade/graph.h"

segue_status segue_cascade_check_log(const segue_cascade_log *log, int32_t nodes,
                                     int64_t least_rows, segue_error *error);

/* Copies the listed rows, with their columns in `order`. The copy is for segue_cascade_log_free,
 * even after a failure. */
segue_status segue_cascade_gather(const segue_cascade_log *log, int32_t nodes, const int32_t *order,
                                  const int64_t *rows, int64_t count, segue_cascade_log *copy,
                                  segue_error *error);
void segue_cascade_log_free(segue_cascade_log *copy);

/* The graph with the costs that one row paid. */
static inline segue_cascade_graph graph_of_row(const segue_cascade_graph *graph,
                                               const segue_cascade_log *log, int64_t row)
{
    if (!log->costs)
        return *graph;
    return (segue_cascade_graph){graph->topology, graph->nodes, log->costs + row * graph->nodes,
                                 graph->parents, NULL};
}

/* Turns sums over rows into means. */
static inline segue_cascade_outcome per_row(segue_cascade_outcome sums, int64_t rows)
{
    return (segue_cascade_outcome){sums.cost / (double)rows, sums.accuracy / (double)rows};
}

/* segue_cascade_replay and segue_cascade_singles, for arguments that are known to be sound. */
segue_cascade_outcome segue_cascade_measure(const segue_cascade *policy,
                                            const segue_cascade_log *log, double *runs);
void segue_cascade_measure_singles(const segue_cascade_graph *graph, const segue_cascade_log *log,
                                   segue_cascade_outcome *outcomes);

#endif
