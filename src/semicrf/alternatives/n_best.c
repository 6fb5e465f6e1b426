/* Given the mirrored scan's maxima, a path is told by its sidetracks: the forks at which it does
 * not take the best option, each with a known loss. Paths form a tree, in which a child has one
 * more sidetrack than its parent, after all the others. The next best path is a first child or a
 * next sibling of one already found, so each rank takes two walks: along the latest path, and along
 * its parent. The whole search stays on the device. */
#include "crf_rank.kernel.h"
#include "crf_sidetracks.kernel.h"
#include "src/semicrf/model.h"
#include "walks.h"

typedef struct search {
    crf_walks walks;
    uint32_t rank, count;
    segue_span nodes, scores;
} search;

static bool has_next_rank(const search *best)
{
    return best->rank + 1 < best->count;
}

static void launch_sidetracks(const crf_walk_launch *launch)
{
    crf_problem *problem = launch->walks->problem;
    launch_crf_sidetracks(&problem->work, launch->grid,
                          &(crf_sidetracks_launch){
                              CRF_WALK(launch, problem),
                              .searches = has_next_rank(launch->walks->user),
                          });
}

/* The messages of a single window last for all ranks; several are scanned again for each. */
static void walk_rank(search *best)
{
    crf_walks *walks = &best->walks;
    uint32_t walkers = best->rank > 0 && has_next_rank(best) ? SEARCH_WALKERS : 1;
    if (best->rank > 0 && walks->problem->windows.count == 1) {
        segue_crf_walk_window(walks, walkers, 1, best->rank);
        return;
    }
    while (segue_crf_scan_next(&walks->scan))
        segue_crf_walk_window(walks, walkers, 1, best->rank);
    walks->scan.reuses_checkpoints = true;
}

static void end_rank(const search *best)
{
    crf_problem *problem = best->walks.problem;
    launch_crf_rank(
        &problem->work,
        segue_crf_strided_grid(problem, problem->sequences,
                               sizeof(uint32_t) * NODE_WORDS * NODES_OF_RANK(best->rank + 2)),
        &(crf_rank_launch){
            .model = problem->model,
            .walks = best->walks.records,
            .nodes = best->nodes,
            .scores = best->scores,
            .sequences_at = SEQUENCES_AT(problem->labels, problem->durations),
            .batch = problem->sequences,
            .count = best->count,
            .rank = best->rank,
        });
    segue_crf_write_records(problem, best->scores, 2, best->walks.outputs->scores,
                            (uint64_t)best->rank * problem->sequences);
}

static void find_best(crf_problem *problem, const segue_semicrf_paths *outputs, uint32_t count)
{
    uint64_t sequences = problem->sequences;
    search best = {
        .walks = {.problem = problem,
                  .outputs = outputs,
                  .walkers = SEARCH_WALKERS,
                  .record_words = SEARCH_WORDS(count),
                  .launch = launch_sidetracks,
                  .user = &best},
        .count = count,
    };
    segue_crf_load(problem, NULL, 1.0F);
    best.nodes = segue_crf_bound_scratch(problem, 4 * sequences * NODE_WORDS * NODES_OF_RANK(count),
                                         "the candidates for the n best");
    best.scores = segue_crf_bound_scratch(problem, 8 * sequences, "the scores of one rank");
    segue_crf_walks_begin(&best.walks, KEEP_BEST_MESSAGES);
    for (; best.rank < count && crf_ok(problem); ++best.rank) {
        walk_rank(&best);
        end_rank(&best);
    }
}

segue_status segue_semicrf_n_best(segue_context *context, const segue_semicrf *model,
                                  const segue_semicrf_paths *best)
{
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    crf_problem problem;
    segue_crf_begin(&problem, context, model);
    uint32_t count = segue_crf_check_paths(&problem, best, "best", SEGUE_SEMICRF_MAX_BEST);
    if (count > 0)
        find_best(&problem, best, count);
    return segue_work_end(&problem.work);
}
