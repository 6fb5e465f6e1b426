/* The map between orders and trajectories, and drawing orders. */
#include "../allocate.h"
#include "../frequencies.h"
#include "../nn/harness.h"
#include "process.h"

#include <math.h>
#include <string.h>

/* Inserts each position at its slot, which must leave them sorted. */
static void expect_round_trip(const int32_t *order, int length)
{
    int32_t *slots = allocate(3 * (size_t)length, sizeof *slots);
    int32_t *built = slots + length, *again = built + length;
    cr_assert_eq(segue_insertion_slots_of(order, length, slots, NULL), SEGUE_OK);
    for (int step = 0; step < length; step++) {
        int left = slots[step] - 1;
        cr_assert(left >= 0 && left <= step);
        memmove(built + left + 1, built + left, (step - left) * sizeof *built);
        built[left] = order[step];
    }
    cr_assert_eq(segue_insertion_order_of(slots, length, again, NULL), SEGUE_OK);
    for (int i = 0; i < length; i++)
        if (built[i] != i || again[i] != order[i])
            cr_assert_fail("an order of %d goes wrong at %d", length, i);
    free(slots);
}

Test(orders, every_short_one_has_a_trajectory_that_builds_it)
{
    int32_t orders[MAX_ORDERS][MAX_ENUMERATED];
    for (int length = 0; length <= MAX_ENUMERATED; length++)
        for (int i = list_orders(length, orders); i-- > 0;)
            expect_round_trip(orders[i], length);
}

Test(orders, so_have_long_ones)
{
    int32_t order[SEGUE_INSERTION_MAX_LENGTH];
    for (uint64_t seed = 0; seed < 10; seed++) {
        uint64_t random = seed;
        int length = seed ? (int)random_between(&random, 7, 1000) : SEGUE_INSERTION_MAX_LENGTH;
        shuffle_order(order, length, &random);
        expect_round_trip(order, length);
    }
}

typedef segue_status order_map(const int32_t *from, int64_t length, int32_t *to,
                               segue_error *error);

static void expect_refusal(order_map *map, const int32_t *from, int64_t length, const char *cause)
{
    int32_t to[3];
    segue_error error = {{0}};
    cr_expect_eq(map(from, length, to, &error), SEGUE_BAD_ARGUMENT, "%s", cause);
    cr_expect(strstr(error.message, cause), "\"%s\" lacks \"%s\"", error.message, cause);
}

Test(orders, what_is_neither_is_refused)
{
    expect_refusal(segue_insertion_slots_of, (int32_t[]){0, 3, 1}, 3, "order[1] is 3");
    expect_refusal(segue_insertion_slots_of, (int32_t[]){-1, 0, 1}, 3, "order[0] is -1");
    expect_refusal(segue_insertion_slots_of, (int32_t[]){2, 0, 2}, 3, "order[2] is 2");
    expect_refusal(segue_insertion_slots_of, NULL, 3, "order");
    expect_refusal(segue_insertion_order_of, (int32_t[]){1, 3, 1}, 3, "slots[1] is 3");
    expect_refusal(segue_insertion_order_of, (int32_t[]){0}, 1, "slots[0] is 0");
    expect_refusal(segue_insertion_order_of, (int32_t[]){1}, -1, "length is -1");
}

/* Every draw has the same scores. Padding holds NaN. */
static int32_t *draw_orders(segue_context *context, draw like, int64_t R, int64_t L)
{
    float *scores = allocate(R * L, sizeof *scores);
    int32_t *lengths = allocate(3 * R, sizeof *lengths), *keys = lengths + R;
    for (int64_t i = 0; i < R * L; i++)
        scores[i] = like.scores && i % L < like.length ? (float)like.scores[i % L] : NAN;
    for (int32_t row = 0; row < R; row++) {
        lengths[row] = like.length;
        keys[(size_t)2 * row] = row;
    }
    segue_graph *graph = make_graph(context, (segue_graph_params){0});
    segue_insertion_targets targets = {
        segue_graph_input(graph, integers(context, SEGUE_SHAPE(R, L), NULL)),
        segue_graph_input(graph, integers(context, SEGUE_SHAPE(R), lengths))};
    segue_value *learned = segue_graph_input(graph, floats(context, SEGUE_SHAPE(R, L), scores));
    segue_value *order = segue_insertion_draw_order(
        graph, segue_insertion_scores(graph, targets, like.kind, like.scores ? learned : NULL),
        segue_graph_input(graph, integers(context, SEGUE_SHAPE(R, 2), keys)));
    free(scores);
    free(lengths);
    return read_integers(context, evaluate(context, graph, order));
}

DEVICE_TEST(orders, are_as_frequent_as_plackett_and_luce_say)
{
    enum { R = 20000, L = 6, LENGTH = 4 };
    const double scores[LENGTH] = {0.25, -1, 1.5, 0.25};
    int32_t orders[MAX_ORDERS][MAX_ENUMERATED];
    const int count = list_orders(LENGTH, orders);
    FOR_ORDERS (kind) {
        draw at = {.length = LENGTH,
                   .steps = LENGTH,
                   .kind = kind,
                   .scores = kind == SEGUE_ORDER_LEARNED ? scores : NULL};
        int32_t *drawn = draw_orders(context, at, R, L);
        double weights[MAX_ORDERS], seen[MAX_ORDERS] = {0}, total = 0;
        for (int i = 0; i < count; i++) {
            at.order = orders[i];
            weights[i] = exp(log_prefix(at));
            for (size_t row = 0; row < R; row++)
                seen[i] += memcmp(drawn + row * L, orders[i], LENGTH * sizeof *drawn) == 0;
            total += seen[i];
        }
        cr_expect_eq(total, R, "%s: some draws are not orders", device_id(context));
        expect_frequencies(context, ORDER_NAMES[kind], weights, seen, count);
        free(drawn);
    }
}

DEVICE_TEST(orders, run_from_left_to_right_at_the_greatest_length)
{
    enum { R = 20, L = SEGUE_INSERTION_MAX_LENGTH };
    int32_t *drawn =
        draw_orders(context, (draw){.length = L, .kind = SEGUE_ORDER_LEFT_TO_RIGHT}, R, L);
    int misplaced = 0;
    for (int i = 0; i < R * L; i++)
        misplaced += drawn[i] != i % L;
    cr_expect_eq(misplaced, 0, "%s", device_id(context));
    free(drawn);
}
