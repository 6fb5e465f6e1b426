/* A pushdown automaton with two stacks, which recognises a^n b^n c^n. Its stacks exist only as the
 * extremum stacks of two PAL heads, or of one vPAL head: the controller has seven states, and keeps
 * nothing else from one letter to the next.
 *
 *     printf 'aabbcc\naabbc\n' | pushdown heads|vector [DEVICE]
 *
 * A symbol is a maximum and a minimum inside the pair below it. The minimum lies one step in, and
 * the maximum one step or two, which tells the symbols apart. To pop, the input falls to the
 * minimum below, and so wipes the pair out. A step is a share of the room that is left, so there is
 * always room, until float32 can no longer tell one step from two. */
#include <math.h>
#include <segue/segue.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LEFT, RIGHT, STACKS };
enum symbol { PLAIN, MARK }; /* a MARK lies at the bottom */

/* A vPAL head runs a scalar operator along each of a fan of directions. Moving its signal along one
 * axis leaves the operator of the other at rest, so those two can be the stacks. */
enum { FAN = 4 };

/* More entries than float32 lets an operator reach. */
enum { ENTRIES = 4096 };
static const float STEP_SHARE = 1.0f / 64;

struct pair {
    float high, low;
};

static const struct pair GROUND = {2, 1};

struct memory {
    bool vector;
    segue_context *context;
    segue_pal_state *state;
    segue_tensor *signal;
};

static void check(const segue_context *context, segue_status status)
{
    if (status != SEGUE_OK) {
        fprintf(stderr, "%s\n", segue_context_error(context));
        exit(EXIT_FAILURE);
    }
}

static segue_tensor *tensor(segue_context *context, segue_shape shape, const void *data)
{
    segue_tensor *made;
    check(context, segue_tensor_create(context, SEGUE_FLOAT32, shape, data, &made));
    return made;
}

/* Gives two heads an input each, or the vPAL head one point of the plane. */
static void feed(const struct memory *memory, const float input[STACKS])
{
    float along[FAN];
    for (int i = 0; i < FAN; i++)
        along[i] = (float)(input[0] * cos(M_PI * i / FAN) + input[1] * sin(M_PI * i / FAN));
    check(memory->context, segue_tensor_write(memory->signal, memory->vector ? along : input,
                                              segue_tensor_bytes(memory->signal)));
    check(memory->context, segue_pal_state_push(memory->state, memory->signal, NULL, NULL));
}

/* The pair that is `below` the top of a stack. */
static struct pair peek(const struct memory *memory, int stack, size_t below)
{
    float extrema[ENTRIES];
    size_t count;
    check(memory->context,
          segue_pal_state_read(memory->state, 0, memory->vector ? stack * FAN / 2 : stack, extrema,
                               ENTRIES, &count));
    return (struct pair){extrema[count - 2 * below - 2], extrema[count - 2 * below - 1]};
}

/* Moves one stack's input through the values, while the other's stays where it is. */
static void move(const struct memory *memory, int stack, const float *values, int count)
{
    float input[STACKS];
    input[!stack] = peek(memory, !stack, 0).low;
    for (int i = 0; i < count; i++) {
        input[stack] = values[i];
        feed(memory, input);
    }
}

static void clear(const struct memory *memory)
{
    check(memory->context, segue_pal_state_reset(memory->state, 0, 1));
    feed(memory, (float[]){GROUND.high, GROUND.high});
    feed(memory, (float[]){GROUND.low, GROUND.low});
}

static enum symbol symbol_of(struct pair pair, struct pair below)
{
    return below.high - pair.high > 1.5f * (pair.low - below.low) ? MARK : PLAIN;
}

/* Returns false if float32 cannot hold the symbol. */
static bool push(const struct memory *memory, int stack, enum symbol symbol)
{
    struct pair top = peek(memory, stack, 0);
    float step = STEP_SHARE * (top.high - top.low);
    struct pair pair = {top.high - (symbol == MARK ? 2 * step : step), top.low + step};
    bool nested = top.low < pair.low && pair.low < pair.high && pair.high < top.high;
    if (!nested || symbol_of(pair, top) != symbol)
        return false;
    move(memory, stack, (float[]){pair.high, pair.low}, 2);
    return true;
}

