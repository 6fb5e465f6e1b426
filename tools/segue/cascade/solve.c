/* segue cascade solve */
#include "device.h"
#include "report.h"
#include "rows.h"
#include "setup.h"
#include "temporaries.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_PRINTED_LOSSES = 12 };

struct reader {
    const char *path;
    segue_cascade_problem problem;
    double costs[MAX_MODELS], edge_costs[MAX_MODELS * MAX_MODELS], losses[SEGUE_CASCADE_MAX_LOSSES];
    int32_t parents[MAX_MODELS];
    double *transitions;
};

/* Where a value is, such as nodes[2].cost. */
struct place {
    char text[80];
};

static struct place element_of(struct place list, size_t index)
{
    size_t used = strlen(list.text);
    snprintf(list.text + used, sizeof list.text - used, "[%zu]", index);
    return list;
}

static struct place node_member(int32_t node, const char *key)
{
    struct place place;
    snprintf(place.text, sizeof place.text, "nodes[%d].%s", node, key);
    return place;
}

static _Noreturn void reject(const struct reader *reader, struct place place, const json_t *value,
                             const char *expected)
{
    const char *found = "missing";
    if (json_is_array(value))
        found = format_text("a list of %zu", json_array_size(value));
    else if (value)
        found = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    fail("%s: %s is %.40s; expected %s", reader->path, place.text, found, expected);
}

static double read_number(const struct reader *reader, struct place place, const json_t *value)
{
    if (!json_is_number(value))
        reject(reader, place, value, "a number");
    return json_number_value(value);
}

static int32_t read_length(const struct reader *reader, struct place place, const json_t *list,
                           int32_t most)
{
    if (json_array_size(list) < 1 || json_array_size(list) > (size_t)most)
        reject(reader, place, list, format_text("a list of 1 to %d", most));
    return (int32_t)json_array_size(list);
}

static void expect_length(const struct reader *reader, struct place place, const json_t *list,
                          int32_t length, const char *why)
{
    if (json_array_size(list) != (size_t)length)
        reject(reader, place, list, format_text("a list of %d, %s", length, why));
}

static void read_row(const struct reader *reader, struct place place, const json_t *row,
                     double *values)
{
    expect_length(reader, place, row, reader->problem.loss_count, "one for each loss");
    for (size_t i = 0; i < json_array_size(row); i++) {
        const json_t *value = json_array_get(row, i);
        values[i] = json_is_number(value) ? json_number_value(value)
                                          : read_number(reader, element_of(place, i), value);
    }
}

static int32_t read_parent(const struct reader *reader, int32_t node, const json_t *value)
{
    bool tree = reader->problem.graph.topology == SEGUE_TOPOLOGY_TREE;
    if (!value && !tree)
        return node - 1;
    struct place place = node_member(node, "parent");
    double parent = read_number(reader, place, value);
    if (parent >= node || parent < -1 || parent != (int32_t)parent)
        fail("%s: %s is %g; expected -1 or an earlier node, so that there is no cycle",
             reader->path, place.text, parent);
    if (!tree && parent != node - 1)
        fail("%s: %s is %g; expected %d, as only in a tree can it be other than the node before",
             reader->path, place.text, parent, node - 1);
    return (int32_t)parent;
}

static void read_node(struct reader *reader, int32_t node, const json_t *object)
{
    reader->costs[node] =
        read_number(reader, node_member(node, "cost"), json_object_get(object, "cost"));
    reader->parents[node] = read_parent(reader, node, json_object_get(object, "parent"));
    const json_t *rows = json_object_get(object, "transition");
    struct place place = node_member(node, "transition");
    size_t count = (size_t)reader->problem.loss_count;
    if (reader->parents[node] < 0)
        expect_length(reader, place, rows, 1, "as a root has one row");
    else
        expect_length(reader, place, rows, (int32_t)count, "a row for each of the parent's losses");
    for (size_t row = 0; row < json_array_size(rows); row++)
        read_row(reader, element_of(place, row), json_array_get(rows, row),
                 reader->transitions + ((size_t)node * count + row) * count);
}

