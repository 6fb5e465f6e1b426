/* Gates on the host, in float32 as on the device. They work on four classes or units at a time. */
#include "src/early_exit/policy.h"

#include <math.h>
#include <string.h>

enum { LANES = 4 };
typedef float floats __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t ints __attribute__((vector_size(LANES * sizeof(int32_t))));

static const ints LANE = {0, 1, 2, 3};
static const float ABSENT = -2 * GATE_MAX_LOGIT;

static floats all(float x)
{
    return (floats){x, x, x, x};
}

static floats choose(ints condition, floats a, floats b)
{
    return (floats)((condition & (ints)a) | (~condition & (ints)b));
}

/* Both give b if a is NaN. */
static floats larger(floats a, floats b)
{
    return choose(a > b, a, b);
}

static floats smaller(floats a, floats b)
{
    return choose(a < b, a, b);
}

static float sum_of(floats x)
{
    return (x[0] + x[1]) + (x[2] + x[3]);
}

/* Zeros stand for what is past the `count` that remain. */
static floats load(const float *from, uint32_t count)
{
    floats x;
    if (count < LANES)
        return (floats){from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
    memcpy(&x, from, sizeof x);
    return x;
}

static floats load_logits(const nn_gate *gate, const float *logits, uint32_t first)
{
    floats x = load(logits + first, gate->classes - first);
    x = smaller(larger(x, all(-GATE_MAX_LOGIT)), all(GATE_MAX_LOGIT));
    return choose(LANE < (int32_t)(gate->classes - first), x, all(ABSENT));
}

/* exp(x) for x up to 0, as 2^whole times a series in the rest. Below -88 it is 0. */
static floats exponentials(floats x)
{
    const float ROUNDER = 0x1.8p23f; /* adding it leaves the nearest integer in the low bits */
    x = larger(x, all(-88));
    floats rounded = x * 1.44269504f + ROUNDER, whole = rounded - ROUNDER;
    floats rest = (x - whole * 0.693359375f) + whole * 2.12194440e-4f, square = rest * rest;
    floats high = (1.0f / 24 + rest * (1.0f / 120)) + square * (1.0f / 720);
    floats series = (1 + rest) + square * ((0.5f + rest * (1.0f / 6)) + square * high);
    return series * (floats)(((ints)rounded - (ints)all(ROUNDER) + 127) << 23);
}

struct reading {
    int32_t answer;
    float largest; /* its logit */
    float rest;    /* the other classes' weights, where its own is 1 */
};

static struct reading find_answer(const nn_gate *gate, const float *logits)
{
    floats best = all(ABSENT);
    ints places = {0};
    for (uint32_t first = 0; first < gate->classes; first += LANES) {
        floats x = load_logits(gate, logits, first);
        places += (x > best) & (LANE + (int32_t)first - places);
        best = larger(x, best);
    }
    struct reading reading = {INT32_MAX, .largest = ABSENT};
    for (int lane = 0; lane < LANES; lane++)
        reading.largest = best[lane] > reading.largest ? best[lane] : reading.largest;
    places |= (best != reading.largest) & INT32_MAX;
    for (int lane = 0; lane < LANES; lane++)
        reading.answer = places[lane] < reading.answer ? places[lane] : reading.answer;
    return reading;
}

static struct reading read_logits(const nn_gate *gate, const float *logits)
{
    enum { RUN = 1024 }; /* classes that are summed in float32 */
    struct reading reading = find_answer(gate, logits);
    double rest = 0;
    for (uint32_t first = 0; first < gate->classes;) {
        floats sums = {0};
        for (uint32_t end = first + RUN; first < end && first < gate->classes; first += LANES) {
            floats gaps = load_logits(gate, logits, first) - reading.largest;
            sums += choose(LANE + (int32_t)first == reading.answer, all(0),
                           exponentials(gaps * gate->scale));
        }
        rest += sum_of(sums);
    }
    reading.rest = (float)rest;
    return reading;
}

/* Each lane keeps its own largest logits in order, and then gives up the first to the whole. */
static void find_leaders(const nn_gate *gate, const float *logits, float *leaders)
{
    floats kept[GATE_MAX_TOP];
    for (uint32_t rank = 0; rank < GATE_MAX_TOP; rank++)
        kept[rank] = all(ABSENT);
    for (uint32_t first = 0; first < gate->classes; first += LANES) {
        floats x = load_logits(gate, logits, first);
        for (uint32_t rank = 0; rank < GATE_MAX_TOP; rank++) {
            floats held = kept[rank];
            kept[rank] = larger(x, held);
            x = smaller(x, held);
        }
    }
    uint32_t taken[LANES] = {0};
    for (uint32_t rank = 0; rank < gate->top; rank++) {
        int best = 0;
        for (int lane = 1; lane < LANES; lane++)
            best = kept[taken[lane]][lane] > kept[taken[best]][best] ? lane : best;
        leaders[rank] = kept[taken[best]++][best];
    }
}

static void write_odds(const nn_gate *gate, const float *logits, struct reading reading,
                       float *odds)
{
    const float least = GATE_ODDS_FLOOR * (1 + reading.rest);
    find_leaders(gate, logits, odds);
    for (uint32_t rank = 0; rank < gate->top; rank++) {
        float weight = expf((odds[rank] - reading.largest) * gate->scale);
        odds[rank] = logf((weight + least) / ((1 - weight) + reading.rest + least));
    }
}

void segue_exit_top_odds(const nn_gate *gate, const float *logits, float *odds)
{
    write_odds(gate, logits, read_logits(gate, logits), odds);
}

float segue_exit_sum_units(const nn_gate *gate, const float *inputs, uint32_t first, uint32_t count)
{
    const size_t input_count = gate->remembered + gate->top, hidden = gate->hidden;
    floats total = {0};
    for (uint32_t done = 0; done < count; done += LANES) {
        const float *row = gate->table + first + done;
        floats sums = load(row + input_count * hidden, count - done);
        for (size_t input = 0; input < input_count; input++, row += hidden)
            sums += inputs[input] * load(row, count - done);
        total += larger(sums, all(0)) * load(row + hidden, count - done);
    }
    return sum_of(total);
}

static float look_up(const nn_gate *gate, segue_exit_state *state, float confidence)
{
    const float *bins = gate->table + gate->cells - 1;
    const float *scores = bins + (size_t)gate->groups * gate->cells;
    uint32_t group = (uint32_t)state->answer, cell = 0;
    for (uint32_t cut = 0; cut + 1 < gate->cells; cut++)
        cell += gate->table[cut] <= confidence;
    float bin =
        bins[(size_t)(group < gate->groups ? group : gate->groups - 1) * gate->cells + cell];
    if (!gate->remembered || bin <= state->memory[1]) {
        state->memory[0] = (float)state->answer;
        state->memory[1] = bin;
    }
    state->answer = (int32_t)state->memory[0];
    return scores[(size_t)bin * gate->bins + (size_t)state->memory[1]];
}

float segue_exit_pass_gate(const nn_gate *gate, segue_exit_state *state, const float *logits)
{
    if (gate->mode == GATE_STREAK) {
        int32_t answer = find_answer(gate, logits).answer;
        state->memory[1] = gate->remembered && answer == state->answer ? state->memory[1] + 1 : 1;
        state->answer = answer;
        return state->memory[1];
    }
    struct reading reading = read_logits(gate, logits);
    state->answer = reading.answer;
    if (gate->mode == GATE_NETWORK) {
        write_odds(gate, logits, reading, state->memory + gate->remembered);
        return segue_exit_sum_units(gate, state->memory, 0, gate->hidden) +
               gate->table[nn_gate_table_size(gate) - 1];
    }
    return gate->mode == GATE_INDEX ? look_up(gate, state, -reading.rest) : -reading.rest;
}

bool segue_exit_decide(const segue_exit_policy *policy, segue_exit_state *state,
                       const float *logits)
{
    if (state->exits < 0 || state->exits >= policy->sizes.exits)
        return true;
    const nn_gate *gate = &policy->gates[state->exits++];
    return segue_exit_pass_gate(gate, state, logits) >= gate->threshold ||
           state->exits == policy->sizes.exits;
}
