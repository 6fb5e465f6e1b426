#include "src/early_exit/policy.h"

#include "src/core/error.h"
#include "src/nn/node.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>

_Static_assert(SEGUE_EXIT_MAX_TOP == GATE_MAX_TOP, "a state holds what the gates remember");

const char *segue_exit_rule_name(segue_exit_rule rule)
{
    static const char *const NAMES[SEGUE_EXIT_RULES] = {
        "best", "confidence", "calibrated", "patience", "eefp-current", "eefp-history", "t-tamer"};
    return (unsigned)rule < SEGUE_EXIT_RULES ? NAMES[rule] : NULL;
}

static nn_gate lay_out_gate(segue_exit_rule rule, exit_sizes sizes, int32_t exit)
{
    const bool is_last = exit + 1 == sizes.exits;
    nn_gate gate = {GATE_CONFIDENCE, (uint32_t)sizes.classes, 1, -FLT_MAX, .top = 1};
    if (rule == SEGUE_EXIT_T_TAMER) {
        gate.mode = GATE_INDEX;
        gate.cells = (uint32_t)sizes.cells;
        gate.groups = (uint32_t)sizes.groups;
        gate.bins = (uint32_t)sizes.bins;
    } else if (rule == SEGUE_EXIT_PATIENCE && !is_last) {
        gate.mode = GATE_STREAK;
    } else if (has_networks(rule) && !is_last) {
        gate.mode = GATE_NETWORK;
        gate.top = (uint32_t)sizes.top;
        gate.hidden = (uint32_t)sizes.hidden;
    }
    if (gate.mode == GATE_INDEX || gate.mode == GATE_STREAK)
        gate.remembered = exit > 0 ? 2 : 0;
    else if (rule == SEGUE_EXIT_EEFP_HISTORY && !is_last)
        gate.remembered = (uint32_t)exit * gate.top;
    return gate;
}

segue_status segue_exit_policy_create(segue_exit_rule rule, exit_sizes sizes,
                                      segue_exit_policy **policy, segue_error *error)
{
    segue_exit_policy laid = {.rule = rule, .sizes = sizes};
    for (int32_t exit = 0; exit < sizes.exits; exit++) {
        laid.gates[exit] = lay_out_gate(rule, sizes, exit);
        laid.table_size += nn_gate_table_size(&laid.gates[exit]);
        if (exit > 0)
            laid.gates[exit - 1].kept = laid.gates[exit].remembered;
    }
    *policy = calloc(1, sizeof laid + laid.table_size * sizeof(float));
    if (!*policy)
        return segue_error_no_host_memory(error);
    float *table = laid.tables = (float *)(*policy + 1);
    for (int32_t exit = 0; exit < sizes.exits; exit++) {
        laid.gates[exit].table = table;
        table += nn_gate_table_size(&laid.gates[exit]);
    }
    **policy = laid;
    return SEGUE_OK;
}

void segue_exit_policy_destroy(segue_exit_policy *policy)
{
    free(policy);
}

segue_exit_policy_info segue_exit_policy_describe(const segue_exit_policy *policy)
{
    if (!policy)
        return (segue_exit_policy_info){0};
    return (segue_exit_policy_info){policy->rule, policy->sizes.exits, policy->sizes.classes};
}

segue_exit_decision segue_exit_decide_batch(segue_graph *graph, const segue_exit_policy *policy,
                                            int64_t exit, segue_value *logits, segue_value *memory)
{
    segue_exit_decision decision = {0};
    if (!segue_nn_begin(graph, __func__))
        return decision;
    if (!policy)
        segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "policy is NULL");
    else if (exit < 0 || exit >= policy->sizes.exits)
        segue_nn_fail(graph, SEGUE_BAD_ARGUMENT, "exit is %" PRId64 "; expected 0 to %" PRId32,
                      exit, policy->sizes.exits - 1);
    else
        decision = segue_nn_exit_gate(graph, &policy->gates[exit], logits, memory);
    if (policy && exit == policy->sizes.exits - 1)
        decision.stop = NULL;
    return decision;
}
