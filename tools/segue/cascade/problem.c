#include "problem.h"

#include "arrays.h"
#include "report.h"
#include "rows.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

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

static _Noreturn void reject(const struct problem_file *file, struct place place,
                             const json_t *value, const char *expected)
{
    const char *found = "missing";
    if (json_is_array(value))
        found = format_text("a list of %zu", json_array_size(value));
    else if (value)
        found = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    fail("%s: %s is %.40s; expected %s", file->path, place.text, found, expected);
}

static double read_number(const struct problem_file *file, struct place place, const json_t *value)
{
    if (!json_is_number(value))
        reject(file, place, value, "a number");
    return json_number_value(value);
}

static int32_t read_length(const struct problem_file *file, struct place place, const json_t *list,
                           int32_t most)
{
    if (json_array_size(list) < 1 || json_array_size(list) > (size_t)most)
        reject(file, place, list, format_text("a list of 1 to %d", most));
    return (int32_t)json_array_size(list);
}

static void expect_length(const struct problem_file *file, struct place place, const json_t *list,
                          int32_t length, const char *why)
{
    if (json_array_size(list) != (size_t)length)
        reject(file, place, list, format_text("a list of %d, %s", length, why));
}

static void read_row(const struct problem_file *file, struct place place, const json_t *row,
                     double *values)
{
    expect_length(file, place, row, file->problem.loss_count, "one for each loss");
    for (size_t i = 0; i < json_array_size(row); i++) {
        const json_t *value = json_array_get(row, i);
        values[i] = json_is_number(value) ? json_number_value(value)
                                          : read_number(file, element_of(place, i), value);
    }
}

static int32_t read_parent(const struct problem_file *file, int32_t node, const json_t *value)
{
    bool tree = file->problem.graph.topology == SEGUE_TOPOLOGY_TREE;
    if (!value && !tree)
        return node - 1;
    struct place place = node_member(node, "parent");
    double parent = read_number(file, place, value);
    if (parent >= node || parent < -1 || parent != (int32_t)parent)
        fail("%s: %s is %g; expected -1 or an earlier node, so that there is no cycle", file->path,
             place.text, parent);
    if (!tree && parent != node - 1)
        fail("%s: %s is %g; expected %d, as only in a tree can it be other than the node before",
             file->path, place.text, parent, node - 1);
    return (int32_t)parent;
}

static void read_node(struct problem_file *file, int32_t node, const json_t *object)
{
    file->costs[node] =
        read_number(file, node_member(node, "cost"), json_object_get(object, "cost"));
    file->parents[node] = read_parent(file, node, json_object_get(object, "parent"));
    const json_t *rows = json_object_get(object, "transition");
    struct place place = node_member(node, "transition");
    size_t count = (size_t)file->problem.loss_count;
    if (file->parents[node] < 0)
        expect_length(file, place, rows, 1, "as a root has one row");
    else
        expect_length(file, place, rows, (int32_t)count, "a row for each of the parent's losses");
    for (size_t row = 0; row < json_array_size(rows); row++)
        read_row(file, element_of(place, row), json_array_get(rows, row),
                 file->transitions + ((size_t)node * count + row) * count);
}

/* A null stands for the node's own cost. */
static void read_edges(struct problem_file *file, const json_t *rows)
{
    const struct place place = {"edge_costs"};
    int32_t nodes = file->problem.graph.nodes;
    expect_length(file, place, rows, nodes, "a row for each node");
    for (size_t from = 0; from < (size_t)nodes; from++) {
        const json_t *row = json_array_get(rows, from);
        expect_length(file, element_of(place, from), row, nodes, "one for each node");
        for (size_t to = from + 1; to < (size_t)nodes; to++) {
            const json_t *cost = json_array_get(row, to);
            file->edge_costs[from * (size_t)nodes + to] =
                json_is_null(cost)
                    ? file->costs[to]
                    : read_number(file, element_of(element_of(place, from), to), cost);
        }
    }
    file->problem.graph.edge_costs = file->edge_costs;
}

/* A misspelt "edge_costs" would otherwise change the answer unseen. */
static void note_other_keys(const struct problem_file *file, json_t *root)
{
    static const char *const KEYS[] = {"topology", "losses", "nodes", "edge_costs"};
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        json_object_del(root, KEYS[i]);
    if (json_object_size(root))
        note("%s: the key '%.40s' is ignored", file->path,
             json_object_iter_key(json_object_iter(root)));
}

static void read_problem(struct problem_file *file, const json_t *root)
{
    segue_cascade_problem *problem = &file->problem;
    const json_t *name = json_object_get(root, "topology"), *nodes = json_object_get(root, "nodes");
    const json_t *losses = json_object_get(root, "losses"),
                 *edges = json_object_get(root, "edge_costs");
    int topology = json_is_string(name) ? find_topology(json_string_value(name)) : -1;
    if (topology < 0)
        reject(file, (struct place){"topology"}, name, "\"line\", \"tree\" or \"skip\"");
    problem->graph = (segue_cascade_graph){
        (segue_topology)topology, read_length(file, (struct place){"nodes"}, nodes, MAX_MODELS),
        file->costs, file->parents, NULL};
    problem->loss_count =
        read_length(file, (struct place){"losses"}, losses, SEGUE_CASCADE_MAX_LOSSES);
    problem->losses = file->losses;
    read_row(file, (struct place){"losses"}, losses, file->losses);
    problem->transitions = file->transitions = allocate(
        (int64_t)problem->graph.nodes * problem->loss_count * problem->loss_count, sizeof(double));
    for (int32_t node = 0; node < problem->graph.nodes; node++)
        read_node(file, node, json_array_get(nodes, (size_t)node));
    if (edges)
        read_edges(file, edges);
}

void read_problem_file(struct problem_file *file, const char *path)
{
    file->path = path;
    char *text = read_text(path);
    json_error_t syntax;
    json_t *root = json_loads(text, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &syntax);
    if (!root)
        fail("%s, line %d, column %d: %s", path, syntax.line, syntax.column, syntax.text);
    free(text);
    read_problem(file, root);
    note_other_keys(file, root);
    json_decref(root);
}
