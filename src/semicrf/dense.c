#include "dense.h"

#include "crf_dense_table.kernel.h"
#include "geometry.h"

uint32_t segue_crf_dense_run(const crf_problem *problem, const crf_dense_table *table,
                             uint32_t target)
{
    return least(table->slab_targets - target % table->slab_targets, problem->labels + 1 - target);
}

segue_span segue_crf_dense_rows(const crf_problem *problem, const crf_dense_table *table,
                                uint32_t way, uint32_t target)
{
    uint32_t within = target % table->slab_targets;
    uint64_t row =
        (way - table->first_way) * segue_crf_dense_run(problem, table, target - within) + within;
    segue_span slab = table->slabs[target / table->slab_targets];
    return segue_span_slice(slab, row * table->target_bytes, slab.bytes);
}

static void fill_slab(crf_problem *problem, const crf_dense_table *table, segue_span slab,
                      uint32_t first_target, uint32_t targets)
{
    const uint32_t log_zero = 0xf149f2caU; /* -1e30f */
    segue_span given = segue_tensor_span(problem->given.transition);
    uint64_t step = round_down(problem->work.device->limits.binding_bytes, 4);
    segue_work_fill(&problem->work, slab, log_zero);
    for (uint64_t offset = 0; offset < given.bytes; offset += step) {
        segue_span part = segue_span_slice(given, offset, step);
        segue_grid grid = segue_crf_strided_grid(problem, part.bytes / 4, 64 * table->ways);
        grid.groups[1] = table->ways;
        launch_crf_dense_table(&problem->work, grid,
                               &(crf_dense_table_launch){
                                   .transition = part,
                                   .model = problem->model,
                                   .table = slab,
                                   .labels = problem->labels,
                                   .durations = problem->durations,
                                   .ages = table->ages,
                                   .first_element = offset / 4,
                                   .element_count = part.bytes / 4,
                                   .first_target = first_target,
                                   .target_count = targets,
                                   .first_way = table->first_way,
                                   .unit = problem->unit,
                                   .site = problem->transition_site,
                               });
    }
}

void segue_crf_load_dense(crf_problem *problem, uint32_t first_way, uint32_t ways,
                          crf_dense_table *table)
{
    uint32_t targets = problem->labels + 1;
    table->first_way = first_way;
    table->ways = ways;
    table->ages = round_up(problem->durations + 1, segue_crf_dense_teams(problem).lanes);
    table->target_bytes = UINT64_C(4) * problem->labels * table->ages;
    table->slab_targets =
        between(problem->work.device->limits.binding_bytes / (ways * table->target_bytes),
                divide_up(targets, CRF_MAX_SLABS), targets);
    for (uint32_t first = 0; first < targets && crf_ok(problem); first += table->slab_targets) {
        uint32_t count = segue_crf_dense_run(problem, table, first);
        segue_span *slab = &table->slabs[first / table->slab_targets];
        *slab = segue_crf_bound_scratch(problem, ways * table->target_bytes * count,
                                        "the transition's copy");
        fill_slab(problem, table, *slab, first, count);
    }
}

void segue_crf_check_dense(crf_problem *problem)
{
    fill_slab(problem, &(crf_dense_table){.ways = 1}, (segue_span){0}, 0, 0);
}
