/* Each piece of the objective, and its gradients, against float64. */
#include "../allocate.h"
#include "../nn/harness.h"
#include "process.h"

#include <math.h>
#include <stdio.h>

enum input { TOKENS, LENGTHS, ORDER, STEPS, FIRST_ROWS, SCORES, LOCATION, CONTENT };
enum piece { PARTIAL, SLOTS, LOG_PREFIX, MOVES, NEXT, ELBO, PIECES };
enum layout { PADDED, PADDED_AFTER_PROMPTS, PACKED, LAYOUTS };

typedef struct batch {
    int R, L, V;
    enum layout layout;
    segue_insertion_stop stop;
    segue_insertion_order kind;
    double deviation; /* of the scores and the logits; 0 means 1 */
    uint64_t seed;

    enum piece piece;
    int32_t *tokens, *lengths, *order, *steps, *first_rows;
    float *scores, *location, *content;
    int64_t rows;
} batch;

static segue_value *build(segue_graph *graph, segue_value *const *x, const void *settings)
{
    const batch *b = settings;
    segue_insertion_targets targets = {x[TOKENS], x[LENGTHS]};
    segue_insertion_logits logits = {x[LOCATION], x[CONTENT],
                                     b->layout == PADDED ? NULL : x[FIRST_ROWS], b->stop};
    segue_value *scores = segue_insertion_scores(graph, targets, b->kind,
                                                 b->kind == SEGUE_ORDER_LEARNED ? x[SCORES] : NULL);
    segue_insertion_prefix prefix = segue_insertion_cut(graph, targets, x[ORDER], x[STEPS]);
    segue_value *next = segue_insertion_next(graph, &logits, &prefix);
    segue_value *const pieces[PIECES] = {
        prefix.partial,
        prefix.slots,
        segue_insertion_log_prefix(graph, scores, &prefix),
        segue_insertion_moves(graph, &logits, x[STEPS], b->L),
        next,
        segue_insertion_elbo(graph, scores, &prefix, next),
    };
    return pieces[b->piece];
}

/* Returns the end of what it wrote. */
static double *reference_draw(const batch *b, draw at, reading logits, double *y)
{
    int32_t partial[SEGUE_INSERTION_MAX_LENGTH];
    switch (b->piece) {
    case PARTIAL:
        partial_sequence(at, partial);
        for (int i = 0; i < b->L; i++)
            *y++ = i < at.steps ? partial[i] : -1;
        break;
    case SLOTS:
        for (int i = 0; i < b->L; i++)
            *y++ = i < at.length && !is_inserted(at, i) ? slot_for(at, i) : 0;
        break;
    case LOG_PREFIX:
        *y++ = log_prefix(at);
        break;
    case MOVES:
        for (int move = 0; move < b->L + 2; move++)
            *y++ = log_move(logits, move);
        break;
    case NEXT:
        for (int i = 0; i < b->L; i++)
            *y++ = log_insertion(at, logits, i);
        *y++ = log_move(logits, 0);
        break;
    default:
        *y++ = (at.length + 1) * step_bound(at, logits);
    }
    return y;
}

static void reference(const test_data *data, double *y)
{
    const batch *b = data->settings;
    for (int r = 0; r < b->R; r++) {
        size_t start = (size_t)r * b->L, first = b->first_rows[r];
        draw at = {b->tokens + start, b->order + start, b->lengths[r],
                   b->steps[r],       b->kind,          data->arrays[SCORES] + start};
        reading logits = {data->arrays[LOCATION] + first,
                          data->arrays[CONTENT] + first * content_width(b->V, b->stop), at.steps,
                          b->V, b->stop};
        y = reference_draw(b, at, logits, y);
    }
}

static float draw_score(const batch *b, uint64_t *random)
{
    return (float)((b->deviation != 0 ? b->deviation : 1) * random_normal(random));
}

/* The first draws are full and half built, full and finished, empty, and full and not begun. */
static void fill_draw(batch *b, int r, uint64_t *random)
{
    const int32_t junk[] = {INT32_MAX, -7, 0, INT32_MIN};
    const int length = r > 3 ? (int)random_between(random, 1, b->L) : r == 2 ? 0 : b->L;
    const size_t start = (size_t)r * b->L;
    b->lengths[r] = length;
    b->steps[r] =
        r > 3 ? (int)random_between(random, 0, length) : (int[]){length / 2, length, 0, 0}[r];
    for (int i = 0; i < b->L; i++) {
        int32_t padding = junk[random_between(random, 0, 3)];
        b->tokens[start + i] = i < length ? (int32_t)random_between(random, 0, b->V - 1) : padding;
        b->order[start + i] = i < length ? i : padding;
        b->scores[start + i] = i < length ? draw_score(b, random) : NAN;
    }
    if (b->kind != SEGUE_ORDER_LEFT_TO_RIGHT)
        shuffle_order(b->order + start, length, random);
}

enum { MAX_PROMPT = 3 };

