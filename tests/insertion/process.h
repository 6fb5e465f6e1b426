/* The Insertion Process in float64, from its definition, for any decoder. */
#ifndef TESTS_INSERTION_PROCESS_H
#define TESTS_INSERTION_PROCESS_H

#include <segue/insertion.h>

#define FOR_ORDERS(kind)                                                                           \
    for (segue_insertion_order kind = 0; (kind) <= SEGUE_ORDER_LEFT_TO_RIGHT; ++(kind))
#define FOR_STOPS(stop)                                                                            \
    for (segue_insertion_stop stop = 0; (stop) <= SEGUE_STOP_BY_CLASSIFIER; ++(stop))

enum { MAX_ENUMERATED = 6, MAX_ORDERS = 720 };

extern const char *const ORDER_NAMES[];

/* What a decoder makes of `steps` tokens: steps + 2 rows. */
typedef struct reading {
    const double *location, *content;
    int steps, vocabulary;
    segue_insertion_stop stop;
} reading;

int content_width(int vocabulary, segue_insertion_stop stop);

/* Move 0 is to stop, and any other is to insert at that slot. */
double log_move(reading logits, int move);

/* Given an insertion at the slot. */
double log_token(reading logits, int slot, int token);

/* A sequence, the first `steps` positions of an order of it, and the posterior over its orders. */
typedef struct draw {
    const int32_t *tokens, *order;
    int length, steps;
    segue_insertion_order kind;
    const double *scores; /* of a learned order */
} draw;

bool is_inserted(draw at, int position);
int slot_for(draw at, int position);

/* Writes the tokens so far. */
void partial_sequence(draw at, int32_t *tokens);

/* log p of inserting that position next; -inf if it is there already. */
double log_insertion(draw at, reading logits, int position);

/* log q of the same, and of the steps so far. */
double log_choice(draw at, int position);
double log_prefix(draw at);

/* F: the mean under q of log p - log q for the next step, or log p of stopping. */
double step_bound(draw at, reading logits);

void shuffle_order(int32_t *order, int length, uint64_t *random);

/* Writes every order, and returns their number. */
int list_orders(int length, int32_t orders[MAX_ORDERS][MAX_ENUMERATED]);

/* The result lasts until the next call. */
typedef reading decoder(void *user, draw at);

/* log p(y, order). */
double follow_order(draw at, decoder *decode, void *user);

typedef struct enumerated {
    double log_likelihood, elbo;
    double deviation; /* under q, of log p(y, order) - log q(order) */
} enumerated;

/* Goes through every order of the sequence. */
enumerated enumerate_orders(draw sequence, decoder *decode, void *user);

#endif
