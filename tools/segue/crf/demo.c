/* segue demo: a hidden state holds for a while, at a level that noise all but drowns. One sample
 * says little about the state; the durations and the order of states say much more. */
#include "arrays.h"
#include "command.h"
#include "device.h"
#include "json_output.h"
#include "random.h"
#include "report.h"
#include "synthetic.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { STATES = 4, LONGEST = 64, SHOWN_STEPS = 80 };

/* The noise has deviation 1. */
static const double LEVELS[STATES] = {0, 1, 2, 3};
static const double TYPICAL_DURATIONS[STATES] = {40, 12, 25, 18};
static const double TRANSITIONS[STATES][STATES] = {
    {0, 0.7, 0.2, 0.1}, {0.1, 0, 0.6, 0.3}, {0.3, 0.1, 0, 0.6}, {0.7, 0.2, 0.1, 0}};

struct demo {
    int64_t steps;
    struct synthetic scores;
    int32_t *truth, *guesses, *decoded;
    double first_ms, ms;
};

/* A bell around the state's typical duration. */
static void duration_probabilities(int state, double probabilities[LONGEST])
{
    double total = 0;
    for (int age = 0; age < LONGEST; age++) {
        double distance = 5 * ((age + 1) / TYPICAL_DURATIONS[state] - 1);
        total += probabilities[age] = exp(-distance * distance / 2);
    }
    for (int age = 0; age < LONGEST; age++)
        probabilities[age] /= total;
}

static int draw(const double *probabilities, int count, uint64_t *random)
{
    double rest = random_uniform(random);
    int index = 0;
    for (; index < count - 1 && rest >= probabilities[index]; index++)
        rest -= probabilities[index];
    return index;
}

static void observe(struct demo *demo, int64_t step, int state, uint64_t *random)
{
    double sample = LEVELS[state] + random_normal(random);
    float *emission = demo->scores.scores[EMISSION] + step * STATES;
    int nearest = 0;
    for (int label = 0; label < STATES; label++) {
        emission[label] = (float)(-(sample - LEVELS[label]) * (sample - LEVELS[label]) / 2);
        if (emission[label] > emission[nearest])
            nearest = label;
    }
    demo->truth[step] = state;
    demo->guesses[step] = nearest;
}

/* Draws the signal, and scores it with the log-probabilities of the model that drew it. */
static void generate(struct demo *demo, uint64_t random)
{
    synthetic_allocate(&demo->scores);
    float **scores = demo->scores.scores;
    double durations[STATES][LONGEST];
    for (int state = 0; state < STATES; state++) {
        duration_probabilities(state, durations[state]);
        for (int age = 0; age < LONGEST; age++)
            scores[DURATION][age * STATES + state] = (float)log(durations[state][age]);
        for (int next = 0; next < STATES; next++)
            scores[TRANSITION][state * STATES + next] = (float)log(TRANSITIONS[state][next]);
    }

    demo->truth = allocate(demo->steps, sizeof *demo->truth);
    demo->guesses = allocate(demo->steps, sizeof *demo->guesses);
    int state = 0;
    for (int64_t step = 0; step < demo->steps; state = draw(TRANSITIONS[state], STATES, &random)) {
        int64_t end = step + 1 + draw(durations[state], LONGEST, &random);
        for (; step < end && step < demo->steps; step++)
            observe(demo, step, state, &random);
    }
}

static double time_decoding(const struct problem *problem, segue_tensor *labels)
{
    segue_context *context = problem->context;
    segue_semicrf model = problem_model(problem);
    check(context, segue_wait(context));
    double begin = now_ms();
    check(context,
          segue_semicrf_decode(context, &model, &(segue_semicrf_decoding){.labels = labels}));
    check(context, segue_wait(context));
    return now_ms() - begin;
}

static double accuracy(const struct demo *demo, const int32_t *labels)
{
    int64_t right = 0;
    for (int64_t step = 0; step < demo->steps; step++)
        right += labels[step] == demo->truth[step];
    return (double)right / (double)demo->steps;
}

static void print_strip(const struct demo *demo, const char *title, const int32_t *labels)
{
    printf("%-10s", title);
    for (int64_t step = 0; step < demo->steps && step < SHOWN_STEPS; step++)
        putchar("_-=#"[labels[step]]);
    putchar('\n');
}

static void print_report(const struct demo *demo, const segue_device_info *device)
{
    printf("Segmenting a noisy signal of %" PRId64 " steps: %d states, segments of up to %d.\n\n",
           demo->steps, STATES, LONGEST);
    print_strip(demo, "truth", demo->truth);
    print_strip(demo, "guessed", demo->guesses);
    print_strip(demo, "decoded", demo->decoded);
    printf("\ndevice    %s, %s\n", device->id, device->name);
    printf("time      %.1f ms (%.0f ms for the first call, which builds the kernels)\n", demo->ms,
           demo->first_ms);
    printf("accuracy  %.2f%% (%.2f%% when guessing each step by itself)\n",
           100 * accuracy(demo, demo->decoded), 100 * accuracy(demo, demo->guesses));
}

int run_demo(const struct invocation *call)
{
    const char *name;
    uint64_t steps = 1000000, seed;
    bool json;
    const struct command_option options[] = {
        {"steps", "N", "length of the signal (default: 1000000)", .number = &steps},
        device_option(&name),
        seed_option(&seed),
        json_option(&json),
    };
    parse_arguments(call, options, COUNT_OF(options));
    if (steps < 1 || steps > SEGUE_SEMICRF_MAX_POSITIONS)
        fail_usage("--steps is %" PRIu64 "; expected 1 to %d", steps, SEGUE_SEMICRF_MAX_POSITIONS);

    segue_context *context = open_device(name);
    struct demo demo = {.steps = (int64_t)steps};
    demo.scores.sizes = (struct sizes){1, demo.steps, LONGEST, STATES};
    synthetic_check(&demo.scores, context);
    generate(&demo, seed);
    struct problem problem = synthetic_upload(&demo.scores, context);
    segue_tensor *labels = new_tensor(context, SEGUE_INT32, problem.rows, NULL);
    demo.first_ms = time_decoding(&problem, labels);
    demo.ms = time_decoding(&problem, labels);
    demo.decoded = download(context, labels);

    const segue_device_info *device = segue_context_device(context);
    if (json)
        print_json(json_pack("{ss ss sI sf sf sf sf}", "device", device->id, "device_name",
                             device->name, "steps", (json_int_t)steps, "ms", demo.ms, "first_ms",
                             demo.first_ms, "accuracy", accuracy(&demo, demo.decoded),
                             "per_position_accuracy", accuracy(&demo, demo.guesses)));
    else
        print_report(&demo, device);

    problem_destroy(&problem);
    segue_context_destroy(context);
    synthetic_destroy(&demo.scores);
    free(demo.truth);
    free(demo.guesses);
    free(demo.decoded);
    return EXIT_SUCCESS;
}