/* The logits that nothing should read are NaN, or in the content, which must be finite, huge. */
static void fill_logits(batch *b, uint64_t *random)
{
    const int64_t T = MAX_PROMPT + b->L + 2, width = content_width(b->V, b->stop);
    b->location = allocate(b->R * T, sizeof(float));
    b->content = allocate(b->R * T * width, sizeof(float));
    for (int64_t i = 0; i < b->R * T * width; i++) {
        b->location[i / width] = NAN;
        b->content[i] = i % 2 ? 1e30F : -1e30F;
    }
    for (int r = 0; r < b->R; r++) {
        int64_t first = b->rows + (b->layout == PADDED ? 0 : random_between(random, 0, MAX_PROMPT));
        int64_t end_token = first + b->steps[r] + 1;
        for (int64_t row = first; row < end_token + (b->stop == SEGUE_STOP_BY_POLICY); row++)
            b->location[row] = draw_score(b, random);
        for (int64_t i = first * width; i < end_token * width; i++)
            b->content[i] = draw_score(b, random);
        b->first_rows[r] = (int32_t)first;
        b->rows = b->layout == PACKED ? end_token + 1 : b->rows + T;
    }
}

static void check_piece(segue_context *context, const batch *b)
{
    const char *const names[PIECES] = {"partial", "slots", "log_prefix", "moves", "next", "elbo"};
    char name[128];
    snprintf(name, sizeof name, "%s of %d x %d, layout %d, stop %d, %s", names[b->piece], b->R,
             b->L, b->layout, b->stop, ORDER_NAMES[b->kind]);
    const segue_shape each = SEGUE_SHAPE(b->R), padded = SEGUE_SHAPE(b->R, b->L);
    const segue_shape rows =
        b->layout == PACKED ? SEGUE_SHAPE(b->rows) : SEGUE_SHAPE(b->R, MAX_PROMPT + b->L + 2);
    segue_shape content = rows;
    content.size[content.rank++] = content_width(b->V, b->stop);
    check_case(context,
               &(test_case){name,
                            INPUTS({padded, .integers = b->tokens}, {each, .integers = b->lengths},
                                   {padded, .integers = b->order}, {each, .integers = b->steps},
                                   {each, .integers = b->first_rows}, {padded, .values = b->scores},
                                   {rows, .values = b->location}, {content, .values = b->content}),
                            .build = build, .reference = reference, .settings = b,
                            .tolerance = 2e-5 * b->deviation, .seed = b->seed});
}

static void check_batch(segue_context *context, batch b)
{
    uint64_t random = b.seed;
    const size_t positions = (size_t)b.R * b.L;
    b.tokens = allocate(2 * positions + (size_t)3 * b.R, sizeof *b.tokens);
    b.order = b.tokens + positions;
    b.lengths = b.order + positions;
    b.steps = b.lengths + b.R;
    b.first_rows = b.steps + b.R;
    b.scores = allocate(positions, sizeof *b.scores);
    for (int r = 0; r < b.R; r++)
        fill_draw(&b, r, &random);
    fill_logits(&b, &random);
    for (b.piece = 0; b.piece < PIECES; b.piece++)
        check_piece(context, &b);
    free(b.tokens);
    free(b.scores);
    free(b.location);
    free(b.content);
}

DEVICE_TEST(pieces, in_each_layout_with_each_rule_and_order)
{
    uint64_t seed = 0;
    for (enum layout layout = 0; layout < LAYOUTS; layout++)
        FOR_STOPS (stop)
            FOR_ORDERS (kind)
                check_batch(context, (batch){7, 5, 3, layout, stop, kind, .seed = seed++});
}

DEVICE_TEST(pieces, of_awkward_sizes)
{
    const int sizes[][3] = {{0, 3, 2}, {4, 1, 1}, {1, 2, 300}, {130, 3, 2}, {5, 67, 5}};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        FOR_STOPS (stop)
            check_batch(context, (batch){sizes[i][0], sizes[i][1], sizes[i][2],
                                         (i + stop) % LAYOUTS, stop, .seed = i});
}

/* Here 1 - p(stop) and the sum over the remaining positions would cancel to nothing. */
DEVICE_TEST(pieces, with_confident_networks)
{
    FOR_STOPS (stop)
        check_batch(context, (batch){30, 5, 2, PACKED, stop, .deviation = 25});
}

LIMITED_DEVICE_TEST(checked, pieces, FLOOR_LIMITS)
{
    check_batch(context, (batch){4, 3, 2, PACKED, .stop = SEGUE_STOP_BY_CLASSIFIER});
}

DEVICE_TEST(slow_pieces, of_random_sizes)
{
    for (uint64_t seed = 0; seed < 24; seed++) {
        uint64_t random = seed;
        batch b = {
            .layout = seed % LAYOUTS, .stop = seed / 3 % 2, .kind = seed / 6 % 3, .seed = seed};
        b.R = (int)random_between(&random, 1, 20);
        b.L = (int)random_between(&random, 1, 40);
        b.V = (int)random_between(&random, 1, 40);
        check_batch(context, b);
    }
}

LIMITED_DEVICE_TEST(slow_pieces, at_the_greatest_length, FLOOR_LIMITS)
{
    FOR_ORDERS (kind)
        check_batch(context, (batch){2, SEGUE_INSERTION_MAX_LENGTH, 3, PACKED, kind % 2, kind,
                                     .seed = kind});
}
