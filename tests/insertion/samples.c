#include "samples.h"

#include "../allocate.h"
#include "../nn/layers.h"

#include <math.h>
#include <string.h>

segue_tokens tokens_of(const sample *given)
{
    return (segue_tokens){given->tokens, given->length};
}

bool same_samples(const sample *a, const sample *b)
{
    return same_tokens(tokens_of(a), tokens_of(b)) && a->reached_limit == b->reached_limit &&
           memcmp(a->steps, b->steps, a->length * sizeof *a->steps) == 0;
}

typedef struct inbox {
    sample *samples;
    int64_t count, received;
} inbox;

static bool receive(void *user, const segue_insertion_sample *given)
{
    inbox *box = user;
    if (given->index < 0 || given->index >= box->count || box->samples[given->index].length >= 0)
        cr_assert_fail("sample %d is unasked for, or came twice", (int)given->index);
    sample *kept = &box->samples[given->index];
    *kept = (sample){(int)given->tokens.length, .reached_limit = given->reached_limit};
    for (int i = 0; i < kept->length; i++) {
        kept->tokens[i] = given->tokens.ids[i];
        kept->steps[i] = given->steps[i];
    }
    box->received++;
    return true;
}

sample *generate(segue_context *context, segue_insertion_model *model,
                 const segue_insertion_request *requests, int64_t count,
                 segue_insertion_sampling_params params)
{
    inbox box = {allocate(count, sizeof(sample)), .count = count};
    for (int64_t i = 0; i < count; i++)
        box.samples[i].length = -1;
    params.receive = receive;
    params.user = &box;
    OK(segue_insertion_generate(model, requests, count, &params));
    cr_assert_eq(box.received, count);
    return box.samples;
}

typedef struct search {
    host_model *host;
    segue_insertion_sampling_params params;
    bool has_gap;
    sample_visitor *visit;
    void *user;
} search;

typedef struct state {
    sample built;
    int insertions;
    bool is_open[MAX_TOKENS + 1]; /* by the number of tokens on the slot's left */
    double probability;
} state;

static state after_inserting(state at, int left, int32_t token)
{
    for (int i = at.built.length++; i > left; i--) {
        at.built.tokens[i] = at.built.tokens[i - 1];
        at.built.steps[i] = at.built.steps[i - 1];
        at.is_open[i + 1] = at.is_open[i];
    }
    at.built.tokens[left] = token;
    at.built.steps[left] = ++at.insertions;
    at.is_open[left + 1] = true;
    return at;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than the length limit
static void explore(const search *how, state at)
{
    const int slots = at.built.length + 1;
    const reading logits = decode_tokens(how->host, at.built.tokens, at.built.length);
    double moves[MAX_TOKENS + 2], tokens[MAX_TOKENS + 1][V];
    const bool may_stop = !how->has_gap || at.insertions >= how->params.min_insertions;
    moves[0] = may_stop ? log_move(logits, 0) : -INFINITY;
    for (int left = 0; left < slots; left++) {
        moves[left + 1] = at.is_open[left] ? log_move(logits, left + 1) : -INFINITY;
        for (int token = 0; token < V; token++)
            tokens[left][token] = log_token(logits, left + 1, token);
        apply_choice(&how->params.choice, tokens[left], V);
    }
    apply_choice(&how->params.choice, moves, slots + 1);

    if (moves[0] > 0)
        how->visit(how->user, &at.built, at.probability * moves[0]);
    if (at.built.length == how->params.max_length) {
        at.built.reached_limit = true;
        if (moves[0] < 1)
            how->visit(how->user, &at.built, at.probability * (1 - moves[0]));
        return;
    }
    for (int left = 0; left < slots; left++)
        for (int32_t token = 0; token < V; token++) {
            state next = after_inserting(at, left, token);
            next.probability *= moves[left + 1] * tokens[left][token];
            if (next.probability > 0)
                explore(how, next);
        }
}

void enumerate_samples(host_model *host, segue_insertion_request request,
                       segue_insertion_sampling_params params, sample_visitor *visit, void *user)
{
    search how = {host, params, request.pattern.length == 0, visit, user};
    state start = {.is_open = {how.has_gap}, .probability = 1};
    for (int64_t i = 0; i < request.pattern.length; i++)
        if (request.pattern.ids[i] == SEGUE_INSERTION_GAP)
            start.is_open[start.built.length] = how.has_gap = true;
        else
            start.built.tokens[start.built.length++] = request.pattern.ids[i];
    how.params.max_length = params.max_length ? params.max_length : host->config.max_length;
    host->prompt = request.prompt;
    explore(&how, start);
}