/* A null stands for the node's own cost. */
static void read_edges(struct reader *reader, const json_t *rows)
{
    const struct place place = {"edge_costs"};
    int32_t nodes = reader->problem.graph.nodes;
    expect_length(reader, place, rows, nodes, "a row for each node");
    for (size_t from = 0; from < (size_t)nodes; from++) {
        const json_t *row = json_array_get(rows, from);
        expect_length(reader, element_of(place, from), row, nodes, "one for each node");
        for (size_t to = from + 1; to < (size_t)nodes; to++) {
            const json_t *cost = json_array_get(row, to);
            reader->edge_costs[from * (size_t)nodes + to] =
                json_is_null(cost)
                    ? reader->costs[to]
                    : read_number(reader, element_of(element_of(place, from), to), cost);
        }
    }
    reader->problem.graph.edge_costs = reader->edge_costs;
}

/* A misspelt "edge_costs" would otherwise change the answer unseen. */
static void note_other_keys(const struct reader *reader, json_t *root)
{
    static const char *const KEYS[] = {"topology", "losses", "nodes", "edge_costs"};
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        json_object_del(root, KEYS[i]);
    if (json_object_size(root))
        note("%s: the key '%.40s' is ignored", reader->path,
             json_object_iter_key(json_object_iter(root)));
}

static void read_problem(struct reader *reader, const json_t *root)
{
    segue_cascade_problem *problem = &reader->problem;
    const json_t *name = json_object_get(root, "topology"), *nodes = json_object_get(root, "nodes");
    const json_t *losses = json_object_get(root, "losses"),
                 *edges = json_object_get(root, "edge_costs");
    int topology = json_is_string(name) ? find_topology(json_string_value(name)) : -1;
    if (topology < 0)
        reject(reader, (struct place){"topology"}, name, "\"line\", \"tree\" or \"skip\"");
    problem->graph = (segue_cascade_graph){
        (segue_topology)topology, read_length(reader, (struct place){"nodes"}, nodes, MAX_MODELS),
        reader->costs, reader->parents, NULL};
    problem->loss_count =
        read_length(reader, (struct place){"losses"}, losses, SEGUE_CASCADE_MAX_LOSSES);
    problem->losses = reader->losses;
    read_row(reader, (struct place){"losses"}, losses, reader->losses);
    problem->transitions = reader->transitions = allocate(
        (int64_t)problem->graph.nodes * problem->loss_count * problem->loss_count, sizeof(double));
    for (int32_t node = 0; node < problem->graph.nodes; node++)
        read_node(reader, node, json_array_get(nodes, (size_t)node));
    if (edges)
        read_edges(reader, edges);
}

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
    struct reader reader = {0};
    const char *out = NULL;
    bool json;
    const struct command_option options[] = {
        {"no-recall", NULL, "the answer must be the last node's",
         .flag = &reader.problem.no_recall},
        {"out", "POLICY", "save the policy, as a safetensors file", .text = &out},
        unused_device_option(),
        json_option(&json),
    };
    reader.path = parse_arguments(call, options, COUNT_OF(options));
    temporaries_watch();
    char *text = read_text(reader.path);
    json_error_t syntax;
    json_t *root = json_loads(text, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &syntax);
    if (!root)
        fail("%s, line %d, column %d: %s", reader.path, syntax.line, syntax.column, syntax.text);
    free(text);
    read_problem(&reader, root);
    note_other_keys(&reader, root);
    json_decref(root);
    struct staged_files files = {0};
    if (out)
        staged_files_add(&files, out);

    segue_cascade *policy;
    segue_error error;
    check_on(reader.path, segue_cascade_solve(&reader.problem, &policy, &error), &error);
    if (out)
        save_policy(policy, &files, NULL);
    (json ? report_json : report_text)(segue_cascade_describe(policy));
    segue_cascade_destroy(policy);
    free(reader.transitions);
    return EXIT_SUCCESS;
}
