/* One decision of each kind of policy. Each returns the node to run next. The answers that a run
 * holds have the caller's numbers for their nodes. */
#include "src/cascade/fusion.h"
#include "src/cascade/policy.h"

#include <float.h>

int32_t segue_cascade_next(const segue_cascade *policy, const segue_cascade_run *run)
{
    int32_t node = next_node(policy, run);
    return node == NO_NODE ? NO_NODE : policy->info.order[node];
}

static int32_t follow_route(const segue_cascade_info *info, segue_cascade_run *run,
                            segue_answer given)
{
    run->memory.streak =
        run->steps && given.prediction == run->prediction ? run->memory.streak + 1 : 1;
    run->node = info->order[given.node];
    run->prediction = given.prediction;
    bool stops =
        given.score >= info->thresholds[given.node] || run->memory.streak == info->patience;
    return stops ? NO_NODE : info->route[given.node];
}

static size_t cell_of(const segue_cascade_info *info, segue_answer given)
{
    return cell_row(info->classes, given.node, given.prediction) +
           (size_t)count_up_to(info->cuts + given.node * (CELLS - 1), CELLS - 1, given.score);
}

static int32_t nearest_bin(const segue_cascade_info *info, double loss)
{
    int32_t above = count_up_to(info->losses, info->bins, loss);
    if (above == 0 || above == info->bins)
        return above - (above > 0);
    return above - (loss - info->losses[above - 1] < info->losses[above] - loss);
}

/* The open node of least index, if that is below the least loss. As that loss never rises, a node
 * that fails the test is closed for good. */
static int32_t least_index(const segue_cascade *policy, segue_cascade_run *run, int32_t node,
                           int32_t bin)
{
    const segue_cascade_info *info = &policy->info;
    struct segue_cascade_memory *memory = &run->memory;
    uint64_t open =
        ((run->steps ? memory->open : policy->roots) | policy->children[node]) & ~node_bit(node);
    for (uint64_t rest = policy->children[node]; rest; rest &= rest - 1)
        memory->rows[__builtin_ctzll(rest)] = (uint16_t)bin;
    int32_t best = NO_NODE;
    double least = memory->score;
    for (uint64_t rest = open; rest; rest &= rest - 1) {
        int32_t other = __builtin_ctzll(rest);
        double index = info->indices[other * info->bins + memory->rows[other]];
        open &= ~((uint64_t)(index >= memory->score) << other);
        best = index < least ? other : best;
        least = index < least ? index : least;
    }
    memory->open = open;
    return best;
}

/* The memory's score is the answer's loss, and its stage that loss's bin. */
static int32_t follow_chain(const segue_cascade *policy, segue_cascade_run *run, segue_answer given)
{
    const segue_cascade_info *info = &policy->info;
    int32_t bin =
        info->fitted ? info->cell_bins[cell_of(info, given)] : nearest_bin(info, given.score);
    double loss = info->fitted ? info->losses[bin] : given.score;
    if (!run->steps || loss <= run->memory.score || info->kind == SEGUE_CASCADE_NO_RECALL) {
        run->node = info->order[given.node];
        run->prediction = given.prediction;
        run->memory.score = loss;
        run->memory.stage = bin;
    }
    if (info->indices)
        return least_index(policy, run, given.node, bin);
    return info->moves[(given.node * info->bins + bin) * info->bins + run->memory.stage];
}

static int32_t follow_stages(const segue_cascade *policy, segue_cascade_run *run,
                             segue_answer given)
{
    const float *scores = policy->parts[PART_CELL_SCORES];
    const segue_fusion *fusions = policy->parts[PART_STAGE_WEIGHTS];
    const int32_t *moves = policy->parts[PART_STAGE_MOVES],
                  *nodes = policy->parts[PART_STAGE_NODES];
    struct segue_cascade_memory *memory = &run->memory;
    given.score = scores[cell_of(&policy->info, given)];
    given.node = policy->info.order[given.node];
    int32_t stage = run->steps ? memory->stage : policy->first_stage, bins = policy->info.bins;
    segue_standing standing = {{run->node, run->prediction, memory->score},
                               {memory->rival_node, memory->rival, memory->rival_score}};
    standing = run->steps ? fuse(&fusions[stage], &standing, given) : standing_of(given);
    run->node = standing.leader.node;
    run->prediction = standing.leader.prediction;
    memory->score = standing.leader.score;
    memory->rival_node = standing.rival.node;
    memory->rival = standing.rival.prediction;
    memory->rival_score = standing.rival.score;
    memory->stage = moves[stage * bins + bin_of(policy->binning, bins, memory->score)];
    return memory->stage == SEGUE_CASCADE_STOP ? NO_NODE : nodes[memory->stage];
}

void segue_cascade_observe(const segue_cascade *policy, segue_cascade_run *run, int32_t prediction,
                           double value)
{
    const segue_cascade_info *info = &policy->info;
    /* An infinite confidence must not pass the cuts and thresholds that stand for "never". */
    if (!(value <= DBL_MAX))
        value = isnan(value) && info->fitted ? -DBL_MAX : DBL_MAX;
    segue_answer given = {next_node(policy, run), prediction, value};
    if (given.node == NO_NODE)
        return;
    run->memory.next = info->route    ? follow_route(info, run, given)
                       : info->losses ? follow_chain(policy, run, given)
                                      : follow_stages(policy, run, given);
    run->steps++;
}
