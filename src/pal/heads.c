#include "heads.h"

#include "pal_tables.kernel.h"

/* As many as a float has, if keys then stay below 2^31. */
static uint32_t fraction_bits(uint64_t levels)
{
    uint32_t bits = 24;
    while (levels << bits > UINT64_C(1) << 30)
        --bits;
    return bits;
}

pal_heads segue_pal_check_heads(pal_call *call, const segue_tensor *edges,
                                const segue_tensor *measure, segue_pal_mode mode)
{
    segue_work *work = &call->work;
    pal_heads heads = {.edges = edges, .measure = measure, .mode = mode};
    segue_require(work, edges, "edges");
    segue_require(work, measure, "measure");
    if (mode != SEGUE_PAL_DENSITY && mode != SEGUE_PAL_RELAY)
        segue_work_fail(work, SEGUE_BAD_ARGUMENT,
                        "mode is %d; expected SEGUE_PAL_DENSITY or SEGUE_PAL_RELAY", (int)mode);
    if (work->status != SEGUE_OK)
        return heads;
    segue_shape shape = segue_tensor_shape(edges);
    if (shape.rank != 2 || shape.size[0] < 1 || shape.size[1] < 2) {
        segue_refuse_shape(work, "edges", shape, "[H, L+1], with H and L at least 1");
        return heads;
    }
    heads.count =
        segue_check_size(work, shape.size[0], "H, the number of heads,", SEGUE_PAL_MAX_HEADS);
    heads.levels =
        segue_check_size(work, shape.size[1] - 1, "L, the number of levels,", SEGUE_PAL_MAX_LEVELS);
    heads.fraction_bits = mode == SEGUE_PAL_RELAY ? 0 : fraction_bits(heads.levels);
    pal_check(call, (segue_argument){"edges", edges, SEGUE_INPUT}, SEGUE_FLOAT32, shape);
    pal_check(call, (segue_argument){"measure", measure, SEGUE_INPUT}, SEGUE_FLOAT32,
              SEGUE_SHAPE(heads.count, heads.levels, heads.levels));
    segue_check_size(work, (int64_t)most(segue_tensor_bytes(measure), pal_table_bytes(&heads)),
                     "the measure's size in bytes", (int64_t)pal_binding_bytes(call));
    return heads;
}

pal_table_sites segue_pal_watch_heads(pal_call *call, const pal_heads *heads)
{
    static const char *const problems[] = {
        "is not a number from -1e30 to 1e30",
        "is not above the edge before it; edges must ascend",
        "is less than 1e-30 above the edge before it",
    };
    pal_table_sites sites;
    sites.edges = segue_work_watch(&call->work, "edges", segue_tensor_shape(heads->edges), problems,
                                   COUNT_OF(problems));
    sites.measure =
        segue_work_watch(&call->work, "measure", segue_tensor_shape(heads->measure), problems, 1);
    return sites;
}

segue_grid segue_pal_head_grid(const pal_call *call, const pal_heads *heads, uint32_t count)
{
    /* A thread takes a row or a column. */
    uint32_t threads = between(power_of_two_above(heads->levels), 128, 512);
    return pal_grid(pal_threads(call, threads), count, 1,
                    (uint64_t)count * heads->levels * heads->levels);
}

void segue_pal_tabulate(pal_call *call, const pal_heads *heads, pal_table_sites sites,
                        uint32_t first, uint32_t count, segue_span tables)
{
    launch_pal_tables(&call->work, segue_pal_head_grid(call, heads, count),
                      &(pal_tables_launch){
                          .edges = segue_tensor_span(heads->edges),
                          .measure = segue_tensor_span(heads->measure),
                          .tables = tables,
                          .levels = heads->levels,
                          .first_head = first,
                          .is_relay = heads->mode == SEGUE_PAL_RELAY,
                          .edge_site = sites.edges,
                          .mass_site = sites.measure,
                      });
}
