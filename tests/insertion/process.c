#include "process.h"

#include "../semicrf/random.h"

#include <math.h>

const char *const ORDER_NAMES[] = {"learned", "uniform", "left to right"};

int content_width(int vocabulary, segue_insertion_stop stop)
{
    return vocabulary + (stop == SEGUE_STOP_BY_CLASSIFIER);
}

static double log_sum(const double *x, int count)
{
    double largest = -INFINITY, total = 0;
    for (int i = 0; i < count; i++)
        largest = fmax(largest, x[i]);
    for (int i = 0; i < count; i++)
        total += exp(x[i] - largest);
    return largest + log(total);
}

static const double *content_of(reading logits, int slot)
{
    return logits.content + (size_t)(slot - 1) * content_width(logits.vocabulary, logits.stop);
}

double log_move(reading logits, int move)
{
    const int last = logits.steps + 1, V = logits.vocabulary;
    if (move > last)
        return -INFINITY;
    if (logits.stop == SEGUE_STOP_BY_POLICY)
        return logits.location[move ? move - 1 : last] - log_sum(logits.location, last + 1);
    const int slot = move ? move : last;
    const double log_slot = logits.location[slot - 1] - log_sum(logits.location, last);
    if (slot < last)
        return log_slot;
    const double *row = content_of(logits, last);
    return log_slot + (move ? log_sum(row, V) : row[V]) - log_sum(row, V + 1);
}

double log_token(reading logits, int slot, int token)
{
    const double *row = content_of(logits, slot);
    return row[token] - log_sum(row, logits.vocabulary);
}

bool is_inserted(draw at, int position)
{
    for (int step = 0; step < at.steps; step++)
        if (at.order[step] == position)
            return true;
    return false;
}

int slot_for(draw at, int position)
{
    int slot = 1;
    for (int step = 0; step < at.steps; step++)
        slot += at.order[step] < position;
    return slot;
}

void partial_sequence(draw at, int32_t *tokens)
{
    for (int position = 0; position < at.length; position++)
        if (is_inserted(at, position))
            *tokens++ = at.tokens[position];
}

double log_insertion(draw at, reading logits, int position)
{
    if (position >= at.length || is_inserted(at, position))
        return -INFINITY;
    const int slot = slot_for(at, position);
    return log_move(logits, slot) + log_token(logits, slot, at.tokens[position]);
}

static double weight_of(draw at, int position)
{
    return at.kind == SEGUE_ORDER_LEARNED ? exp(at.scores[position]) : 1;
}

double log_choice(draw at, int position)
{
    if (at.kind == SEGUE_ORDER_LEFT_TO_RIGHT)
        return position == at.steps ? 0 : -INFINITY;
    if (is_inserted(at, position))
        return -INFINITY;
    double total = 0;
    for (int step = at.steps; step < at.length; step++)
        total += weight_of(at, at.order[step]);
    return log(weight_of(at, position) / total);
}

double log_prefix(draw at)
{
    double total = 0;
    while (at.steps-- > 0)
        total += log_choice(at, at.order[at.steps]);
    return total;
}

double step_bound(draw at, reading logits)
{
    double mean = at.steps == at.length ? log_move(logits, 0) : 0;
    for (int step = at.steps; step < at.length; step++) {
        double log_q = log_choice(at, at.order[step]);
        if (log_q > -INFINITY)
            mean += exp(log_q) * (log_insertion(at, logits, at.order[step]) - log_q);
    }
    return mean;
}

/* Makes an order of the positions before `position` one of that too, which is taken at `step`. */
static void extend_order(int32_t *order, int position, int step)
{
    order[position] = step < position ? order[step] : position;
    order[step] = position;
}

void shuffle_order(int32_t *order, int length, uint64_t *random)
{
    for (int i = 0; i < length; i++)
        extend_order(order, i, (int)random_between(random, 0, i));
}

int list_orders(int length, int32_t orders[MAX_ORDERS][MAX_ENUMERATED])
{
    int count = 1;
    for (int factor = 2; factor <= length; factor++)
        count *= factor;
    for (int index = 0; index < count; index++)
        for (int i = 0, digits = index; i < length; digits /= ++i)
            extend_order(orders[index], i, digits % (i + 1));
    return count;
}

double follow_order(draw at, decoder *decode, void *user)
{
    double log_p = 0;
    for (at.steps = 0; at.steps < at.length; at.steps++)
        log_p += log_insertion(at, decode(user, at), at.order[at.steps]);
    return log_p + log_move(decode(user, at), 0);
}

enumerated enumerate_orders(draw sequence, decoder *decode, void *user)
{
    int32_t orders[MAX_ORDERS][MAX_ENUMERATED];
    double likelihood = 0, elbo = 0, squares = 0;
    sequence.steps = sequence.length;
    for (int i = list_orders(sequence.length, orders); i-- > 0;) {
        sequence.order = orders[i];
        const double log_p = follow_order(sequence, decode, user);
        const double log_q = log_prefix(sequence);
        likelihood += exp(log_p);
        if (log_q > -INFINITY) {
            elbo += exp(log_q) * (log_p - log_q);
            squares += exp(log_q) * pow(log_p - log_q, 2);
        }
    }
    return (enumerated){log(likelihood), elbo, sqrt(fmax(squares - elbo * elbo, 0))};
}
