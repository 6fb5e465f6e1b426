/* segue cascade solve */
#include "arrays.h"
#include "device.h"
#include "json_output.h"
#include "problem.h"
#include "setup.h"
#include "temporaries.h"

#include <stdlib.h>

enum { MOST_PRINTED_LOSSES = 12 };

static int32_t rows_of(const segue_cascade_info *info, int32_t node)
{
    return info->graph.parents[node] < 0 ? 1 : info->bins;
}

/* The least loss is at most the node's own, and without recall only that one counts. */
static json_t *moves_json(const segue_cascade_info *info, int32_t node)
{
    json_t *list = json_array();
    for (int32_t bin = 0; bin < info->bins; bin++) {
        const int32_t *moves = info->moves + (node * info->bins + bin) * info->bins;
        json_t *row = info->kind == SEGUE_CASCADE_INDEX ? json_array() : json_integer(moves[bin]);
        for (int32_t least = 0; json_is_array(row) && least <= bin; least++)
            json_array_append_new(row, json_integer(moves[least]));
        json_array_append_new(list, row);
    }
    return list;
}

static void report_json(const segue_cascade_info *info)
{
    json_t *table = json_array();
    for (int32_t node = 0; node < info->graph.nodes; node++)
        json_array_append_new(
            table, info->indices
                       ? numbers_as_json(info->indices + node * info->bins, rows_of(info, node))
                       : moves_json(info, node));
    print_json(json_pack("{sf ss ss so si so}", "objective", info->objective, "topology",
                         segue_topology_name(info->graph.topology), "policy",
                         segue_cascade_kind_name(info->kind), "losses",
                         numbers_as_json(info->losses, info->bins), "first", info->first,
                         info->indices ? "indices" : "next", table));
}

static void print_indices(const segue_cascade_info *info)
{
    printf("run the open node of least index, while the least loss so far is above that index\n"
           "parent's loss");
    for (int32_t bin = 0; bin < info->bins; bin++)
        printf(" %9.4g", info->losses[bin]);
    for (int32_t node = 0; node < info->graph.nodes; node++) {
        printf("\nnode %-8d", node);
        for (int32_t row = 0; row < rows_of(info, node); row++)
            printf(" %9.4g", info->indices[node * info->bins + row]);
        fputs(info->graph.parents[node] < 0 ? "  (a root)" : "", stdout);
    }
    putchar('\n');
}

static void print_moves(const segue_cascade_info *info, int32_t node, int32_t bin)
{
    const int32_t *moves = info->moves + (node * info->bins + bin) * info->bins;
    printf("after node %d gives %g:", node, info->losses[bin]);
    for (int32_t least = 0; least <= bin; least++) {
        if (least > 0 && moves[least] == moves[least - 1])
            continue;
        if (least > 0)
            printf("; from a least loss of %g,", info->losses[least]);
        if (moves[least] == SEGUE_CASCADE_STOP)
            printf(" stop");
        else
            printf(" run node %d", moves[least]);
    }
    putchar('\n');
}

static void report_text(const segue_cascade_info *info)
{
    printf("objective %.10g, beginning with node %d\n", info->objective, info->first);
    if (info->bins > MOST_PRINTED_LOSSES)
        puts("--json gives the policy");
    else if (info->indices)
        print_indices(info);
    else
        for (int32_t state = 0; state < (info->graph.nodes - 1) * info->bins; state++)
            print_moves(info, state / info->bins, state % info->bins);
}

int run_cascade_solve(const struct invocation *call)
{
    const char *out = NULL;
    bool json, no_recall = false;
    const struct command_option options[] = {
        {"no-recall", NULL, "the answer must be the last node's", .flag = &no_recall},
        {"out", "POLICY", "save the policy, as a safetensors file", .text = &out},
        unused_device_option(),
        json_option(&json),
    };
    const char *path = parse_arguments(call, options, COUNT_OF(options));
    temporaries_watch();
    struct problem_file given = {0};
    read_problem_file(&given, path);
    given.problem.no_recall = no_recall;
    struct staged_files files = {0};
    if (out)
        staged_files_add(&files, out);

    segue_cascade *policy;
    segue_error error;
    check_on(path, segue_cascade_solve(&given.problem, &policy, &error), &error);
    if (out)
        save_policy(policy, &files, NULL);
    (json ? report_json : report_text)(segue_cascade_describe(policy));
    segue_cascade_destroy(policy);
    free(given.transitions);
    return EXIT_SUCCESS;
}
