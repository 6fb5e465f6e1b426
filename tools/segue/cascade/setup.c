#include "setup.h"

#include "arrays.h"
#include "device.h"
#include "report.h"
#include "temporaries.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

enum { MOST_BINS = 128 };

const char *setup_parse(struct setup *setup, const struct invocation *call,
                        const struct command_option *own, size_t own_count)
{
    const struct command_option shared[] = {
        {"costs", "LIST", "each model's, such as 1,5,20 (default: the log's)",
         .text = &setup->cost_list},
        {"topology", "NAME",
         "skip, line or tree, in the log's order (default: skip, cheapest first)",
         .text = &setup->topology},
        {"parents", "LIST", "each model's in a tree, such as -1,0,0", .text = &setup->parent_list},
        {"edge", "I,J,COST", "the cost of model J straight after I; may be repeated",
         .list = &setup->edge_list},
        {"bins", "N", "of the index and no-recall policies' loss (default: 32)",
         .number = &setup->bins},
        {"ignore-classes", NULL, "calibrate each model as a whole",
         .flag = &setup->params.ignore_classes},
        seed_option(&setup->params.seed),
        unused_device_option(),
        json_option(&setup->json),
    };
    const char *path = parse_joined_arguments(call, own, own_count, shared, COUNT_OF(shared));
    setup->params.bins = setup->bins ? (int32_t)check_range("bins", setup->bins, 2, MOST_BINS) : 0;
    int topology = setup->parent_list ? SEGUE_TOPOLOGY_TREE : SEGUE_TOPOLOGY_SKIP;
    if (setup->topology && (topology = find_topology(setup->topology)) < 0)
        fail_usage("--topology is '%s'; expected line, tree or skip", setup->topology);
    if ((topology == SEGUE_TOPOLOGY_TREE) != (setup->parent_list != NULL))
        fail_usage("--parents LIST and --topology tree go together");
    setup->graph.topology = (segue_topology)topology;
    setup->params.any_order = !setup->topology && !setup->parent_list && !setup->edge_list.count;
    temporaries_watch();
    return path;
}

int find_topology(const char *name)
{
    for (int topology = 0; segue_topology_name((segue_topology)topology); topology++)
        if (strcasecmp(name, segue_topology_name((segue_topology)topology)) == 0)
            return topology;
    return -1;
}

static int32_t model_number(const char *option, double number, int32_t least, int32_t most)
{
    if (!(number >= least && number <= most && number == floor(number)))
        fail_usage("--%s names model %g; expected %d to %d", option, number, least, most);
    return (int32_t)number;
}

/* --costs overrides the log's. */
static void read_costs(struct setup *setup, int64_t rows)
{
    struct log *log = &setup->log;
    if (setup->cost_list) {
        read_numbers("costs", setup->cost_list, log->models, "one for each model", setup->costs);
        free(log->costs);
        log->costs = NULL;
        return;
    }
    if (!log->costs)
        fail("%s: the costs are missing; add the columns cost0, cost1 and so on, or give "
             "--costs with one for each of the %d models",
             log->path, log->models);
    if (setup->edge_list.count)
        fail_usage("--edge needs --costs, as the log's costs do not say which model ran before");
    for (int64_t at = 0; at < rows * log->models; at++)
        setup->costs[at % log->models] += log->costs[at];
    for (int32_t model = 0; rows && model < log->models; model++)
        setup->costs[model] /= (double)rows;
}

static void read_edges(struct setup *setup)
{
    int32_t models = setup->log.models;
    for (int32_t i = 0; i < models * models; i++)
        setup->edge_costs[i] = setup->costs[i % models];
    for (size_t i = 0; i < setup->edge_list.count; i++) {
        double edge[3];
        read_numbers("edge", setup->edge_list.items[i], 3, "as in I,J,COST", edge);
        int32_t from = model_number("edge", edge[0], 0, models - 2);
        setup->edge_costs[from * models + model_number("edge", edge[1], from + 1, models - 1)] =
            edge[2];
        setup->graph.edge_costs = setup->edge_costs;
    }
}

/* What is allowed, but makes for a worse policy. */
static void note_handicaps(const struct setup *setup, segue_cascade_log log)
{
    const segue_cascade_graph *graph = &setup->graph;
    bool may_reorder = graph->topology == SEGUE_TOPOLOGY_SKIP && !graph->edge_costs;
    if (may_reorder && !setup->params.any_order && graph->costs[0] > graph->costs[graph->nodes - 1])
        note("the first model costs more than the last; without --topology, they would run "
             "cheapest first");
    const int32_t *other = NULL, *end = log.predictions + log.rows * graph->nodes;
    for (const int32_t *at = log.predictions; at < end && !setup->params.ignore_classes; at++) {
        if (*at >= 0 && *at < SEGUE_CASCADE_CLASSES)
            continue;
        if (other && *other != *at) {
            note("only classes 0 to %d are each calibrated on their own; the others share one "
                 "calibration",
                 SEGUE_CASCADE_CLASSES - 1);
            break;
        }
        other = at;
    }
    if (log.rows > SEGUE_CASCADE_USED_ROWS)
        note("fitting to %d of the rows, drawn at random", SEGUE_CASCADE_USED_ROWS);
}

void setup_fitter(struct setup *setup, int64_t rows)
{
    int32_t models = setup->graph.nodes = setup->log.models;
    setup->graph.costs = setup->costs;
    setup->graph.parents = setup->parents;
    read_costs(setup, rows);
    read_edges(setup);
    if (setup->parent_list) {
        double parents[MAX_MODELS];
        read_numbers("parents", setup->parent_list, models, "one for each model", parents);
        for (int32_t model = 0; model < models; model++)
            setup->parents[model] = model_number("parents", parents[model], -1, models - 1);
    }
    segue_cascade_log log = log_rows(&setup->log, 0, rows);
    segue_error error;
    check_on(
        setup->log.path,
        segue_cascade_fitter_create(&setup->graph, &log, &setup->params, &setup->fitter, &error),
        &error);
    note_handicaps(setup, log);
}

void setup_free(struct setup *setup)
{
    segue_cascade_fitter_destroy(setup->fitter);
    log_free(&setup->log);
    free(setup->edge_list.items);
}

void save_policy(const segue_cascade *policy, struct staged_files *files, const segue_note *notes)
{
    segue_error error;
    temporaries_lock();
    if (segue_cascade_save(policy, files->items->staged_path, notes, &error) != SEGUE_OK)
        fail("cannot write %s: %s", files->items->path, error.message);
    temporaries_unlock();
    staged_files_publish(files);
}