static enum symbol pop(const struct memory *memory, int stack)
{
    struct pair top = peek(memory, stack, 0), below = peek(memory, stack, 1);
    move(memory, stack, &below.low, 1);
    return symbol_of(top, below);
}

enum control { EMPTY, IN_AS, IN_BS, IN_CS, ACCEPTED, REJECTED, TOO_DEEP };

/* Each a goes on the left stack, each b moves one to the right stack, and each c takes one off. */
static enum control next(const struct memory *memory, enum control control, int letter)
{
    if (letter == 'a' && (control == EMPTY || control == IN_AS))
        return push(memory, LEFT, control == EMPTY ? MARK : PLAIN) ? IN_AS : TOO_DEEP;
    if (letter == 'b' && (control == IN_AS || control == IN_BS)) {
        if (!push(memory, RIGHT, control == IN_AS ? MARK : PLAIN))
            return TOO_DEEP;
        return pop(memory, LEFT) == MARK ? IN_CS : IN_BS;
    }
    if (letter == 'c' && control == IN_CS)
        return pop(memory, RIGHT) == MARK ? ACCEPTED : IN_CS;
    return control == TOO_DEEP ? TOO_DEEP : REJECTED;
}

static void judge_lines(const struct memory *memory)
{
    for (int letter = getchar(); letter != EOF; letter = getchar()) {
        if (letter == 'a') /* no other word touches the stacks */
            clear(memory);
        enum control control = EMPTY;
        for (; letter != '\n' && letter != EOF; letter = getchar())
            control = next(memory, control, letter);
        puts(control == TOO_DEEP                       ? "refused: too deep for float32"
             : control == EMPTY || control == ACCEPTED ? "accepted"
                                                       : "rejected");
    }
}

/* Fills a stack, and counts the symbols that come back above and including its mark. */
static int measure_depth(const struct memory *memory)
{
    clear(memory);
    for (enum symbol symbol = MARK; push(memory, LEFT, symbol);)
        symbol = PLAIN;
    int depth = 1;
    while (pop(memory, LEFT) != MARK)
        depth++;
    return depth;
}

int main(int argc, char **argv)
{
    struct memory memory = {.vector = argc > 1 && strcmp(argv[1], "vector") == 0};
    if (argc < 2 || (!memory.vector && strcmp(argv[1], "heads") != 0)) {
        fputs("Usage: pushdown heads|vector [DEVICE], with one word a line on standard input\n",
              stderr);
        return 2;
    }
    segue_error error;
    segue_context_params params = {.device = argc > 2 ? argv[2] : "auto"};
    if (segue_context_create(&params, &memory.context, &error) != SEGUE_OK) {
        fprintf(stderr, "%s\n", error.message);
        return EXIT_FAILURE;
    }

    /* One cell, wide enough that no input is clamped. */
    const float edges[FAN][2] = {{-4, 4}, {-4, 4}, {-4, 4}, {-4, 4}}, measure[FAN] = {1, 1, 1, 1};
    int64_t operators = memory.vector ? FAN : STACKS;
    segue_pal_state_params heads = {
        .edges = tensor(memory.context, SEGUE_SHAPE(operators, 2), edges),
        .measure = tensor(memory.context, SEGUE_SHAPE(operators, 1, 1), measure),
        .mode = SEGUE_PAL_DENSITY,
        .sequences = 1,
        .depth = ENTRIES,
    };
    check(memory.context, segue_pal_state_create(memory.context, &heads, &memory.state));
    memory.signal = tensor(memory.context, SEGUE_SHAPE(1, 1, operators), NULL);

    printf("a stack holds %d symbols\n", measure_depth(&memory));
    judge_lines(&memory);

    segue_pal_state_destroy(memory.state);
    segue_context_destroy(memory.context);
    return EXIT_SUCCESS;
}
